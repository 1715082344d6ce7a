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
        within = _specs_in(spec_folders(path)) if path.is_dir() else [path]
        if not within:
            raise ShadergenError("this folder holds no specs (*.yaml or *.yml)", Location(path))
        found += within
    return list(dict.fromkeys(found))


def spec_folders(root: Path) -> list[Path]:
    """A folder and those under it that may hold specs. A link is followed within the project.

    Passing over specs would remove their ops from the pack, so any other link to some is an error.
    """
    here = Path.cwd()
    project = [root.resolve(), (here if root.is_relative_to(here) else root.parent).resolve()]
    folders: dict[Path, Path] = {}
    starts = [root]
    for start in starts:
        if not any(map(start.resolve().is_relative_to, project)):
            if not any(_is_spec(name) for _, _, names in os.walk(start) for name in names):
                continue
            message = "this link leads out of the project; to build it, name it as a spec folder"
            raise ShadergenError(message, Location(start))
        for name, children, _ in os.walk(start, onerror=_unreadable):
            folder = Path(name)
            is_new = folders.setdefault(folder.resolve(), folder) is folder
            children[:] = sorted(filter(_may_hold_specs, children)) if is_new else []
            starts += [folder / child for child in children if (folder / child).is_symlink()]
    return list(folders.values())


def _is_spec(name: str) -> bool:
    return name[0] not in "._" and name.lower().endswith((".yaml", ".yml"))


def _may_hold_specs(name: str) -> bool:
    return name[0] not in "._" and name not in _NOT_SPEC_FOLDERS


def _unreadable(error: OSError) -> None:
    message = f"cannot read this folder of specs: {error.strerror}"
    raise ShadergenError(message, Location(Path(error.filename)))


def _specs_in(folders: list[Path]) -> list[Path]:
    real, found = [folder.resolve() for folder in folders], []
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        if _is_spec(path.name) and not path.is_dir():
            if not any(map(Path(os.path.realpath(path)).is_relative_to, real)):
                message = "this link leads out of the folder; to build it, name it as a spec"
                raise ShadergenError(message, Location(path))
            found.append(path)
        elif _may_hold_specs(path.name) and not path.suffix and not path.exists():
            raise ShadergenError("this link leads nowhere, and may have held specs", Location(path))
    return found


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
