"""The lock file, format 1: what a vendored folder holds, and how to make it again."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from shadergen import limits, migration
from shadergen.diagnostics import Location, ShadergenError
from shadergen.export.subset import FORMS, VendorOptions
from shadergen.files import check_format, inside, read_text, refuse_merge_conflict, sha256
from shadergen.pack.manifest import Manifest, Name

LOCK = "shadergen.lock"

_ADVICE = "restore it from version control, or remove the vendored files and vendor again"


class Origin(msgspec.Struct):
    """The spec that a vendored op came from, and its variants' ids."""

    spec: str
    variants: list[str]


class Lock(msgspec.Struct):
    """The contents of a lock file."""

    format: Literal[1]
    generator: str
    options: VendorOptions
    ops: dict[Name, Origin]
    files: dict[str, Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]]

    def options_for(self, manifest: Manifest) -> VendorOptions:
        """Its options, with axes, tunables and variants named as this pack names them."""
        variants = [variant for op in manifest.ops.values() for variant in op.variants]
        names = {name for variant in variants for name in (*variant.axes, *variant.tunables)}
        where = self.options.where and migration.lock_condition(self.options.where, names)
        listed = list(self.options.variants)
        if self.options.where and not where:
            # The condition can no longer be put, so the variants that it chose stand for it.
            listed = [id for origin in self.ops.values() for id in origin.variants]
        ids = migration.lock_variants(listed, {each.id for each in variants})
        return msgspec.structs.replace(self.options, where=where, variants=tuple(ids))

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


class _Header(msgspec.Struct):
    format: int


def read_lock(folder: Path) -> Lock | None:
    path = inside(folder, LOCK)
    if not path.is_file():
        return None
    text = read_text(path, limits.MANIFEST_BYTES)
    try:
        check_format(msgspec.json.decode(text, type=_Header).format, "lock file", Location(path))
        lock = msgspec.json.decode(text, type=Lock)
        if lock.options.shaders not in FORMS[lock.options.language]:
            raise msgspec.ValidationError("its language cannot embed its shaders")
        if lock.options.compress and not lock.options.can_compress:
            raise msgspec.ValidationError("its shaders cannot be compressed")
        if LOCK in lock.files:
            raise msgspec.ValidationError("it lists itself")
    except (msgspec.DecodeError, RecursionError) as error:
        refuse_merge_conflict(path, "take either side, and run `shadergen vendor --force`")
        message = f"the lock file is damaged: {error}"
        raise ShadergenError(message, Location(path), [_ADVICE]) from None
    for name in lock.files:
        inside(folder, name)
    return lock


def digest(data: bytes) -> str:
    """A vendored file's hash. It ignores CRLF and a BOM, which a checkout may add to text."""
    return sha256(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))


def digest_on_disk(folder: Path, name: str) -> str | None:
    path = inside(folder, name)
    return digest(path.read_bytes()) if path.is_file() else None
