"""Plain shader files, made to stand alone: `#include` inlined and macros written in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError
from shadergen.files import Inputs, OutsideError
from shadergen.render.languages import GLSL_VERSION
from shadergen.render.source import Source

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]*)"|<([^>]*)>)')
_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")
# `#line` would hide the true place of an error, and the rest have no work left to do.
_DROPPED = re.compile(
    r"\s*#\s*(line\b|pragma\s+once\b|"
    r"extension\s+(GL_GOOGLE_include_directive|GL_ARB_shading_language_include)\b)"
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)

_Line = tuple[str, Location]


def read_wgsl(path: Path, inputs: Inputs) -> Source:
    return Source("wgsl", inputs.read(path), lambda line, _: Location(path, line))


def read_glsl(
    path: Path,
    folders: list[Path],
    inputs: Inputs,
    defines: Mapping[str, str],
    roots: list[Path] | None = None,
) -> Source:
    """Includes are looked for beside their includer, then in `folders`, and stay under `roots`."""
    inliner = _Inliner(folders, roots or folders, inputs)
    inliner.add(path, [])
    lines = inliner.lines
    if inliner.version is None:
        lines.insert(0, ("#version 450", Location(path)))
    after = (inliner.version or 0) + 1
    lines[after:after] = [
        (f"#define {name} {value}", getattr(name, "where", Location(path)))
        for name, value in defines.items()
    ]
    places = [Location(path), *(where for _, where in lines)]
    text = "".join(f"{line}\n" for line, _ in lines)
    return Source("glsl", text, lambda line, _: places[min(line, len(places) - 1)])


def without_comments(text: str) -> str:
    """The text with its comments blanked, and every line where it was."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


class _Inliner:
    def __init__(self, folders: list[Path], roots: list[Path], inputs: Inputs) -> None:
        self.folders = folders
        self.roots = roots
        self.inputs = inputs
        self.lines: list[_Line] = []
        self.version: int | None = None
        self._once: set[Path] = set()
        self._size = 0

    def add(self, path: Path, stack: list[Path]) -> None:
        text = self.inputs.read(path).removesuffix("\n")
        # Each inclusion counts for something, so that a tree of empty files is bounded too.
        self._size += max(len(text), 1024)
        if self._size > limits.SHADER_BYTES:
            message = f"with its includes, this is over the limit of {limits.SHADER_BYTES:,} bytes"
            raise LimitError(message, Location(stack[0] if stack else path))
        pairs = zip(text.split("\n"), without_comments(text).split("\n"), strict=True)
        for number, (line, code) in enumerate(pairs, 1):
            where = Location(path, number)
            if "#" not in code:
                self.lines.append((line, where))
            elif include := _INCLUDE.match(code):
                self._include(include[1] or include[2] or "", where, [*stack, path])
            elif _DROPPED.match(code):
                if _ONCE.match(code):
                    self._once.add(path.resolve())
            else:
                if self.version is None and GLSL_VERSION.match(code):
                    self.version = len(self.lines)
                self.lines.append((line, where))

    def _include(self, name: str, where: Location, stack: list[Path]) -> None:
        if len(stack) > limits.INCLUDE_DEPTH:
            raise LimitError(f"includes are past the depth limit of {limits.INCLUDE_DEPTH}", where)
        try:
            path = self.inputs.find(name, [where.path.parent, *self.folders], self.roots)
        except OutsideError as error:
            raise ShadergenError(error.diagnostics[0].message, where) from None
        if path is None:
            # Only the preprocessor knows whether this line is in force.
            shown = re.sub(r"[^\w./ -]", "_", name, flags=re.ASCII)
            self.lines.append((f'#error cannot find the include file "{shown}"', where))
        elif path.resolve() not in (*self._once, *(outer.resolve() for outer in stack)):
            # A file within itself can only be valid if its guard leaves nothing of it.
            self.add(path, stack)
