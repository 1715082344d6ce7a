"""Opening a pack. What `Pack` hands out is well-formed, so that no consumer checks it again."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec.structs import replace

from shadergen import limits
from shadergen.diagnostics import Diagnostic, LimitError, Location, ShadergenError, suggest
from shadergen.files import inside, read_text, refuse_merge_conflict, sha256
from shadergen.pack.consistency import op_problems
from shadergen.pack.extensions import EXTENSIONS
from shadergen.pack.manifest import (
    FORMAT,
    MANIFEST,
    File,
    Limits,
    Manifest,
    Name,
    Op,
    Record,
)

_CRLF_ADVICE = (
    "its line ends were changed to CRLF, as Git does on Windows; mark the pack `-text` in "
    ".gitattributes, and check it out again"
)


class _Header(msgspec.Struct):
    format: int


class _VariantHeader(msgspec.Struct):
    extensions: list[str] = []


class _StoredManifest(Record):
    """A manifest whose extended ops are still JSON, so that one cannot spoil the rest."""

    profile: str
    ops: dict[Name, Op]
    extended_ops: dict[Name, msgspec.Raw] = {}
    profile_limits: Limits | None = None


class Pack:
    """A pack's folder and its manifest, which is checked as it is opened.

    `manifest.ops` has every op that this shadergen understands, extended or not. `unread` gives
    the reason for each op that it left out, or left variants out of.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.unread: dict[str, str] = {}
        stored = _read_stored(self.folder / MANIFEST)
        ops = stored.ops
        for name, entry in stored.extended_ops.items():
            op, reason = _read_extended(entry)
            if op:
                ops[name] = op
            if reason:
                self.unread[name] = reason
        if stored.extended_ops:
            ops = dict(sorted(ops.items()))
        self.manifest = Manifest(1, stored.profile, ops, profile_limits=stored.profile_limits)

    def unread_warnings(self) -> list[Diagnostic]:
        """A warning for each op that is in the pack and was not read whole."""
        return [
            Diagnostic(
                f"{'some variants of' if name in self.manifest.ops else 'the op'} {name} cannot be "
                f"read: {reason}",
                Location(self.folder / MANIFEST),
                severity="warning",
            )
            for name, reason in self.unread.items()
        ]

    def op(self, name: str) -> Op:
        ops = self.manifest.ops
        if name not in ops and name in self.unread:
            message = f"the op {name} cannot be read: {self.unread[name]}"
            raise ShadergenError(message, Location(self.folder / MANIFEST))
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


def check_format(found: int, what: str, where: Location) -> None:
    """Refuse a file of another format. `what` names its kind, such as "pack"."""
    if found != FORMAT:
        advice = "; upgrade shadergen" if found > FORMAT else ""
        raise ShadergenError(
            f"this {what} has format {found}, and this shadergen reads format {FORMAT}{advice}",
            where,
        )


def _read_stored(path: Path) -> _StoredManifest:
    if not path.is_file():
        raise ShadergenError(
            f"no pack here: there is no {MANIFEST}; `shadergen build` makes one",
            Location(path.parent),
        )
    text = read_text(path, limits.MANIFEST_BYTES)
    try:
        check_format(msgspec.json.decode(text, type=_Header).format, "pack", Location(path))
        stored = msgspec.json.decode(text, type=_StoredManifest)
    except (msgspec.DecodeError, RecursionError) as error:
        refuse_merge_conflict(path, "take either side, and run `shadergen build`")
        raise ShadergenError(f"the manifest is damaged: {error}", Location(path)) from None
    for name, op in stored.ops.items():
        for problem in op_problems(op):
            raise ShadergenError(f"the manifest is damaged: in {name}, {problem}", Location(path))
    return stored


def _read_extended(entry: msgspec.Raw) -> tuple[Op | None, str | None]:
    """What this shadergen understands of an op under `extendedOps`, and why that is not all."""
    try:
        fields = msgspec.json.decode(entry, type=dict[str, msgspec.Raw])
        known, unknown = [], set()
        for variant in msgspec.json.decode(fields.get("variants", b"[]"), type=list[msgspec.Raw]):
            foreign = {*msgspec.json.decode(variant, type=_VariantHeader).extensions} - EXTENSIONS
            known += [] if foreign else [variant]
            unknown |= foreign
        op = msgspec.json.decode(msgspec.json.encode(fields | {"variants": known}), type=Op)
    except (msgspec.DecodeError, RecursionError) as error:
        return None, f"its entry is damaged, or is from a newer shadergen: {error}"
    reason = None
    if unknown:
        reason = f"it uses the extension `{min(unknown)[:64]}`; upgrade shadergen"
        ids = {variant.id for variant in op.variants}
        op = replace(op, prefer=[each for each in op.prefer if each.variant in ids])
    if problem := next(op_problems(op), None):
        return None, reason or f"its entry is damaged, or is from a newer shadergen: {problem}"
    return op, reason
