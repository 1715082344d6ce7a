"""What a build is asked to do, and what it remembers of each op."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from shadergen.diagnostics import Diagnostic, Location
from shadergen.spec.request import Layout, Request, Vocabulary
from shadergen.validate.tools import Checks


@dataclass(frozen=True)
class Options:
    """All that can change a pack's bytes, apart from files and tools."""

    request: Request = field(default_factory=Request)
    layout: Layout = field(default_factory=Layout)
    checks: Checks = field(default_factory=Checks)
    include: tuple[Path, ...] = ()
    tuning: Path | None = None


class Notice(msgspec.Struct):
    """A warning, in a form that the cache can hold."""

    name: str
    message: str
    path: str
    line: int
    notes: tuple[str, ...] = ()

    def diagnostic(self) -> Diagnostic:
        return Diagnostic(self.message, Location(Path(self.path), self.line), self.notes, "warning")


class Built(msgspec.Struct):
    """One spec's share of a pack. `entry` is its manifest JSON, empty if it has no variants."""

    name: str
    line: int
    entry: bytes
    files: dict[str, str]
    inputs: dict[str, str | None]
    languages: list[str]
    tools: dict[str, tuple[str, str]]
    vocabulary: Vocabulary
    variants: int
    left_out: dict[str, str]
    notices: list[Notice]
