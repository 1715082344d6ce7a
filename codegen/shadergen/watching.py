"""Noticing that an input has been saved."""

from __future__ import annotations

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

import watchfiles

from shadergen.diagnostics import Diagnostic, line_reader
from shadergen.files import lies_under

_RESCAN_MILLISECONDS = 500

_Stamp = tuple[int, int, int] | None


class Watcher(ABC):
    """Watches some folders for any file that looks like an input, and known inputs anywhere."""

    def __init__(self) -> None:
        self._inputs: set[Path] = set()
        self._input_folders: set[Path] = set()
        self._stamps: dict[Path, _Stamp] = {}
        self._complaints = ""

    @abstractmethod
    def folders(self) -> Iterable[Path]:
        """The folders to watch, to any depth."""

    @abstractmethod
    def looks_like_input(self, path: Path) -> bool:
        """Whether a file that no run has read yet could change the next run."""

    @abstractmethod
    def is_output(self, path: Path) -> bool:
        """Whether a change to this path is to be ignored, as what a run writes must be."""

    def remember(self, paths: Iterable[Path]) -> None:
        """Add files that a run read, or looked for and did not find."""
        watched = self._watched()
        for path in paths:
            real = Path(os.path.realpath(path))
            self._inputs.add(real)
            self._input_folders.update(real.parents)
            if not lies_under(real, watched.keys()):
                self._stamps.setdefault(path, _stamp(path))
        self._complaints = ""

    def remember_failure(self, diagnostics: Iterable[Diagnostic]) -> None:
        """A run that fails does not say what it read, but its errors name the files at fault."""
        found = list(diagnostics)
        self.remember(each.where.path for each in found if each.where)
        reader = line_reader()
        self._complaints = "\n".join(each.as_text(reader) for each in found)

    def saves(self) -> Iterator[None]:
        """Yields once it is watching, and then after each save, even one made during a run."""
        while True:
            folders, watching = self._watched(), False
            # A folder may be gone before it is watched.
            with contextlib.suppress(FileNotFoundError):
                for changes in watchfiles.watch(
                    *folders,
                    watch_filter=lambda _, name: self._matters(Path(name)),
                    rust_timeout=_RESCAN_MILLISECONDS,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    if self._watched() != folders:
                        break
                    before, self._stamps = self._stamps, {p: _stamp(p) for p in self._stamps}
                    if changes or before != self._stamps or not watching:
                        watching = True
                        yield

    def _watched(self) -> dict[Path, int]:
        """The folders, with the inodes that tell when one has been replaced."""
        return {each.resolve(): each.stat().st_ino for each in self.folders() if each.is_dir()}

    def _matters(self, path: Path) -> bool:
        if path in self._inputs:
            return True
        if path.name.startswith(".") or self.is_output(path):
            return False
        moved_away = path in self._input_folders
        missed = bool(path.suffix) and path.name in self._complaints
        return moved_away or missed or path.is_dir() or self.looks_like_input(path)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
