"""Tracing rendered lines to template lines, through loops, macros and includes.

A template is traced only when a validator finds fault with it: it is rendered once more, with a
marker before every run of its text and before every `{{ }}`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from shadergen.diagnostics import Location

# Private-use characters, which `trim`, `indent`, `upper` and the like leave alone.
_OPEN, _CLOSE = "\ue000", "\ue001"
_MARKER = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_LINE_START = re.compile(r"^([ \t]*)(?=\S)", re.MULTILINE)


class Tracer(Extension):
    """The Jinja extension that marks each piece of output with its template line."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)  # type: ignore[arg-type]
        self.places: list[Location] = []

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        path = Path(stream.filename or "")
        for token in stream:
            if token.type == "variable_begin":
                yield Token(token.lineno, "data", self._marker(path, token.lineno))
            if token.type == "data":
                lines = enumerate(token.value.split("\n"), token.lineno)
                marked = (
                    _LINE_START.sub(rf"\g<1>{self._marker(path, number)}", line)
                    for number, line in lines
                )
                yield Token(token.lineno, "data", "\n".join(marked))
            else:
                yield token

    def _marker(self, path: Path, line: int) -> str:
        self.places.append(Location(path, line))
        return f"{_OPEN}{len(self.places) - 1}{_CLOSE}"

    def origin(self, marked: str, index: int, offset: int) -> Location | None:
        """Where the character came from that is `offset` past the indentation of a line."""
        lines = marked.split("\n")[: index + 1]
        earlier = (found[-1] for line in reversed(lines[:-1]) if (found := _MARKER.findall(line)))
        owner = next(earlier, None)
        pieces = _MARKER.split(lines[-1])
        seen = pieces[0]
        for marker, text in zip(pieces[1::2], pieces[2::2], strict=True):
            if len(seen.lstrip()) > offset:
                break
            owner, seen = marker, seen + text
        return None if owner is None else self.places[int(owner)]


def unmarked(text: str) -> str:
    return _MARKER.sub("", text)
