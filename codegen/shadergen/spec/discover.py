"""Where specs are, and where they look for the files that they name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import library_folder

_NOT_SPEC_FOLDERS = ("templates", "node_modules")


def absolute(path: Path) -> Path:
    """Absolute and free of `..`, with links left as they are."""
    return Path(os.path.normpath(path.absolute()))


def find_specs(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the YAML under the folders named, but for names starting `_` or `.`."""
    found: list[Path] = []
    for path in map(absolute, paths):
        if not path.exists():
            raise ShadergenError("there is no such spec or folder", Location(path))
        within = _walk(path) if path.is_dir() else [path]
        if not within:
            raise ShadergenError("this folder holds no specs (*.yaml or *.yml)", Location(path))
        found += within
    return list(dict.fromkeys(found))


def _walk(root: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(root):
        children[:] = [c for c in children if c[0] not in "._" and c not in _NOT_SPEC_FOLDERS]
        found += [
            Path(folder, name)
            for name in files
            if name.lower().endswith((".yaml", ".yml")) and name[0] not in "._"
        ]
    return sorted(found)


def search_folders(spec: Path, include: Sequence[Path]) -> list[Path]:
    folders = [spec.parent, spec.parent.parent / "templates", *map(absolute, include)]
    return list(dict.fromkeys([*folders, library_folder() / "templates"]))
