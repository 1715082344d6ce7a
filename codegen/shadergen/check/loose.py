"""Shader files that belong to no pack."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.check.checked_file import CheckedFile
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, shown
from shadergen.files import Inputs
from shadergen.languages import GLSL_STAGES, Dialect, Language
from shadergen.render.directives import GLSL_VERSION, wgsl_by_dialect
from shadergen.render.plain import read_glsl, read_wgsl, without_comments
from shadergen.render.source import Source
from shadergen.validate.shader import Shader
from shadergen.validate.tools import ValidationOptions

_MAIN = re.compile(r"\bvoid\s+main\s*\(")
_PRAGMA = re.compile(r"#\s*pragma\s+shader_stage\s*\(\s*(\w+)\s*\)")
_PRAGMA_STAGES = {
    "compute": "comp",
    "vertex": "vert",
    "fragment": "frag",
    "geometry": "geom",
    "tesscontrol": "tesc",
    "tesseval": "tese",
}


@dataclass
class Loose:
    checked_files: list[CheckedFile] = field(default_factory=list)
    include_only: list[Path] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)


def read_loose(
    files: Sequence[Path],
    include: Sequence[Path],
    roots: Sequence[Path],
    defines: Mapping[str, str],
    checks: ValidationOptions,
) -> Loose:
    """Nothing is read from outside `include` and `roots`."""
    loose, allowed = Loose(), [folder.resolve() for folder in (*roots, *include)]
    sources: dict[Path, Source] = {}
    included: set[Path] = set()
    for path in files:
        inputs = Inputs()
        try:
            if not any(map(path.resolve().is_relative_to, allowed)):
                message = (
                    "this is a link that leads outside the search folders; add its own with -I"
                )
                raise ShadergenError(message, Location(path))
            if path.suffix.lower() == ".wgsl":
                sources[path] = read_wgsl(path, inputs)
            else:
                sources[path] = read_glsl(path, list(include), inputs, defines, allowed)
        except ShadergenError as error:
            loose.errors += error.diagnostics
        read = {Path(name).resolve() for name, digest in inputs.seen.items() if digest}
        included |= read - {path.resolve()}
    for path, source in sources.items():
        if source.language == Language.WGSL:
            shaders = _wgsl_forms(path, source.text)
        elif _include_only(path, source, path.resolve() in included):
            loose.include_only.append(path)
            continue
        elif stage := _stage(path, source.text):
            shaders = [
                Shader(
                    Language.GLSL,
                    source.text,
                    shown(path),
                    stage,
                    loose=True,
                    target_env=checks.target_env,
                )
            ]
        else:
            advice = (
                f"name it {path.stem}.vert.glsl or the like, or add `#pragma shader_stage(...)`"
            )
            loose.errors.append(
                Diagnostic("cannot tell this shader's stage", Location(path), (advice,))
            )
            continue
        loose.checked_files.append(CheckedFile(path, shaders, source.origin, checks.profile))
    return loose


def _wgsl_forms(path: Path, text: str) -> list[Shader]:
    for_naga = path.name.endswith(".naga.wgsl")
    texts = {Dialect.NAGA: text} if for_naga else wgsl_by_dialect(text)
    return [
        Shader(Language.WGSL, each, shown(path), loose=True, dialect=dialect)
        for dialect, each in texts.items()
    ]


def _include_only(path: Path, source: Source, included: bool) -> bool:
    """Headers may be named `.comp`, and may hold `#version` or `main`, but hardly both."""
    code = without_comments(source.text)
    version = GLSL_VERSION.search(code)
    # A `#version` that shadergen supplied comes from no line.
    versioned = version and source.origin(code.count("\n", 0, version.end()) + 1, 0).line
    if _MAIN.search(code):
        return included and not versioned
    return included or not (versioned and _named_stage(path))


def _named_stage(path: Path) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".glsl")).suffix[1:]
    return suffix if suffix in GLSL_STAGES else None


def _stage(path: Path, text: str) -> str | None:
    code = without_comments(text)
    if pragma := _PRAGMA.search(code):
        return _PRAGMA_STAGES.get(pragma[1])
    return _named_stage(path) or ("comp" if re.search(r"\blocal_size_[xyz]", code) else None)
