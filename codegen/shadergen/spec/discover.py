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
        for spec in within if path.is_dir() else ():
            if not spec.resolve().is_relative_to(path.resolve()):
                message = "this link leads out of the folder; to build it, name it as a spec"
                raise ShadergenError(message, Location(spec))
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
    named = [*map(absolute, include), library_folder() / "templates"]
    project = spec.parent.parent
    templates = project / "templates"
    if templates.is_symlink() and templates.is_dir():
        target = templates.resolve()
        if not any(target.is_relative_to(root.resolve()) for root in (project, *named)):
            message = "this link leads out of the project; to search it, name it with -I"
            raise ShadergenError(message, Location(templates))
    return list(dict.fromkeys([spec.parent, templates, *named]))
