"""A baseline: the findings that a project knows of, so that only new ones fail its check.

A finding is known by its file, its message and the text of its line, so it may move in the file.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from shadergen import limits
from shadergen.check.report import Finding
from shadergen.diagnostics import Location, ShadergenError, line_reader
from shadergen.files import lies_under, path_from, read_text, refuse_merge_conflict, write_whole

# spirv-val and naga number the things that they name, and any edit changes the numbers.
_TOOL_NUMBERS = re.compile(r"\d+(?=.*\(spirv-val\)$)|(?<=\[)\d+(?=\].*\(naga\)$)")


class _Key(msgspec.Struct, frozen=True, order=True):
    """What a finding is known by."""

    file: str
    message: str
    code: str


class _Entry(msgspec.Struct, omit_defaults=True):
    file: str
    message: str
    code: str = ""
    count: Annotated[int, msgspec.Meta(ge=1)] = 1


class _File(msgspec.Struct):
    baseline: Literal[1]
    findings: list[_Entry]


class Baseline:
    """A baseline's file, whose paths start from `base`. `scope` holds the paths being checked."""

    def __init__(self, path: Path, base: Path, scope: Sequence[Path]) -> None:
        self.path, self._base, self._reader = path, base, line_reader()
        self._scope = {self._absolute(self._name(each)) for each in scope}

    def subtract(self, findings: Sequence[Finding]) -> tuple[list[Finding], int]:
        """The findings that are new, and how many known ones in the scope are gone."""
        if not self.path.exists():
            notes = ["`shadergen check --write-baseline FILE` makes one"]
            raise ShadergenError("there is no such baseline", Location(self.path), notes)
        known, new = self._read(), []
        for finding in findings:
            key = self._key(finding)
            if known[key] > 0:
                known[key] -= 1
            else:
                new.append(finding)
        return new, sum(count for key, count in known.items() if self._in_scope(key))

    def write(self, findings: Sequence[Finding]) -> None:
        """Record the findings. What the file knows of files outside the scope is kept."""
        before = self._read() if self.path.exists() and self.path.stat().st_size else Counter()
        kept = Counter({key: n for key, n in before.items() if not self._in_scope(key)})
        known = kept | Counter(map(self._key, findings))
        entries = [_Entry(key.file, key.message, key.code, known[key]) for key in sorted(known)]
        text = msgspec.json.format(msgspec.json.encode(_File(1, entries)), indent=2) + b"\n"
        write_whole(self.path, text)

    def _read(self) -> Counter[_Key]:
        text = read_text(self.path, limits.BASELINE_BYTES)
        refuse_merge_conflict(self.path, "take either side, and run `check --write-baseline`")
        try:
            entries = msgspec.json.decode(text, type=_File).findings
        except (msgspec.DecodeError, RecursionError) as error:
            byte = re.search(r"\(byte (\d+)\)", str(error))
            line = text.encode().count(b"\n", 0, int(byte[1])) + 1 if byte else 0
            message = f"this is not a baseline that shadergen can read: {error}"
            raise ShadergenError(message, Location(self.path, line)) from None
        known: Counter[_Key] = Counter()
        for each in entries:
            known[_Key(each.file, each.message, each.code)] += each.count
        return known

    def _key(self, finding: Finding) -> _Key:
        where = finding.where or Location(self._base)
        code = " ".join(where.source_line(self._reader).partition("//")[0].split())
        return _Key(self._name(where.path), _TOOL_NUMBERS.sub("N", finding.message[:2000]), code)

    def _name(self, path: Path) -> str:
        """A path as the file has it, which is the same on every system and from every folder."""
        relative = path_from(self._base, path) or Path(os.path.relpath(path, self._base))
        text = os.fsencode(relative.as_posix()).decode(errors="replace")
        return unicodedata.normalize("NFC", text)

    def _in_scope(self, key: _Key) -> bool:
        return lies_under(self._absolute(key.file), self._scope)

    def _absolute(self, name: str) -> Path:
        return Path(os.path.normpath(self._base / name))
