"""The warnings of valid WGSL: the lints, by way of naga's SPIR-V, and where wgpu would differ."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.check.report import CheckReport
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.languages import Dialect, Language
from shadergen.render.naga_differences import NAGA_DIFFERS, differences
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Shader, ToolMessage

_UNLINTED = "not linted, which needs naga-cli to compile it"


def lint_wgsl(files: Sequence[CheckedFile], runner: Runner, report: CheckReport) -> None:
    wgsl = [each for each in files if each.shaders[0].language == Language.WGSL]
    linted = [each for each in wgsl if not each.linted_elsewhere]
    results = runner.reflect_wgsl(each.shaders[0] for each in linted if _is_for_naga(each))
    for checked in wgsl:
        shader, result = checked.shaders[0], results.get(checked.shaders[0])
        warnings = _naga_differences(shader) if _is_for_naga(checked) else []
        if result and not result.error:
            warnings += result.messages
        elif not checked.linted_elsewhere:
            report.remark(checked.path, _UNLINTED)
        for said in warnings:
            report.add(said.diagnostic(checked.origin), said.warning, checked.path, checked.defines)


def _is_for_naga(checked: CheckedFile) -> bool:
    return checked.shaders[0].dialect != Dialect.TINT


def _naga_differences(shader: Shader) -> list[ToolMessage]:
    warnings, line, position = [], 1, 0
    for each in (found for found in differences(shader.text) if found.message):
        line, position = line + shader.text.count("\n", position, each.start), each.start
        warnings.append(ToolMessage(each.message, NAGA_DIFFERS, line, warning=NAGA_DIFFERS))
    return warnings
