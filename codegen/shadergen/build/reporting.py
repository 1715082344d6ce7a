"""The errors and warnings of validated variants, each at the line that the user wrote."""

from __future__ import annotations

import re
from collections.abc import Iterator

from shadergen.build.grouping import VariantDiagnostic
from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.diagnostics import Diagnostic
from shadergen.languages import Language
from shadergen.spec.matrix import VariantConfig
from shadergen.validate.shader import ToolMessage

UNREFLECTED = "unreflected"


def report_variant(variant: ValidatedVariant) -> Iterator[VariantDiagnostic]:
    config = variant.resolved.config
    for step in variant.passes:
        yield from _tool_messages(step, config)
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
    """Each language's first error, or else its warnings.

    Where the WGSL is invalid, what became of its translation says nothing more.
    """
    failed: set[Language] = set()
    name = step.rendered.resolved.name
    for shader, result in step.results.items():
        if shader.language in failed or (failed and step.rendered.translated):
            continue
        for said in [result.error] if result.error else result.messages:
            column = said.column or _column_of(said, shader.text)
            where = step.rendered.shaders[shader].origin(said.line, column)
            diagnostic = Diagnostic(f"{said.message} ({said.tool})", where)
            yield VariantDiagnostic(diagnostic, config, shader.language, name, said.warning)
        if result.error:
            failed.add(shader.language)
    if step.rendered.untranslatable and not failed:
        yield VariantDiagnostic(step.rendered.untranslatable, config, Language.WGSL, name)


def _column_of(said: ToolMessage, text: str) -> int:
    """glslang gives no column, but quotes a token, which may have come from a macro."""
    token = re.search(r"`(\w+)`", said.message)
    if token is None or not 0 < said.line <= text.count("\n"):
        return 0
    found = re.search(rf"\b{token[1]}\b", text.split("\n")[said.line - 1])
    return found.start() + 1 if found else 0
