"""Located errors and warnings, and the forms in which they print."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

Severity = Literal["error", "warning"]
LineReader = Callable[[Path], list[str]]

_QUOTE_WIDTH = 200

# The name of the warning for a value that is valid, and almost surely not what was meant.
SUSPECT_VALUE = "suspect-value"


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []


def line_reader() -> LineReader:
    """A reader for many diagnostics at once, which does not read a file again for each of them."""
    return functools.lru_cache(maxsize=64)(_read_lines)


@dataclass(frozen=True)
class Location:
    """A line of a file. Line 0 stands for the file as a whole."""

    path: Path
    line: int = 0

    def __str__(self) -> str:
        return f"{shown(self.path)}:{self.line}" if self.line else shown(self.path)

    def whole_line(self, reader: LineReader = _read_lines) -> str:
        """The text of this line, which is empty if there is no such line."""
        return "".join(reader(self.path)[self.line - 1 : self.line]) if self.line else ""

    def source_line(self, reader: LineReader = _read_lines) -> str:
        """As much of this line as a message quotes."""
        return self.whole_line(reader).rstrip()[:_QUOTE_WIDTH]


class Text(str):
    """A string that remembers where it was written."""

    where: Location

    def __new__(cls, value: str, where: Location) -> Self:
        text = super().__new__(cls, value)
        text.where = where
        return text


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning, with its place and any notes."""

    message: str
    where: Location | None = None
    notes: tuple[str, ...] = ()
    severity: Severity = "error"

    def as_text(self, reader: LineReader | None = None) -> str:
        prefix = f"{self.where}: " if self.where else ""
        lines = [f"{prefix}{self.severity}: {self.message}"]
        if self.where and (quoted := self.where.source_line(reader or _read_lines)):
            lines.append(f"{self.where.line:5} | {quoted}")
        lines += [f"  {note}" for note in self.notes]
        return printable("\n".join(["", *lines]))[1:]

    def as_json(self) -> dict[str, object]:
        return {
            "severity": self.severity,
            "message": self.message,
            "file": shown(self.where.path) if self.where else None,
            "line": (self.where.line or None) if self.where else None,
            "notes": list(self.notes),
        }

    def as_github(self, *, repeat_place: bool = False) -> str:
        """One workflow command, which GitHub Actions shows as an annotation.

        The log shows only the message, so `repeat_place` puts the file and line there too.
        """
        place = ""
        if self.where:
            file = (
                _github_data(_in_workspace(self.where.path)).replace(":", "%3A").replace(",", "%2C")
            )
            place = f" file={file}" + (f",line={self.where.line}" if self.where.line else "")
        prefix = f"{self.where}: " if repeat_place and self.where else ""
        body = "\n".join([prefix + self.message, *self.notes])
        return printable(f"::{self.severity}{place}::{_github_data(body)}")


class ShadergenError(Exception):
    """The input or a tool failed. The root of every exception that shadergen raises."""

    def __init__(
        self, message: str, where: Location | None = None, notes: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic(message, where, tuple(notes))]

    def __str__(self) -> str:
        reader = line_reader()
        return "\n".join(diagnostic.as_text(reader) for diagnostic in self.diagnostics)


class ManyErrors(ShadergenError):
    """Several independent mistakes, reported together."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        super().__init__("")
        self.diagnostics = list(dict.fromkeys(diagnostics))


class LimitError(ShadergenError):
    """Input past a stated limit. Work stops at once, rather than meeting it in every variant."""


def shown(path: Path) -> str:
    """A path as the user would type it: relative where it lies under the working folder."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def suggest(name: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown name: the nearest known one, if any is near."""
    import difflib

    by_fold = {candidate.casefold(): candidate for candidate in sorted(known)}
    near = difflib.get_close_matches(name.casefold()[:100], by_fold, n=1, cutoff=0.7)
    return f"; did you mean `{by_fold[near[0]]}`?" if near else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def printable(text: str) -> str:
    """Text in which no line can act as a terminal escape or a CI runner's command."""
    lines = []
    for number, line in enumerate(text.split("\n")):
        if not line.isprintable():
            line = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
        if number and line.lstrip().startswith("::"):
            line = f"  | {line}"
        lines.append(line.replace("##[", "## ["))
    return "\n".join(lines)


def _in_workspace(path: Path) -> str:
    """GitHub finds a file from the root of the checkout, whatever the step's working folder."""
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        real, root = path.parent.resolve() / path.name, Path(workspace).resolve()
        if real.is_relative_to(root):
            return real.relative_to(root).as_posix()
    return shown(path)


def _github_data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
