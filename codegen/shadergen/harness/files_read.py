"""The files that users' Python has read in this process, so that a change to one is noticed."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shadergen.files import file_sha256

# Each file's hash when it was first opened, or None if it was absent. A module is imported only
# once, so what one reference has read may serve any that is called after it.
DIGESTS: dict[str, str | None] = {}

_opened: list[str] | None = None


@functools.cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return sorted({*map(Path, [*folders, *site.getsitepackages(), site.getusersitepackages()])})


@functools.cache
def installed_packages() -> list[str]:
    """Python and each of its packages, with their versions. These stand for all their files."""
    found = (each.name for folder in _library_folders() for each in folder.glob("*.dist-info"))
    return [sys.version, *sorted(found)]


@functools.cache
def _listen() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _opened is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & os.O_WRONLY:
                _opened.append(os.fsdecode(path))

    sys.addaudithook(on_event)


@contextlib.contextmanager
def recording(but: Path) -> Iterator[None]:
    """Add to `DIGESTS` the files that a block opens, other than this one and installed ones."""
    global _opened
    _listen()
    opened: list[str] = []
    _opened = opened
    try:
        yield
    finally:
        _opened = None
    for name in opened:
        with contextlib.suppress(ValueError):
            # Python reads a module's bytecode, and only looks at the date of its source.
            name = importlib.util.source_from_cache(name) if name.endswith(".pyc") else name
        path = Path(name).absolute()
        if str(path) not in DIGESTS and path != but and not _is_installed(path):
            DIGESTS[str(path)] = file_sha256(path)


def _is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, _library_folders()))
