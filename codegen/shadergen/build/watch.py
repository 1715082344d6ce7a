"""Noticing that an input of a build has been saved."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

import watchfiles

from shadergen.build.pipeline import Build, BuildResult
from shadergen.cache import Cache
from shadergen.diagnostics import ShadergenError
from shadergen.languages import GLSL_STAGES
from shadergen.spec.discover import absolute, find_specs, search_folders

# A failed build does not say what it read, so anything that looks like an input counts too.
_SOURCES: tuple[str, ...] = (".yaml", ".yml", ".jinja", ".h", ".inc", ".glslh", ".wgsl", ".glsl")
_SOURCES += tuple(f".{stage}" for stage in GLSL_STAGES)
_RESCAN_MILLISECONDS = 500


class Watcher:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._outputs = [build.out.resolve(), Cache().folder.resolve()]
        self._inputs = {build.options.tuning.resolve()} if build.options.tuning else set()

    def remember(self, outcome: BuildResult) -> None:
        self._inputs |= {Path(name).resolve() for op in outcome.ops.values() for name in op.inputs}

    def saves(self) -> Iterator[None]:
        """Yields once it is watching, and then after each save, even one made during a build."""
        while True:
            folders, watching = self._folders(), False
            # A folder may be gone before it is watched.
            with contextlib.suppress(FileNotFoundError):
                for changes in watchfiles.watch(
                    *folders,
                    watch_filter=lambda _, name: self._matters(Path(name)),
                    rust_timeout=_RESCAN_MILLISECONDS,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    if self._folders() != folders:
                        break
                    if changes or not watching:
                        watching = True
                        yield

    def _folders(self) -> dict[Path, int]:
        """The folders to watch, with the inodes that tell when one has been replaced."""
        options, given = self._build.options, [absolute(path) for path in self._build.specs]
        specs = [path / "_" if path.is_dir() else path for path in given]
        with contextlib.suppress(ShadergenError):
            specs += find_specs(given)
        folders = {folder for spec in specs for folder in search_folders(spec, options.include)}
        folders |= {options.tuning.parent} if options.tuning else set()
        return {folder.resolve(): folder.stat().st_ino for folder in folders if folder.is_dir()}

    def _matters(self, path: Path) -> bool:
        if path in self._inputs:
            return True
        if path.name.startswith(".") or any(map(path.is_relative_to, self._outputs)):
            return False
        moved_away = any(each.is_relative_to(path) for each in self._inputs)
        return path.name.lower().endswith(_SOURCES) or path.is_dir() or moved_away
