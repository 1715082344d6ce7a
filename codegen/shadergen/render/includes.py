"""Inlining `#include`, so that a shader stands alone and each line remembers its origin."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError
from shadergen.files import Inputs, OutsideError

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]*)"|<([^>]*)>)')
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_GUARD = re.compile(
    r"\s*#\s*(?:ifndef\s|if\s*!\s*defined\b)[ \t(]*(\w+)[ \t)]*\n\s*#\s*define\s+\1\b"
)
_CONDITIONAL = re.compile(r"\s*#\s*(if|ifdef|ifndef|endif)\b")
_UNDEF = re.compile(r"\s*#\s*undef\s+(\w+)")
_LINE = re.compile(r"\s*#\s*line\b")
# These have no work left to do.
_DROPPED = re.compile(
    r"\s*#\s*(pragma\s+once\b|"
    r"extension\s+(GL_GOOGLE_include_directive|GL_ARB_shading_language_include)\b)"
)

Line = tuple[str, Location]


class Inliner:
    """Gathers `lines` from files, with the files that they include in place.

    Only the preprocessor knows which lines are in force, so a mistake becomes an `#error`. `read`
    gives a file's text, and `blank` removes a text's comments without moving its lines. Without
    `keep_line`, `#line` is dropped, since glslang would then hide the true place of an error.
    """

    def __init__(
        self,
        folders: list[Path],
        roots: list[Path],
        inputs: Inputs,
        read: Callable[[Path], str],
        blank: Callable[[str], str],
        keep_line: bool,
    ) -> None:
        self.folders = folders
        self.roots = roots
        self.inputs = inputs
        self.lines: list[Line] = []
        self._read = read
        self._blank = blank
        self._keep_line = keep_line
        self._guards: dict[Path, str] = {}
        self._defined: set[str] = set()
        self._size = 0

    def add(self, path: Path, stack: list[Path], certain: bool = True) -> None:
        """Append a file's lines, with its includes inlined.

        `certain` says that no `#if` but a file's own guard stands around this one.
        """
        text = self._read(path).removesuffix("\n")
        # Each inclusion counts for something, so that a tree of empty files is bounded too.
        self._size += max(len(text), 1024)
        if self._size > limits.SHADER_BYTES:
            message = f"with its includes, this is over the limit of {limits.SHADER_BYTES:,} bytes"
            raise LimitError(message, Location(stack[0] if stack else path))
        code, real = self._blank(text), path.resolve()
        # glslang has no `#pragma once`, so it becomes a guard.
        once = bool(stack and _ONCE.search(code))
        written = _guard_of(code)
        if guard := f"SHADERGEN_ONCE_{len(self._guards)}" if once else written:
            guard = self._guards.setdefault(real, guard)
            self._defined.update([guard] if certain else [])
        if once:
            self.lines += [(f"#{word} {guard}", Location(path)) for word in ("ifndef", "define")]
        depth = -1 if written else 0
        pairs = zip(text.split("\n"), code.split("\n"), strict=True)
        for number, (line, own) in enumerate(pairs, 1):
            where = Location(path, number)
            if "#" in own:
                depth += _nesting(own)
                line = self._directive(line, own, where, [*stack, path], certain and depth <= 0)
            if line or "#" not in own:
                self.lines.append((line, where))
        if once:
            self.lines.append(("#endif", Location(path)))

    def _directive(
        self, line: str, code: str, where: Location, stack: list[Path], certain: bool
    ) -> str:
        """Act on a directive, and return what is left of its line."""
        if include := _INCLUDE.match(code):
            self._include(include[1] or include[2] or "", where, stack, certain)
        if include or _DROPPED.match(code) or (_LINE.match(code) and not self._keep_line):
            # A comment that starts here must still do so.
            return line.replace(code.strip(), "", 1).strip() if code.strip() in line else ""
        if undefined := _UNDEF.match(code):
            self._defined.discard(undefined[1])
        return line

    def _include(self, name: str, where: Location, stack: list[Path], certain: bool) -> None:
        if len(stack) > limits.INCLUDE_DEPTH:
            raise LimitError(f"includes are past the depth limit of {limits.INCLUDE_DEPTH}", where)
        try:
            path = self.inputs.find(name, [where.path.parent, *self.folders], self.roots)
        except OutsideError as error:
            raise ShadergenError(error.diagnostics[0].message, where) from None
        plain = re.sub(r"[^\w./ -]", "_", name, flags=re.ASCII)
        if path is None:
            self.lines.append((f'#error cannot find the include file "{plain}"', where))
            return
        guard = self._guards.get(path.resolve())
        if path.resolve() in (outer.resolve() for outer in stack):
            self.lines += [] if guard else [(f'#error "{plain}" includes itself', where)]
        elif guard not in self._defined:
            self.add(path, stack, certain)


def _nesting(line: str) -> int:
    found = _CONDITIONAL.match(line)
    return 0 if found is None else -1 if found[1] == "endif" else 1


def _guard_of(code: str) -> str | None:
    """The macro of an `#ifndef` that encloses the whole file."""
    opening = _GUARD.match(code)
    if opening is None:
        return None
    depths = list(itertools.accumulate(map(_nesting, code.strip().split("\n"))))
    return opening[1] if all(depths[:-1]) and not depths[-1] else None
