"""Finding the shader files, packs and specs under some paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.check.settings.location import SETTINGS
from shadergen.check.settings.project import Settings
from shadergen.check.sources.kinds import CHECKED, FileKind, head, kind_of
from shadergen.diagnostics import Location, ShadergenError
from shadergen.files import lies_under
from shadergen.pack.manifest import MANIFEST
from shadergen.pack.writer import RECORD
from shadergen.spec.discover import absolute

HINTS = (
    f"a shader's name ends in one of {' '.join(CHECKED)}",
    f"for GLSL under another name, give a rule with `stage` in {SETTINGS}",
    "specs and templates are validated by `shadergen build`",
)

_NOT_SOURCE_FOLDERS = ("node_modules",)
# Other tools also write files of these names.
_OURS = {
    MANIFEST: re.compile(rb'(<{7}.*)?\W*"format"\s*:'),
    RECORD: re.compile(rb'\W*"format"\s*:\s*\d+,\s*"shadergen"'),
}


@dataclass
class FoundFiles:
    """What lies under the paths that were named.

    `roots` are the folders that were named, or that hold a named file. `readable` are the real
    folders that may be read: those, the `-I` folders and the folder of the settings. `outside`
    holds the linked folders that lead elsewhere, `broken_links` the links that may once have led to
    a folder, and `idle_settings` the settings files that are not in force.
    """

    roots: set[Path]
    readable: set[Path]
    files: dict[Path, FileKind] = field(default_factory=dict)
    packs: list[Path] = field(default_factory=list)
    excluded: list[Path] = field(default_factory=list)
    outside: list[Path] = field(default_factory=list)
    broken_links: list[Path] = field(default_factory=list)
    idle_settings: list[Path] = field(default_factory=list)

    def of_kind(self, *kinds: FileKind) -> list[Path]:
        return [path for path, kind in self.files.items() if kind in kinds]

    def may_read(self, path: Path) -> bool:
        return lies_under(Path(os.path.realpath(path)), self.readable)


def discover(paths: Iterable[Path], settings: Settings, include: Sequence[Path]) -> FoundFiles:
    """Search the named folders, and take the named files as they are."""
    named = list(dict.fromkeys(map(absolute, paths)))
    roots = {path if path.is_dir() else path.parent for path in named}
    readable = [*roots, *include, *([settings.folder] if settings.path else [])]
    walker = _Walker(FoundFiles(roots, {folder.resolve() for folder in readable}), settings)
    for path in named:
        if path.is_dir():
            walker.walk(path)
        elif not path.is_file():
            raise ShadergenError("there is no such file or folder", Location(path))
        elif path.name == MANIFEST:
            walker.found.packs.append(path.parent)
        elif walker.add(path) in (None, FileKind.YAML):
            raise ShadergenError("this is not named as a shader", Location(path), HINTS)
    # Links come last, so that a folder which is also reached directly keeps its own name.
    for link in walker.links:
        if walker.found.may_read(link):
            walker.walk(link)
        elif not settings.excludes(link):
            walker.found.outside.append(link)
    walker.found.packs = list(dict.fromkeys(walker.found.packs))
    return walker.found


def files_under(root: Path) -> Iterator[Path]:
    """Every file that a search of this folder would see, without following links."""
    for name, children, files in os.walk(root):
        children[:] = _source_folders(children)
        yield from (Path(name, file) for file in sorted(files) if file[0] != ".")


def _source_folders(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and name not in _NOT_SOURCE_FOLDERS)


class _Walker:
    def __init__(self, found: FoundFiles, settings: Settings) -> None:
        self.found = found
        self.links: list[Path] = []
        self._settings = settings
        self._visited: set[Path] = set()

    def walk(self, root: Path) -> None:
        for name, children, files in os.walk(root, onerror=self._unreadable):
            folder = Path(name)
            real = folder.resolve()
            if real in self._visited:
                children.clear()
                continue
            self._visited.add(real)
            children[:] = _source_folders(children)
            self.links += [folder / child for child in children if (folder / child).is_symlink()]
            marked = (
                _OURS[file].match(head(folder / file, 256)) for file in _OURS if file in files
            )
            if any(marked) and not self._settings.excludes(folder / MANIFEST):
                self.found.packs.append(folder)
            for path in (folder / file for file in sorted(files)):
                if path.name[0] == ".":
                    if path.name in (SETTINGS, ".shadergen.yml") and self._is_idle(path):
                        self.found.idle_settings.append(path)
                elif not self.add(path) and self._is_broken_link(path):
                    self.found.broken_links.append(path)

    def add(self, path: Path) -> FileKind | None:
        """Record a file under its kind, or as excluded. Returns the kind."""
        kind = kind_of(path)
        if kind not in CHECKED.values() and self._settings.gives_stage(path):
            kind = FileKind.GLSL
        if kind is FileKind.UNSTAGED and self._settings.options(path).stage:
            kind = FileKind.GLSL
        if kind and not self._settings.excludes(path):
            self.found.files[path] = kind
        elif kind not in (None, FileKind.YAML):
            self.found.excluded.append(path)
        return kind

    def _is_broken_link(self, path: Path) -> bool:
        named_as_a_folder = not path.suffix and path.name not in _NOT_SOURCE_FOLDERS
        return named_as_a_folder and not path.exists() and not self._settings.excludes(path)

    def _is_idle(self, path: Path) -> bool:
        in_force = self._settings.path and path.resolve() == self._settings.path.resolve()
        return not in_force and not self._settings.excludes(path)

    def _unreadable(self, error: OSError) -> None:
        if not self._settings.excludes(Path(error.filename)):
            raise error
