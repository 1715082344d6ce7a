"""The validation stage of a build: running the validators, and reading each pass's results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from shadergen.build.overrides_check import check_overrides
from shadergen.build.reflection_check import (
    Interface,
    check_interface,
    declared_interface,
    with_workgroup_size,
)
from shadergen.build.rendering import RenderedPass, RenderedVariant
from shadergen.diagnostics import Diagnostic, ShadergenError
from shadergen.languages import Dialect, Language
from shadergen.spec.resolve import ResolvedVariant
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Results, Shader, ValidationResult


@dataclass(frozen=True)
class ValidatedPass:
    """A pass with its validators' results, and the interface that its shaders really have.

    `mismatch` says how a shader and the spec disagree. `unreflected` marks WGSL that should have
    been reflected, where there was no naga-cli to do it.
    """

    rendered: RenderedPass
    results: Results
    interface: Interface
    mismatch: Diagnostic | None
    unreflected: bool


@dataclass(frozen=True)
class ValidatedVariant:
    """A variant whose passes have been through the validators."""

    resolved: ResolvedVariant
    passes: list[ValidatedPass]


def validate_variants(
    variants: Sequence[RenderedVariant], runner: Runner
) -> list[ValidatedVariant]:
    """All of a build's variants go together, so that each tool gets large batches."""
    results = runner.validate(shader for variant in variants for shader in variant.shaders())
    wanted = [[_to_reflect(step, results) for step in each.passes] for each in variants]
    reflected = runner.reflect_wgsl(shader for own in wanted for shader in own if shader)
    return [
        ValidatedVariant(
            variant.resolved,
            [
                _validated(step, results, reflected.get(shader) if shader else None)
                for step, shader in zip(variant.passes, own, strict=True)
            ],
        )
        for variant, own in zip(variants, wanted, strict=True)
    ]


def _to_reflect(step: RenderedPass, results: Results) -> Shader | None:
    """The WGSL to reflect and lint through naga, if any.

    A translation shows all that its template's WGSL would. A plain file's resources are its own.
    """
    wgsl = step.shader(Language.WGSL)
    if wgsl is None or wgsl.dialect == Dialect.TINT:
        return None
    if any(results[shader].error for shader in step.shaders):
        return None
    is_translated = step.translated and step.shader(Language.GLSL)
    return wgsl if step.resolved.spec.source or not is_translated else None


def _validated(
    step: RenderedPass, results: Results, reflected: ValidationResult | None
) -> ValidatedPass:
    """One pass's share of the results. `reflected` is naga's reflection of its WGSL, if any."""
    own = {shader: results[shader] for shader in step.shaders}
    wgsl = step.shader(Language.WGSL)
    if wgsl and reflected:
        # A translation has the same lints already.
        linted = step.translated and step.shader(Language.GLSL)
        said = reflected.errors if linted else reflected.messages
        messages = own[wgsl].messages + said
        own[wgsl] = replace(own[wgsl], messages=messages, reflection=reflected.reflection)
    interface, mismatch = declared_interface(step.resolved), None
    failed = any(result.error for result in own.values())
    try:
        if wgsl and step.resolved.constants and not failed:
            check_overrides(step.resolved, wgsl.text)
        for shader, result in own.items():
            if result.reflection and (
                shader.language == Language.GLSL or step.resolved.spec.source
            ):
                interface = check_interface(
                    step.resolved, interface, result.reflection, shader.language
                )
            elif size := result.workgroup_size or (
                result.reflection and result.reflection.workgroup_size
            ):
                interface = with_workgroup_size(step.resolved, interface, size)
    except ShadergenError as error:
        mismatch = error.diagnostics[0]
    unreflected = bool(step.resolved.spec.source and wgsl and not failed and not reflected)
    unreflected = unreflected and not step.translated
    return ValidatedPass(step, own, interface, mismatch, unreflected)
