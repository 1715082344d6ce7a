"""The validation stage of a build: running the validators, and reading each pass's results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.build.overrides_check import check_overrides
from shadergen.build.reflection_check import Interface, check_interface, declared_interface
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
    measured = runner.tint_measures(runner.tools.checks.profile)
    wanted = [[_to_reflect(step, results, measured) for step in each.passes] for each in variants]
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


def _to_reflect(step: RenderedPass, results: Results, measured: bool) -> Shader | None:
    """The WGSL to reflect through naga, if any.

    A plain file is reflected, since its resources are its own. So is a template with no GLSL
    that is past a default limit, since Tint names only the first limit that is passed. Unless
    Tint has `measured` against limits as low as the profile's, any such template may be past it.
    """
    wgsl = step.shader(Language.WGSL)
    if wgsl is None or wgsl.dialect == Dialect.TINT:
        return None
    if any(results[shader].error for shader in step.shaders):
        return None
    past_a_limit = not measured or any(results[each].measured_limits for each in step.shaders)
    wanted = step.resolved.spec.source or (past_a_limit and not step.shader(Language.GLSL))
    return wgsl if wanted else None


def _validated(
    step: RenderedPass, results: Results, reflected: ValidationResult | None
) -> ValidatedPass:
    """One pass's share of the results. `reflected` is naga's reflection of its WGSL, if any."""
    own = {shader: results[shader] for shader in step.shaders}
    wgsl = step.shader(Language.WGSL)
    if wgsl and reflected:
        messages = own[wgsl].messages + reflected.messages
        own[wgsl] = ValidationResult(messages, b"", reflected.reflection, own[wgsl].measured_limits)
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
    except ShadergenError as error:
        mismatch = error.diagnostics[0]
    unreflected = bool(step.resolved.spec.source and wgsl and not failed and not reflected)
    unreflected = unreflected and not step.translated
    return ValidatedPass(step, own, interface, mismatch, unreflected)
