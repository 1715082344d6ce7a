"""What `check --watch` watches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from shadergen.cache import Cache
from shadergen.check.sources.kinds import kind_of
from shadergen.pack.manifest import MANIFEST
from shadergen.spec.discover import absolute
from shadergen.watching import Watcher


class CheckWatcher(Watcher):
    """Watches the paths being checked. The settings and the includes are known inputs."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        self._paths = [absolute(path) for path in paths]
        self._cache = Cache().folder.resolve()

    def folders(self) -> Iterable[Path]:
        # A path that is missing may yet appear, in the nearest folder that exists.
        return [next(p for p in (path, *path.parents) if p.is_dir()) for path in self._paths]

    def looks_like_input(self, path: Path) -> bool:
        return path.name in (MANIFEST, "wesl.toml") or kind_of(path) is not None

    def is_output(self, path: Path) -> bool:
        hidden = (
            part[0] == "." or part == "node_modules"
            for folder in map(Path.resolve, self.folders())
            if path.is_relative_to(folder)
            for part in path.relative_to(folder).parts
        )
        return path.is_relative_to(self._cache) or any(hidden)
