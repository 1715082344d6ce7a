"""Loose WGSL, as the validators get it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from shadergen.check.report import CheckReport
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.diagnostics import shown
from shadergen.languages import Dialect, Language
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.directives import wgsl_by_dialect
from shadergen.render.source import Source
from shadergen.validate.dialects import sole_compiler
from shadergen.validate.profiles import Profile
from shadergen.validate.shader import Shader

_OPEN_OVERRIDE = re.compile(
    r"(?:@id\s*\(\s*(\d{1,5})[iu]?\s*\)\s*)?\boverride\s+(\w+)\s*:\s*\w+\s*;"
)


def checked_wgsl(
    path: Path, source: Source, profile: Profile, defines: Mapping[str, str], report: CheckReport
) -> CheckedFile:
    """WGSL ready for both compilers, or for one if its name or an extension says so."""
    texts = wgsl_by_dialect(source.text)
    if named := [each for each in Dialect if path.name.endswith(f".{each}.wgsl")]:
        texts = {named[0]: source.text}
    elif sole := sole_compiler(source.text):
        dialect, extension = sole
        texts = {dialect: texts.get(dialect, source.text)}
        report.remark(path, f"checked by {dialect} alone, for the extension `{extension}`")
    constants = _stand_ins(source.text)
    if constants:
        report.remark(path, "limits checked with 1 for each override that has no default")
    shaders = [
        Shader(Language.WGSL, text, shown(path), constants=constants, loose=True, dialect=dialect)
        for dialect, text in texts.items()
    ]
    return CheckedFile(path, shaders, source.origin, profile, defines)


def _stand_ins(text: str) -> tuple[tuple[str, float], ...]:
    """The value 1 for each override that has no default, since a pipeline needs some value."""
    found = _OPEN_OVERRIDE.findall(without_wgsl_comments(text)) if "override" in text else []
    return tuple((number or name, 1.0) for number, name in found)
