"""The hashes of a pack's files, which are read again only where the file system shows a change."""

# ruff: noqa: PTH116

from __future__ import annotations

import os
import time
from pathlib import Path

from shadergen.cache import Cache, key_of
from shadergen.files import file_sha256

# The coarsest file systems keep times to 2 s, so a second change within that may not show.
_SETTLED_NS = 2_500_000_000

_Stamp = tuple[int, int, int, int]


class PackHashes:
    """Remembers each hash beside the file's size, inode and times, as Git's index does."""

    def __init__(self, out: Path, cache: Cache) -> None:
        self._out, self._cache = str(out.absolute()), cache
        self._key = key_of("pack hashes", ascii(self._out))
        self._before = cache.get(self._key, dict[str, tuple[_Stamp, str]]) or {}
        self._now: dict[str, tuple[_Stamp, str]] = {}
        self._settled = time.time_ns() - _SETTLED_NS

    def of(self, name: str) -> str | None:
        path = f"{self._out}/{name}"
        try:
            status = os.stat(path)
        except OSError:
            return None
        stamp = (status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        known = self._before.get(name)
        if known and known[0] == stamp:
            self._now[name] = known
            return known[1]
        digest = file_sha256(path)
        if digest and max(stamp[2:]) < self._settled:
            self._now[name] = (stamp, digest)
        return digest

    def save(self) -> None:
        if self._now != self._before:
            self._cache.put(self._key, self._now)
