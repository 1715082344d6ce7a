"""A content-addressed store. A damaged entry is a miss, and a failed write costs only time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

_CHECKSUM_BYTES = 32


@functools.cache
def _own_fingerprint() -> bytes:
    """Entries are only as good as the code that made them."""
    package = Path(__file__).parent
    digest = hashlib.sha256()
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.mjs")]):
        digest.update(path.read_bytes())
    return digest.digest()


def key_of(*parts: object) -> str:
    encoded = msgspec.msgpack.encode(parts, enc_hook=str)
    return hashlib.sha256(_own_fingerprint() + encoded).hexdigest()


class Cache:
    def __init__(self, *, writable: bool = True) -> None:
        self.folder = Path(os.environ.get("SHADERGEN_CACHE_DIR") or ".shadergen-cache").absolute()
        self._writable = writable

    def get(self, key: str, kind: type[T]) -> T | None:
        try:
            entry = (self.folder / key[:1] / key).read_bytes()
        except OSError:
            return None
        checksum, body = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum != _checksum(key, body):
            return None
        return msgspec.msgpack.decode(body, type=kind)

    def put(self, key: str, value: object) -> None:
        """Write in place: the checksum exposes a torn entry, so no temporary file can be left."""
        if not self._writable:
            return
        body = msgspec.msgpack.encode(value)
        path = self.folder / key[:1] / key
        with contextlib.suppress(OSError):
            if not self.folder.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            path.parent.mkdir(exist_ok=True)
            # What lies there may be a link, which must not be written through.
            path.unlink(missing_ok=True)
            path.write_bytes(_checksum(key, body) + body)


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
