"""Explaining a file that failed because it is not yet WGSL or GLSL, such as a Jinja template."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from shadergen.check.settings.location import SETTINGS
from shadergen.diagnostics import Diagnostic, Location, ShadergenError
from shadergen.files import Inputs
from shadergen.render.comments import without_comments
from shadergen.render.plain import PlainFile

_EXCLUDE = f"list it under `exclude` in {SETTINGS}"
_REPLACE = f"give each placeholder's text under `replace` in a rule, or {_EXCLUDE}"
_JINJA = "this is a Jinja template, which only a spec can expand"
JINJA_ADVICE = f"name it as a spec's `template`, for `shadergen build`, or {_EXCLUDE}"


class _Syntax(NamedTuple):
    """A syntax that shadergen does not expand, and the `mark` by which it is recognised.

    A mark that is not `certain` may be valid code, and counts only on a line that failed.
    """

    mark: re.Pattern[str]
    message: str
    advice: str
    certain: bool = True
    languages: tuple[str, ...] = ("wgsl", "glsl")


def _mark(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


_C_DIRECTIVES = _Syntax(
    _mark(r"^[ \t]*#[ \t]*(include|define|undef|if|ifdef|ifndef|pragma)\b"),
    "this WGSL has the C preprocessor's directives",
    f"pass `--preprocessor c`, or give it a rule with `preprocessor: c` in {SETTINGS}",
    languages=("wgsl",),
)
_SYNTAXES = (
    _Syntax(
        _mark(r"^[ \t]*#[ \t]*(import|define_import_path|else[ \t]+ifn?def)\b|#\{\w+\}"),
        "this is written for naga_oil (Bevy's preprocessor), which shadergen does not expand",
        f"check what naga_oil makes of it, and {_EXCLUDE}",
    ),
    _Syntax(_mark(r"\{%[-+ ]|\{#[- ]"), _JINJA, JINJA_ADVICE),
    _Syntax(
        _mark(r"\$\{"),
        "this has `${...}` placeholders (a JavaScript template), which shadergen does not expand",
        _REPLACE,
        certain=False,
    ),
    _Syntax(_mark(r"\{\{-?\s*[A-Za-z_][^{};\n]*\}\}"), _JINJA, JINJA_ADVICE, certain=False),
    _Syntax(
        _mark(r"\{[A-Z][A-Z0-9_]*\}|%[A-Z][A-Z0-9_]*%|\$[A-Za-z_]"),
        "this has a placeholder for its host to fill in, which shadergen does not expand",
        _REPLACE,
        certain=False,
        languages=("wgsl",),
    ),
    _Syntax(
        _mark(
            r":\s*(SV_[A-Za-z]+|register\s*\(|TEXCOORD\d)|^[ \t]*(\[numthreads|\[shader\(|\[\[vk::)"
        ),
        "this is HLSL, which shadergen does not compile",
        _EXCLUDE,
        languages=("glsl",),
    ),
)


def name_foreign_syntax(
    path: Path,
    language: str,
    error: Diagnostic,
    replace: Mapping[str, str] | None = None,
    *,
    preprocessed: bool,
) -> Diagnostic | None:
    """One message in place of a file's errors, if a foreign syntax is their cause.

    `error` is the first of them, which may lie in a file that this one includes. What a rule
    has replaced is no longer a cause.
    """
    failed = error.where or Location(path)
    codes = {
        file: _code(PlainFile(file, replace=replace or {}))
        for file in (path, failed.path)
        if file.name != SETTINGS
    }
    for syntax in (*_SYNTAXES, *([] if preprocessed else [_C_DIRECTIVES])):
        for file, code in codes.items() if language in syntax.languages else ():
            lines = _marked_lines(syntax, code, failed.line if file == failed.path else 0)
            if lines:
                doubt = [] if syntax.certain else [f"as it stands: {error.message}"]
                notes = (syntax.advice, *doubt)
                return Diagnostic(syntax.message, Location(file, lines[0]), notes)
    return None


def _marked_lines(syntax: _Syntax, code: str, failed: int) -> list[int]:
    if syntax.certain:
        found = syntax.mark.search(code)
        return [code.count("\n", 0, found.start()) + 1] if found else []
    line = code.split("\n")[failed - 1 : failed] if failed else []
    return [failed] if line and syntax.mark.search(line[0][:2000]) else []


def _code(file: PlainFile) -> str:
    try:
        return without_comments(file.read(file.path, Inputs()))
    except ShadergenError:
        return ""
