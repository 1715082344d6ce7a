"""What a check found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic, LineReader, Location, shown
from shadergen.validate.shader import Shader, ValidationResult

UNCHECKED = "unchecked"
UNUSED_SETTING = "unused-setting"

_NAMED_IN_TEXT = 5


@dataclass(frozen=True)
class Finding(Diagnostic):
    """An error or, with a `name`, a warning. `shaders` are the checked files that have it."""

    name: str | None = None
    shaders: tuple[Path, ...] = ()

    def as_text(self, reader: LineReader | None = None) -> str:
        return self._with_includers(_NAMED_IN_TEXT).as_text(reader)

    def as_github(self, *, repeat_place: bool = False) -> str:
        return self._with_includers(_NAMED_IN_TEXT).as_github(repeat_place=repeat_place)

    def as_json(self) -> dict[str, object]:
        own = {"name": self.name, "shaders": [shown(path) for path in self.shaders]}
        return self._with_includers(len(self.shaders)).as_json() | own

    def _with_includers(self, most: int) -> Diagnostic:
        notes = self.notes
        others = [path for path in self.shaders if self.where and path != self.where.path]
        if others:
            notes = (*notes, f"included by {listed(others, most)}")
        return Diagnostic(self.message, self.where, notes, self.severity)


class ValidShader(NamedTuple):
    """A file that compiled, with one set of macros."""

    path: Path
    defines: Mapping[str, str]
    shader: Shader
    result: ValidationResult


@dataclass
class _Sighting:
    """A finding, and each file that has it, with the macros of each time that it did."""

    first: Finding
    shaders: dict[Path, list[Mapping[str, str]]] = field(default_factory=dict)


@dataclass
class CheckReport:
    """The outcome of a check.

    `not_checked` gives the reason for each file that looks like a shader and was passed over.
    `remarks` lists the files of which something is worth knowing, such as a compiler left out.
    `validated` counts what the cache could not supply. `inputs` are all the files that were read.
    """

    files: list[Path] = field(default_factory=list)
    valid: list[ValidShader] = field(default_factory=list)
    packs: list[Path] = field(default_factory=list)
    specs: dict[Path, int] = field(default_factory=dict)
    include_only: list[Path] = field(default_factory=list)
    excluded: list[Path] = field(default_factory=list)
    not_checked: dict[Path, str] = field(default_factory=dict)
    remarks: dict[str, dict[Path, None]] = field(default_factory=lambda: defaultdict(dict))
    tools: dict[str, str] = field(default_factory=dict)
    validated: int = 0
    inputs: set[Path] = field(default_factory=set)
    _sightings: dict[tuple[str | None, Location | None, str], _Sighting] = field(
        default_factory=dict
    )

    def add(
        self,
        diagnostic: Diagnostic,
        name: str | None = None,
        shader: Path | None = None,
        defines: Mapping[str, str] | None = None,
    ) -> None:
        """Add an error or, with a `name`, a warning.

        A mistake in a header is one finding, however many shaders include it.
        """
        message, where = diagnostic.message, diagnostic.where
        first = Finding(message, where, diagnostic.notes, "warning" if name else "error", name)
        sighting = self._sightings.setdefault((name, where, message), _Sighting(first))
        if shader:
            sighting.shaders.setdefault(shader, []).extend([defines] if defines else [])

    def fail(self, diagnostics: Iterable[Diagnostic], shader: Path | None = None) -> None:
        for diagnostic in diagnostics:
            self.add(diagnostic, shader=shader)

    def warn(self, name: str, message: str, where: Location, notes: Sequence[str] = ()) -> None:
        self.add(Diagnostic(f"{message} ({name})", where, tuple(notes)), name)

    def remark(self, path: Path, text: str) -> None:
        self.remarks[text][path] = None

    def failed(self) -> list[Path]:
        """The shaders that have an error so far."""
        errors = (each for each in self._sightings.values() if each.first.name is None)
        return [path for each in errors for path in each.shaders]

    def not_checked_by_reason(self) -> dict[str, list[Path]]:
        by_reason = defaultdict(list)
        for path, reason in self.not_checked.items():
            by_reason[reason].append(path)
        return by_reason

    def findings(self) -> list[Finding]:
        """The errors, and then the warnings."""
        found = []
        for each in self._sightings.values():
            sets = next(iter(each.shaders.values()), [])
            notes = (*each.first.notes, *([_macros_note(sets)] if sets else []))
            found.append(replace(each.first, notes=notes, shaders=tuple(each.shaders)))
        return sorted(found, key=lambda finding: finding.name is not None)


def listed(paths: Sequence[Path], most: int = _NAMED_IN_TEXT) -> str:
    """The first few of some paths, and a count of the rest."""
    more = f" and {len(paths) - most:,} more" if len(paths) > most else ""
    return ", ".join(map(shown, paths[:most])) + more


def _macros_note(sets: Sequence[Mapping[str, str]]) -> str:
    more = f", and {len(sets) - 1:,} more of its sets of macros" if len(sets) > 1 else ""
    return "with " + " ".join(f"-D {name}={value}" for name, value in sets[0].items()) + more
