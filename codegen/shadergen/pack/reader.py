"""Opening a pack. What `Pack` hands out is well-formed, so that no consumer checks it again."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

import msgspec

from shadergen import limits, migration
from shadergen.diagnostics import LimitError, Location, ShadergenError, suggest
from shadergen.files import check_format, inside, read_text, refuse_merge_conflict, sha256
from shadergen.pack.consistency import op_problems
from shadergen.pack.manifest import FORMAT, MANIFEST, File, Manifest, Op
from shadergen.pack.stored import decode_manifest

_CRLF_ADVICE = (
    "its line ends were changed to CRLF, as Git does on Windows; mark the pack `-text` in "
    ".gitattributes, and check it out again"
)


class _Header(msgspec.Struct):
    format: int


class ShaderSource(Protocol):
    """Where a device gets the files that a manifest names."""

    def read(self, file: File) -> bytes: ...


class Pack:
    """A pack's folder and its manifest, which is checked as it is opened."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.manifest = _read_manifest(self.folder / MANIFEST)

    def op(self, name: str) -> Op:
        ops = self.manifest.ops
        if name not in ops:
            raise ShadergenError(
                f"the pack has no op `{name}`{suggest(name, ops)}",
                notes=[f"it has: {', '.join(ops)}"],
            )
        return ops[name]

    def read(self, file: File) -> bytes:
        """A file's bytes, once they are known to be those that the manifest describes."""
        path = inside(self.folder, file.path)
        if not path.is_file():
            raise ShadergenError("this file of the pack is missing", Location(path))
        with path.open("rb") as opened:
            data = opened.read(min(path.stat().st_size, limits.PACK_FILE_BYTES) + 1)
        if len(data) > limits.PACK_FILE_BYTES:
            message = f"this file is over the size limit of {limits.PACK_FILE_BYTES:,} bytes"
            raise LimitError(message, Location(path))
        if sha256(data) != file.sha256:
            message = "this file does not match its hash in the manifest"
            only_crlf = sha256(data.replace(b"\r\n", b"\n")) == file.sha256
            raise ShadergenError(message, Location(path), [_CRLF_ADVICE] if only_crlf else [])
        return data


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise ShadergenError(
            f"no pack here: there is no {MANIFEST}; `shadergen build` makes one",
            Location(path.parent),
        )
    text = read_text(path, limits.MANIFEST_BYTES)
    try:
        found = msgspec.json.decode(text, type=_Header).format
        check_format(found, "pack", Location(path), newest=FORMAT)
        if found == FORMAT:
            manifest = decode_manifest(text)
        else:
            manifest = msgspec.convert(migration.manifest(msgspec.json.decode(text)), Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        refuse_merge_conflict(path, "take either side, and run `shadergen build`")
        raise ShadergenError(f"the manifest is damaged: {error}", Location(path)) from None
    for name, op in manifest.ops.items():
        for problem in op_problems(op):
            raise ShadergenError(f"the manifest is damaged: in {name}, {problem}", Location(path))
    return manifest
