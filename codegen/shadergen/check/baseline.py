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
from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import read_text, refuse_merge_conflict, write_whole

# spirv-val and naga number the things that they name, and any edit changes the numbers.
_TOOL_NUMBERS = re.compile(r"\d+(?=.*\(spirv-val\)$)|(?<=\[)\d+(?=\].*\(naga\)$)")


class _Known(msgspec.Struct, frozen=True, order=True):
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
    """Paths in the file start from `base`. `scope` holds the files and folders being checked."""

    def __init__(self, path: Path, base: Path, scope: Sequence[Path]) -> None:
        self.path, self._base, self._scope = path, base, scope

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

    def _read(self) -> Counter[_Known]:
        text = read_text(self.path, limits.BASELINE_BYTES)
        refuse_merge_conflict(self.path, "take either side, and run `check --write-baseline`")
        try:
            entries = msgspec.json.decode(text, type=_File).findings
        except (msgspec.DecodeError, RecursionError) as error:
            byte = re.search(r"\(byte (\d+)\)", str(error))
            line = text.encode().count(b"\n", 0, int(byte[1])) + 1 if byte else 0
            message = f"this is not a baseline that shadergen can read: {error}"
            raise ShadergenError(message, Location(self.path, line)) from None
        known: Counter[_Known] = Counter()
        for each in entries:
            known[_Known(each.file, each.message, each.code)] += each.count
        return known

    def _key(self, finding: Finding) -> _Known:
        where = finding.where or Location(self._base)
        file = Path(os.path.relpath(where.path, self._base)).as_posix()
        file = unicodedata.normalize("NFC", os.fsencode(file).decode(errors="replace"))
        code = " ".join((where.source_line() or "").partition("//")[0].split())
        return _Known(file, _TOOL_NUMBERS.sub("N", finding.message[:2000]), code)

    def _in_scope(self, key: _Known) -> bool:
        path = Path(os.path.normpath(self._base / key.file))
        return any(map(path.is_relative_to, self._scope))
