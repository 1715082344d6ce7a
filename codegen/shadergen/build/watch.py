"""What `build --watch` watches."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path

from shadergen.build.pipeline import Build
from shadergen.cache import Cache
from shadergen.diagnostics import ShadergenError
from shadergen.languages import GLSL_STAGES, Language
from shadergen.spec.discover import absolute, find_specs, search_folders
from shadergen.watching import Watcher

_SOURCES: tuple[str, ...] = (".yaml", ".yml", ".jinja", ".j2", ".h", ".inc", ".tmpl", ".glslh")
_SOURCES += tuple(f".{each}" for each in ("wgsl", "glsl", *GLSL_STAGES))


class BuildWatcher(Watcher):
    """The files and folders whose changes call for another build."""

    def __init__(self, build: Build, calls_file: Path | None = None) -> None:
        super().__init__()
        self._build = build
        # Only the pack's own folders are outputs: with `-o .`, the specs lie beside them.
        out = build.out.resolve()
        self._outputs = [
            *(out / name for name in (*Language, "licenses")),
            Cache().folder.resolve(),
        ]
        self._files = [*build.options.tuning_files, *([absolute(calls_file)] if calls_file else [])]
        self.remember(self._files)

    def folders(self) -> Iterable[Path]:
        options, given = self._build.options, [absolute(path) for path in self._build.specs]
        specs = [path / "_" if path.is_dir() else path for path in given]
        with contextlib.suppress(ShadergenError):
            specs += find_specs(given)
        folders = {folder for spec in specs for folder in search_folders(spec, options.include)}
        return folders | {path.parent for path in self._files}

    def looks_like_input(self, path: Path) -> bool:
        return path.name.lower().endswith(_SOURCES)

    def is_output(self, path: Path) -> bool:
        out = self._build.out.resolve()
        staged = path.is_relative_to(out) and path.relative_to(out).as_posix().startswith(".")
        return staged or any(map(path.is_relative_to, self._outputs))
