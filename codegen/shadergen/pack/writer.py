"""Writing a pack, and telling how a folder differs from one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from shadergen import __version__, folder
from shadergen.diagnostics import Diagnostic, Location, ManyErrors, ShadergenError
from shadergen.files import check_format, file_sha256, inside, sha256
from shadergen.languages import Language
from shadergen.pack.manifest import FORMAT, MANIFEST, Limits

RECORD = "build.json"


class BuildRecord(msgspec.Struct):
    """How a pack was made, and which files shadergen wrote and may therefore replace."""

    format: int
    shadergen: str
    tools: dict[str, str]
    skipped: list[str]
    files: list[str]


@dataclass(frozen=True)
class Drift:
    """How a folder differs from the pack that a build would write."""

    missing: list[str]
    stale: list[str]
    orphaned: list[str]

    def __bool__(self) -> bool:
        return bool(self.missing or self.stale or self.orphaned)


def manifest_bytes(profile: str, profile_limits: Limits | None, ops: Mapping[str, bytes]) -> bytes:
    """The manifest, from each op's JSON."""
    lines = b",".join(b'\n"%s":%s' % (name.encode(), ops[name]) for name in sorted(ops))
    fields: dict[str, object] = {"format": FORMAT, "profile": profile}
    fields |= {"profileLimits": profile_limits} if profile_limits else {}
    return msgspec.json.encode(fields | {"ops": msgspec.Raw(b"{%s\n}" % lines)}) + b"\n"


def record_bytes(tools: Mapping[str, str], skipped: list[str], files: list[str]) -> bytes:
    record = BuildRecord(FORMAT, __version__, dict(sorted(tools.items())), skipped, sorted(files))
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def owned(out: Path) -> set[str]:
    """The files that shadergen wrote, by the build record or, failing that, by the manifest."""
    try:
        record = msgspec.json.decode((out / RECORD).read_bytes(), type=BuildRecord)
    except (OSError, ValueError, RecursionError):
        # Imported here, so that a build with nothing to do need not.
        from shadergen.pack.reader import Pack

        try:
            manifest = Pack(out).manifest
        except ShadergenError:
            return set()
        return {
            MANIFEST,
            RECORD,
            *(file.path for op in manifest.ops.values() for file in op.files()),
        }
    check_format(record.format, "pack", Location(out / RECORD), newest=FORMAT)
    return {MANIFEST, RECORD, *record.files}


def _is_pack_file(name: str) -> bool:
    return name in (MANIFEST, RECORD) or name.split("/")[0] in (*Language, "licenses")


def _written(out: Path) -> dict[str, dict[str, str]]:
    """By op, the hash of each file as the last build wrote it. Empty if no manifest says."""
    if not (out / MANIFEST).is_file():
        return {}
    from shadergen.pack.reader import Pack

    try:
        ops = Pack(out).manifest.ops
    except ShadergenError:
        return {}
    return {name: {file.path: file.sha256 for file in op.files()} for name, op in ops.items()}


def _is_edited(out: Path, name: str, digest: str, incoming: bytes | None) -> bool:
    path = inside(out, name)
    if file_sha256(path) in (None, digest, incoming and sha256(incoming)):
        return False
    # Git may have changed the line endings, which is nobody's work.
    as_written = path.read_bytes().replace(b"\r\n", b"\n")
    return sha256(as_written) != digest and not folder.written_before_interruption(out, name)


def ops_before(out: Path, files: Mapping[str, bytes | None], *, force: bool) -> list[str]:
    """The ops that a folder has now. Raises if writing `files` there would lose someone's edit."""
    written = _written(out)
    edited = [
        name
        for hashes in written.values()
        for name, digest in hashes.items()
        # Nobody edits SPIR-V by hand, so a damaged module is simply made again.
        if not force and not name.startswith(Language.SPIRV) and files.get(name, b"") is not None
        if _is_edited(out, name, digest, files.get(name))
    ]
    if edited:
        notes = ("move the change to its template, or discard it with --force",)
        raise ManyErrors(
            Diagnostic(
                f"this was edited by hand, and a build would {verb} it", Location(out / name), notes
            )
            for name in edited[:10]
            for verb in ["overwrite" if name in files else "delete"]
        )
    return list(written)


def write(out: Path, files: Mapping[str, bytes | None]) -> list[str]:
    """Make a folder hold this pack. Returns the names of the files that changed."""
    return folder.update(out, files, owned(out), MANIFEST, _is_pack_file)


def drift(out: Path, files: Mapping[str, bytes | None]) -> Drift:
    """How a folder differs from these files, where None stands for one that is known to be right.

    The build record is left out, since other tool versions that give the same pack are no drift.
    """
    found = {
        name: file_sha256(inside(out, name))
        for name, data in files.items()
        if data is not None and name != RECORD
    }
    present = {
        path.relative_to(out).as_posix()
        for name in Language
        for path in (out / name).rglob("*")
        if path.suffix in {language.suffix for language in Language}
    }
    recorded = filter(_is_pack_file, owned(out) | folder.interrupted(out))
    present |= {name for name in recorded if inside(out, name).is_file()}
    return Drift(
        sorted(name for name, digest in found.items() if digest is None),
        sorted(
            name
            for name, digest in found.items()
            if digest not in (None, sha256(files[name] or b""))
        ),
        sorted(present - files.keys()),
    )
