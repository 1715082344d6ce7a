"""A content-addressed store. A damaged entry is a miss, and a failed write costs only time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path
from typing import TypeVar

import msgspec

from shadergen import limits

T = TypeVar("T")

_CHECKSUM_BYTES = 32
_BLOCK_BYTES = 4096
_KEY = re.compile("[0-9a-f]{64}")


@functools.cache
def _own_fingerprint() -> bytes:
    """A hash of shadergen's own code. It is in every key, so an upgrade reuses no entry."""
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(Path(__file__).parent):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith((".py", ".mjs"))):
            digest.update(Path(folder, name).read_bytes())
    return digest.digest()


def key_of(*parts: object) -> str:
    encoded = msgspec.msgpack.encode(parts, enc_hook=str)
    return hashlib.sha256(_own_fingerprint() + encoded).hexdigest()


class Cache:
    """The cache's folder. One that is not `writable` is only read."""

    def __init__(self, *, writable: bool = True) -> None:
        self.folder = Path(os.environ.get("SHADERGEN_CACHE_DIR") or ".shadergen-cache").absolute()
        self._writable = writable
        self._ready: set[str] = set()

    def get(self, key: str, kind: type[T]) -> T | None:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, body = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum != _checksum(key, body):
            return None
        return msgspec.msgpack.decode(body, type=kind)

    def put(self, key: str, value: object) -> None:
        """Store a value. No temporary file is needed, since the checksum exposes a torn write."""
        if not self._writable:
            return
        body = msgspec.msgpack.encode(value)
        path = self._path(key)
        with contextlib.suppress(OSError):
            if key[:1] not in self._ready:
                self._prepare(path.parent)
            # What lies there may be a link, which must not be written through.
            path.unlink(missing_ok=True)
            path.write_bytes(_checksum(key, body) + body)

    def remove(self, key: str) -> None:
        if self._writable:
            with contextlib.suppress(OSError):
                self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self.folder.joinpath(key[:1], key)

    def _prepare(self, shard: Path) -> None:
        """Create one of the sixteen folders, or prune it, before the first write to it."""
        if not self.folder.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")
        shard.mkdir(exist_ok=True)
        self._ready.add(shard.name)
        _prune(shard)


def _prune(shard: Path) -> None:
    """Bring one of the sixteen folders well under its share of the limit, oldest entries first."""
    if shard.is_symlink():
        return
    with os.scandir(shard) as listing:
        entries = [
            (each.stat(follow_symlinks=False), each)
            for each in listing
            if _KEY.fullmatch(each.name)
        ]
    share = limits.CACHE_BYTES // 16
    size = sum(max(status.st_size, _BLOCK_BYTES) for status, _ in entries)
    if size <= share:
        return
    for status, entry in sorted(entries, key=lambda pair: pair[0].st_mtime_ns):
        if size <= share * 3 // 4:
            return
        Path(entry.path).unlink(missing_ok=True)
        size -= max(status.st_size, _BLOCK_BYTES)


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
