"""From validators' results to findings, each at the line that the user wrote."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from shadergen.check.findings.device_limits import check_limits
from shadergen.check.findings.later_errors import later_errors
from shadergen.check.findings.wgsl_lints import lint_wgsl
from shadergen.check.report import CheckReport, ValidShader
from shadergen.check.settings.location import SETTINGS
from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.check.sources.foreign_syntax import name_foreign_syntax
from shadergen.diagnostics import Diagnostic
from shadergen.languages import DEFAULT_TARGET_ENV, Language
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Results, Shader, ToolMessage

_UNKNOWN_NAME = re.compile(
    r"(?:^|undeclared identifier: |function found: |in scope for |unresolved \w+ )"
    r"[`']([A-Z][A-Z0-9_]*)[`']"
)
_NOT_ENABLED = re.compile(r"\bextension\b|\benabl(e|ed|ing)\b(?!`,)")
# The profiles that allow no more than WebGPU's defaults, as Tint's device does.
_NARROW_PROFILES = ("webgpu", "mobile")


def report_results(
    files: Sequence[CheckedFile],
    results: Results,
    options: Callable[[Path], FileOptions],
    runner: Runner,
    report: CheckReport,
) -> None:
    """Add the errors of each file that has any, and the warnings and limits of the others."""
    valid, failed = [], []
    for checked in files:
        shader, errors = _errors(checked, results)
        if not errors:
            valid.append(checked)
        elif foreign := _foreign_syntax(checked, errors[0], options(checked.path)):
            report.add(foreign, shader=checked.path)
        else:
            failed.append((checked, shader, errors))
    wgsl = {s: errors[-1] for _, s, errors in failed if s.loose and s.language == Language.WGSL}
    later = later_errors(wgsl, runner)
    for checked, shader, errors in failed:
        for said in [*errors, *later.get(shader, [])]:
            diagnostic = _with_advice(said.diagnostic(checked.origin), shader)
            report.add(diagnostic, shader=checked.path, defines=checked.defines)
    for checked in valid:
        first = checked.shaders[0]
        report.valid.append(ValidShader(checked.path, checked.defines, first, results[first]))
        for said in (each for shader in checked.shaders for each in results[shader].messages):
            if said.warning:
                report.add(
                    said.diagnostic(checked.origin), said.warning, checked.path, checked.defines
                )
        target = checked.shaders[0].target_env
        if checked.open_target and target != DEFAULT_TARGET_ENV:
            report.remark(checked.path, f"checked for {target}, the oldest that will do")
    lint_wgsl(valid, runner, report)
    check_limits(valid, results, runner, report)


def _errors(checked: CheckedFile, results: Results) -> tuple[Shader, list[ToolMessage]]:
    """The errors of the first tool that has any, and the shader that it was given."""
    wide = checked.profile.family not in _NARROW_PROFILES
    for shader in checked.shaders:
        errors = [each for each in results[shader].errors if not (wide and each.device_limit)]
        if errors:
            return shader, [each for each in errors if each.tool == errors[0].tool]
    return checked.shaders[0], []


def _foreign_syntax(
    checked: CheckedFile, error: ToolMessage, options: FileOptions
) -> Diagnostic | None:
    shader = checked.shaders[0]
    if not shader.loose or shader.language == Language.SPIRV:
        return None
    first = error.diagnostic(checked.origin)
    return name_foreign_syntax(
        checked.path,
        shader.language,
        first,
        options.replace,
        preprocessed=options.preprocessor == "c",
    )


def _with_advice(diagnostic: Diagnostic, shader: Shader) -> Diagnostic:
    """An error with a note on how to supply what the project's own build does, such as a macro."""
    if not shader.loose:
        return diagnostic
    if name := _UNKNOWN_NAME.search(diagnostic.message):
        also = " and `preprocessor: c`" if shader.language == Language.WGSL else ""
        rule = f"a rule with `defines`{also} in {SETTINGS}"
        advice = f"if it is a macro, pass `-D {name[1]}=...`, or give {rule}"
    elif shader.language == Language.WGSL and _NOT_ENABLED.search(diagnostic.message):
        advice = f"if its host adds the `enable`, give that as a rule's `prelude` in {SETTINGS}"
    elif "Missing entry point" in diagnostic.message:
        advice = "if this is a header, check it together with a shader that includes it"
    elif "cannot find the include file" in diagnostic.message:
        advice = f"pass its folder with -I, or give a rule with `include` in {SETTINGS}"
    else:
        return diagnostic
    return replace(diagnostic, notes=(*diagnostic.notes, advice))
