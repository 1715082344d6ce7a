"""Keeping other shadergen processes out of a folder, with no lock file left in it."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from shadergen.files import sha256


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, after waiting for any other holder.

    A folder that is made only to be locked is removed again if it stays empty.
    """
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with contextlib.ExitStack() as held:
        if not _lock_itself(folder, held):
            from filelock import FileLock

            name = f"shadergen-{sha256(str(folder.resolve()))[:24]}.lock"
            held.enter_context(FileLock(Path(tempfile.gettempdir()) / name, mode=0o666))
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                for each in made:
                    each.rmdir()


def _lock_itself(folder: Path, held: contextlib.ExitStack) -> bool:
    """Lock the folder's own descriptor, and say whether that worked.

    Such a lock holds across users and containers. Windows and NFS do not have it.
    """
    if sys.platform == "win32":
        return False
    import fcntl

    while True:
        folder.mkdir(parents=True, exist_ok=True)
        # The last holder may have removed the folder, at any point until the lock is ours.
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as attempt:
            descriptor = os.open(folder, os.O_RDONLY)
            attempt.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            except OSError:
                return False
            if os.path.samestat(os.fstat(descriptor), folder.stat()):
                held.push(attempt.pop_all())
                return True
