"""What a validated variant needs of a device: its features and its limits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.features import FEATURES, SHARED_FEATURES, version_feature
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Limits
from shadergen.validate.shader_features import spirv_features, wgsl_features


@dataclass(frozen=True)
class Needs:
    """A variant's demands. `features` are of every device, and the others of one kind of device."""

    features: list[str]
    spirv_features: list[str]
    tint_features: list[str]
    naga_features: list[str]
    limits: Limits


def needs_of(variant: ValidatedVariant) -> Needs:
    shared, spirv = set(variant.resolved.features), set[str]()
    wgsl = {dialect: set[str]() for dialect in Dialect}
    for step in variant.passes:
        declared = step.rendered.resolved.features
        shared.update(SHARED_FEATURES.intersection(declared))
        for shader, result in step.results.items():
            if shader.language == Language.WGSL:
                for dialect in [shader.dialect] if shader.dialect else Dialect:
                    wgsl[dialect] |= wgsl_features(shader.text, dialect)
            elif result.reflection:
                spirv |= spirv_features(result.reflection)
                spirv.update(name for name in declared if FEATURES[name].vulkan)
                spirv.update(filter(None, [version_feature(shader.target_env)]))
    shared |= SHARED_FEATURES & spirv.union(*wgsl.values())
    rows = [msgspec.structs.astuple(each) for step in variant.passes for each in _limits(step)]
    return Needs(
        sorted(shared),
        sorted(spirv - shared),
        sorted(wgsl[Dialect.TINT] - shared),
        sorted(wgsl[Dialect.NAGA] - shared),
        Limits(*(max(column) for column in zip(*rows, strict=True))),
    )


def _limits(step: ValidatedPass) -> Iterator[Limits]:
    """Each estimate of a pass's limits: the tools', and the one that its interface gives."""
    for result in step.results.values():
        if result.reflection:
            # WebGPU pads each workgroup variable, so it counts more than Vulkan does.
            for_webgpu = step.rendered.shader(Language.WGSL)
            yield (result.reflection.for_webgpu() if for_webgpu else result.reflection).limits
        if result.measured_limits:
            yield result.measured_limits
    interface, params = step.interface, step.interface.params
    invocations = min(math.prod(interface.workgroup_size or [0]), 2**32 - 1)
    storage = sum(binding.kind == "storage" for binding in interface.bindings)
    pushed = params and params.push_constants and step.rendered.shader(Language.GLSL)
    yield Limits(invocations, 0, storage, params.size if params and pushed else 0)
