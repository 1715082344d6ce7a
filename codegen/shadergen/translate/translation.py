"""The translator's options and its result."""

from __future__ import annotations

import bisect
import functools
from dataclasses import dataclass

from shadergen.translate.glsl.spacing import MARK
from shadergen.translate.module import Module
from shadergen.translate.wgsl.lexer import locate


@dataclass(frozen=True)
class GlslOptions:
    """What WGSL cannot say of a shader. A binding is a pair of its group and its number."""

    # The uniform that becomes push constants.
    push_constants: tuple[int, int] | None = None
    # The storage buffers to declare `writeonly`, unless the code reads them.
    write_only: frozenset[tuple[int, int]] = frozenset()
    zero_workgroup_memory: bool = True
    # Whether an unsigned division by zero gives what WGSL says, which costs a `max` at each one.
    guard_division: bool = True


class Translation:
    """A whole GLSL shader in `text`, and the way back from it to the WGSL."""

    def __init__(self, marked: str, module: Module) -> None:
        self.text = MARK.sub("", marked)
        self._marked = marked
        self._module = module

    def origin(self, line: int, column: int) -> tuple[int, int]:
        """Where the statement at this place starts in the WGSL, or its part on this line.

        Lines and columns count from 1. A generated line gives (0, 0).
        """
        places, sources = self._marks
        found = bisect.bisect_right(places, (line, column))
        starts_line = not found or places[found - 1][0] < line
        if starts_line and found < len(places) and places[found][0] == line:
            found += 1
        if not found or (source := sources[found - 1]) is None:
            return 0, 0
        offset, checked = self._module.declarations[source[0]]
        return locate(self._module.text, offset + checked.parsed.tokens.offset(source[1]))

    @functools.cached_property
    def _marks(self) -> tuple[list[tuple[int, int]], list[tuple[int, int] | None]]:
        """Each mark's place in the GLSL, and its declaration and token."""
        places: list[tuple[int, int]] = []
        sources: list[tuple[int, int] | None] = []
        declaration = None
        for number, line in enumerate(self._marked.split("\n"), 1):
            hidden = 0
            for found in MARK.finditer(line):
                if found[1]:
                    declaration = int(found[2]) if found[2] else None
                token = 0 if found[1] else int(found[2])
                places.append((number, found.start() - hidden + 1))
                sources.append(None if declaration is None else (declaration, token))
                hidden += len(found[0])
        return places, sources
