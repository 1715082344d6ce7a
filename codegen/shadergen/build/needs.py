"""What a validated variant needs of a device: its features and its limits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.features import SHARED_FEATURES
from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.render.directives import wgsl_enabled


@dataclass(frozen=True)
class Needs:
    """A variant's demands. `features` are of every device, and the others of one language's."""

    features: list[str]
    spirv_features: list[str]
    limits: Limits


def needs_of(variant: ValidatedVariant) -> Needs:
    shared: set[str] = set()
    spirv: set[str] = set()
    for step in variant.passes:
        shared.update(step.rendered.resolved.features)
        for shader, result in step.results.items():
            if shader.language == Language.WGSL:
                shared |= wgsl_enabled(shader.text) & SHARED_FEATURES
            elif result.reflection:
                spirv.update(result.reflection.features)
    shared |= spirv & SHARED_FEATURES
    rows = [msgspec.structs.astuple(each) for step in variant.passes for each in _limits(step)]
    limits = Limits(*(max(column) for column in zip(*rows, strict=True)))
    return Needs(sorted(shared), sorted(spirv - shared), limits)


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
