"""Bringing a folder of generated files up to date without harming anything else in it."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from shadergen.diagnostics import Diagnostic, Location, ManyErrors
from shadergen.files import file_sha256, inside, naming, sha256
from shadergen.mutex import locked

__all__ = ["STAGING", "interrupted", "locked", "update", "written_before_interruption"]

STAGING = ".shadergen-staging"

_JOURNAL = "journal"
_HASHES = "hashes"


def interrupted(folder: Path) -> set[str]:
    """The files that an update which never finished may have written, or meant to remove."""
    return _read_list(folder / STAGING / _JOURNAL)


def written_before_interruption(folder: Path, name: str) -> bool:
    """Whether a file holds what an update that never finished was writing."""
    return file_sha256(inside(folder, name)) in _read_list(folder / STAGING / _HASHES)


def update(
    folder: Path,
    wanted: Mapping[str, bytes | None],
    owned: Iterable[str],
    seal: str,
    claimable: Callable[[str], bool] = lambda _: True,
    *,
    keep_seal: bool = False,
) -> list[str]:
    """Make `folder` hold `wanted`, and nothing else of `owned`. Returns the names that changed.

    A value of None keeps a file that is known to be right. `seal` is the file that vouches for
    the rest. It is the last to be replaced, and is absent while they change unless `keep_seal`.
    Everything is staged first, so that a full disk changes nothing, and a journal keeps the
    ownership of files across a kill. No record can claim a name that is not `claimable`. The
    caller holds `locked(folder)`.
    """
    mine = set(filter(claimable, [*owned, *interrupted(folder)]))
    changed = {
        name: data
        for name, data in wanted.items()
        if data is not None and not _holds(inside(folder, name), data)
    }
    removed = sorted(name for name in mine - wanted.keys() if inside(folder, name).is_file())
    if foreign := [
        folder / name
        for name in changed
        if (folder / name).is_dir() or (name not in mine and (folder / name).exists())
    ]:
        message = "shadergen did not write this, and will not overwrite it; move it away"
        raise ManyErrors(Diagnostic(message, Location(path)) for path in foreign[:10])
    staging = folder / STAGING
    if changed or removed:
        for parent in _parents(folder, [*changed, *removed]):
            _check_writable(parent)
        incoming = dict(sorted(changed.items(), key=lambda item: item[0] == seal))
        with naming(folder):
            _stage(folder, incoming, sorted(mine | wanted.keys()))
        if seal in changed and not keep_seal:
            (folder / seal).unlink(missing_ok=True)
        for name in removed:
            (folder / name).unlink(missing_ok=True)
        for parent in _parents(folder, incoming):
            parent.mkdir(parents=True, exist_ok=True)
        for index, name in enumerate(incoming):
            (staging / str(index)).replace(folder / name)
    for name in mine - wanted.keys():
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()
    if staging.exists():
        shutil.rmtree(staging)
    return sorted([*changed, *removed])


def _holds(path: Path, data: bytes) -> bool:
    digest = file_sha256(path)
    return digest is not None and digest == sha256(data)


def _parents(folder: Path, names: Iterable[str]) -> list[Path]:
    """The folders that hold these files, each once."""
    return [folder / each for each in dict.fromkeys(name.rpartition("/")[0] for name in names)]


def _stage(folder: Path, incoming: Mapping[str, bytes], journal: list[str]) -> None:
    staging = folder / STAGING
    if staging.is_symlink():
        staging.unlink()
    staging.mkdir(parents=True, exist_ok=True)
    for leftover in staging.iterdir():
        if leftover.name not in (_JOURNAL, _HASHES):
            leftover.unlink()
    try:
        for index, data in enumerate(incoming.values()):
            (staging / str(index)).write_bytes(data)
        hashes = _read_list(staging / _HASHES) | set(map(sha256, incoming.values()))
        for name, lines in ((_HASHES, sorted(hashes)), (_JOURNAL, journal)):
            (staging / "next").write_text("\n".join(lines))
            (staging / "next").replace(staging / name)
    except BaseException:
        if not (staging / _JOURNAL).exists():
            shutil.rmtree(staging, ignore_errors=True)
        raise


def _read_list(path: Path) -> set[str]:
    return set(path.read_text("ascii", "replace").split()) if path.is_file() else set()


def _check_writable(folder: Path) -> None:
    parent = next(each for each in (folder, *folder.parents) if each.exists())
    if not parent.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(parent))
    if not os.access(parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(parent))
