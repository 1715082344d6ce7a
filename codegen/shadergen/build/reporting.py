"""The errors and warnings of validated variants, each at the line that the user wrote."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from shadergen.build.grouping import VariantDiagnostic
from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.diagnostics import Diagnostic
from shadergen.languages import Language
from shadergen.spec.matrix import VariantConfig
from shadergen.validate.binding_limits import exceeded_binding_limit
from shadergen.validate.profiles import Profile
from shadergen.validate.shader import Shader, ToolMessage

BINDING_LIMIT = "binding-limit"
UNREFLECTED = "unreflected"


def report_variant(variant: ValidatedVariant, profile: Profile) -> Iterator[VariantDiagnostic]:
    config = variant.resolved.config
    for step in variant.passes:
        yield from _tool_messages(step, config)
        for warning in _binding_limits(step, profile):
            yield VariantDiagnostic(warning, config, warning=BINDING_LIMIT)
        if step.mismatch:
            yield VariantDiagnostic(step.mismatch, config)
        if step.unreflected:
            name = step.rendered.resolved.shader
            message = (
                f"only naga-cli can reflect `{name}`, so the manifest has no more of it "
                f"than the spec says, unverified ({UNREFLECTED})"
            )
            yield VariantDiagnostic(Diagnostic(message, name.where), config, warning=UNREFLECTED)


def _tool_messages(step: ValidatedPass, config: VariantConfig) -> Iterator[VariantDiagnostic]:
    """The errors of each language's first tool that has any, or else its warnings.

    Where the WGSL is invalid, what became of its translation says nothing more.
    """
    failed: set[Language] = set()
    name = step.rendered.resolved.name
    for shader, result in step.results.items():
        if shader.language in failed or (failed and step.rendered.translated):
            continue
        errors = [each for each in result.errors if each.tool == result.errors[0].tool]
        dialect = shader.dialect if step.rendered.resolved.dialects else None
        for said in errors or result.messages:
            diagnostic = _located(said, shader, step)
            yield VariantDiagnostic(
                diagnostic, config, shader.language, name, said.warning, dialect
            )
        if result.error:
            failed.add(shader.language)
    if step.rendered.untranslatable and not failed:
        yield VariantDiagnostic(step.rendered.untranslatable, config, Language.WGSL, name)


def _located(said: ToolMessage, shader: Shader, step: ValidatedPass) -> Diagnostic:
    placed = replace(said, column=said.column or _column_of(said, shader.text))
    if said.needs_newer_vulkan:
        advice = f"this was compiled for {shader.target_env}; `targetEnv` chooses a newer one"
        placed.notes = [*said.notes, (0, advice)]
    return placed.diagnostic(step.rendered.shaders[shader].origin)


def _binding_limits(step: ValidatedPass, profile: Profile) -> Iterator[Diagnostic]:
    """A warning if a plain file binds more than the profile allows."""
    name = step.rendered.resolved.spec.source
    for result in step.results.values():
        if name and result.reflection:
            if reason := exceeded_binding_limit(result.reflection, profile):
                message = f"`{name}` {reason} by the profile `{profile}` ({BINDING_LIMIT})"
                yield Diagnostic(message, name.where)
            return


def _column_of(said: ToolMessage, text: str) -> int:
    """The column of the token that a message quotes, since glslang gives none. 0 if unknown."""
    token = re.search(r"`(\w+)`", said.message)
    if token is None or not 0 < said.line <= text.count("\n"):
        return 0
    found = re.search(rf"\b{token[1]}\b", text.split("\n")[said.line - 1])
    return found.start() + 1 if found else 0
