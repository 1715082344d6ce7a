"""What kind of file this is, by its name and, where that leaves a doubt, by its first bytes."""

from __future__ import annotations

import re
from enum import Enum, auto
from pathlib import Path

from shadergen.languages import GLSL_STAGES


class FileKind(Enum):
    """What a file's name says that it is."""

    WGSL = auto()
    GLSL = auto()
    SPIRV = auto()
    # GLSL under a name that does not tell its stage, such as `.fs`.
    UNSTAGED = auto()
    # A piece of a shader, which some shader is expected to include.
    HEADER = auto()
    JINJA = auto()
    OTHER_LANGUAGE = auto()
    YAML = auto()


CHECKED = {
    ".wgsl": FileKind.WGSL,
    ".wesl": FileKind.WGSL,
    **dict.fromkeys((f".{each}" for each in ("glsl", *GLSL_STAGES)), FileKind.GLSL),
    ".spv": FileKind.SPIRV,
}
OTHER_LANGUAGES = {
    **dict.fromkeys((".hlsl", ".hlsli", ".fx", ".fxh", ".usf", ".ush"), "HLSL"),
    ".slang": "Slang",
    ".metal": "Metal",
    ".spvasm": "SPIR-V assembly",
    **dict.fromkeys((".shader", ".compute", ".cginc", ".gdshader"), "an engine's own language"),
}
_JINJA = (".jinja", ".jinja2", ".j2")
_UNSTAGED = (
    *(".fsh", ".vsh", ".gsh", ".glslv", ".glslf", ".glslg", ".glslc", ".essl", ".tcs", ".tes"),
    *(".fshader", ".vshader", ".vertex", ".fragment"),
)
# F#, C#, Apps Script, the C shell and others use these too.
_PERHAPS_UNSTAGED = (".fs", ".vs", ".gs", ".cs", ".csh", ".fp", ".vp", ".ps")
_HEADERS = (".glslh", ".glsli", ".wgsli")
_PERHAPS_HEADERS = (".inc", ".tmpl", ".template", ".in")

_SHADER_TEXT = re.compile(
    rb"^\W{0,9}version\s+\d{3}|^[ \t]*(?:layout\s*\(|uniform\s+\w+\s+\w|varying\s+\w+\s+\w)"
    rb"|^[ \t]*(?:@(?:compute|vertex|fragment|group)\b|fn\s+\w+\s*\(.*\b[fiu]32\b)"
    rb"|^[ \t]*void\s+main\s*\(",
    re.MULTILINE,
)


def kind_of(path: Path) -> FileKind | None:
    """A file's kind. None for a file that has nothing to do with shaders."""
    inner, suffix = ["", "", *(each.lower() for each in path.suffixes)][-2:]
    named_as_shader = inner in CHECKED
    if suffix in CHECKED:
        return CHECKED[suffix]
    if suffix in (".yaml", ".yml"):
        return FileKind.YAML
    if suffix in OTHER_LANGUAGES:
        return FileKind.OTHER_LANGUAGE
    if suffix in _JINJA:
        return FileKind.JINJA if named_as_shader or _reads_like_a_shader(path) else None
    if suffix in _UNSTAGED or (suffix in _PERHAPS_UNSTAGED and _reads_like_a_shader(path)):
        return FileKind.UNSTAGED
    if suffix in _PERHAPS_HEADERS and (named_as_shader or _reads_like_a_shader(path)):
        return FileKind.HEADER
    return FileKind.HEADER if suffix in _HEADERS else None


def head(path: Path, size: int) -> bytes:
    """The first bytes of a file, or none if it cannot be read."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def _reads_like_a_shader(path: Path) -> bool:
    return bool(_SHADER_TEXT.search(head(path, 16 << 10)))
