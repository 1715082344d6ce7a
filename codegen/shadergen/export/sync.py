"""Writing a vendored folder, and telling how one has drifted."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from shadergen import folder
from shadergen.diagnostics import Diagnostic, Location, ManyErrors
from shadergen.export.generate import Export
from shadergen.export.lockfile import LOCK, Lock, digest, digest_on_disk, read_lock
from shadergen.files import is_plain_path


@dataclass(frozen=True)
class Drift:
    """How a vendored folder differs from its lock file.

    `outdated` lists what vendoring again would write or remove because the pack differs.
    """

    edited: list[str]
    missing: list[str]
    stray: list[str]
    outdated: list[str]


def write(destination: Path, export: Export, *, force: bool = False) -> list[str]:
    """Bring the folder up to date. Returns the names that were written or removed."""
    wanted = export.files | {LOCK: export.lock.encode()}
    with folder.locked(destination):
        lock = read_lock(destination)
        recorded = lock.files if lock else {}
        owned = sorted(
            {*recorded, *filter(is_plain_path, folder.interrupted(destination))} - {LOCK}
        )
        found = {name: digest_on_disk(destination, name) for name in (*owned, *wanted)}
        edited = [
            name
            for name in owned
            if found[name] not in (None, recorded.get(name), export.lock.files.get(name))
            and not folder.written_before_interruption(destination, name)
        ]
        if edited and not force:
            message = "edited by hand; move the change into the spec, or pass --force to lose it"
            raise ManyErrors(Diagnostic(message, Location(destination / name)) for name in edited)
        needed = {
            name: None if found[name] == digest(data) else data for name, data in wanted.items()
        }
        # The old lock stays until the new one replaces it, so that an interruption loses neither
        # the options nor the hashes that tell a hand edit.
        listed = [*recorded, LOCK] if lock else []
        return folder.update(destination, needed, listed, seal=LOCK, keep_seal=True)


def drift(destination: Path, lock: Lock, export: Export | None = None) -> Drift:
    found = {name: digest_on_disk(destination, name) for name in lock.files}
    fresh = export.lock.files if export else lock.files
    return Drift(
        edited=[name for name in found if found[name] not in (None, lock.files[name])],
        missing=[name for name in found if found[name] is None],
        stray=sorted(set(_present(destination)) - {LOCK, *lock.files}),
        outdated=sorted({name for name, _ in fresh.items() ^ lock.files.items()}),
    )


def _present(destination: Path) -> Iterator[str]:
    """The files in a folder. Hidden ones are left out, except what an interrupted update left."""
    for root, folders, files in os.walk(destination):
        links = [name for name in folders if Path(root, name).is_symlink()]
        folders[:] = [n for n in folders if not n.startswith(".") or n == folder.STAGING]
        for name in (*files, *links):
            if not name.startswith("."):
                yield Path(root, name).relative_to(destination).as_posix()
