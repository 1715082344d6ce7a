"""Where WESL packages lie, by their `wesl.toml`, or else by Cargo's and npm's manifests."""

from __future__ import annotations

import functools
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shadergen import limits
from shadergen.check.report import CheckReport
from shadergen.check.settings.globs import Glob
from shadergen.check.sources.discover import FoundFiles
from shadergen.diagnostics import Location, ShadergenError, Text
from shadergen.files import read_text
from shadergen.spec.discover import absolute

_TOML, _CARGO, _NPM = "wesl.toml", "Cargo.toml", "package.json"
_SOURCE_FOLDERS = ("shaders", "src", "assets")
_DEPENDENCY_KEYS = ("dependencies", "dev-dependencies", "devDependencies", "peerDependencies")


@dataclass(frozen=True)
class PackageLayout:
    """A package. `package::` starts at `root`, and `root_file` is the module `package` itself.

    `folder` holds its manifests, and is where the globs of `exclude` start.
    """

    root: Path
    folder: Path
    root_file: Path | None = None
    exclude: tuple[Glob, ...] = field(default=(), compare=False)

    def holds(self, path: Path) -> bool:
        return path == self.root_file or path.is_relative_to(self.root)

    def excludes(self, path: Path) -> bool:
        names = [unicodedata.normalize("NFC", part) for part in path.relative_to(self.folder).parts]
        return any(glob.matches(names) for glob in self.exclude)


class Packages:
    """The packages of a check, and those that they depend on."""

    def __init__(self, found: FoundFiles, report: CheckReport) -> None:
        self._found, self._report = found, report
        self._keys = functools.cache(self._read)
        self._declared = functools.cache(self._from_toml)
        self._nearest = functools.cache(self._find_nearest)
        self._by_name: dict[str, PackageLayout] = {}

    def excludes(self, path: Path) -> bool:
        """Whether the nearest `wesl.toml` leaves a file out."""
        folder = self._nearest(path.parent, (_TOML,))
        return bool(folder and self._declared(folder).excludes(path))

    def of(self, path: Path) -> PackageLayout:
        """The package of a file: by its `wesl.toml`, its crate, or else the checked folder."""
        checked = next(each for each in reversed(path.parents) if each in self._found.roots)
        declaring, folder = (
            self._nearest(path.parent, each) for each in ((_TOML,), (_CARGO, _NPM))
        )
        if declaring and self._declared(declaring).holds(path):
            layout = self._declared(declaring)
        elif (
            folder
            and checked in folder.parents
            and path.relative_to(folder).parts[0] in _SOURCE_FOLDERS
        ):
            layout = PackageLayout(folder / path.relative_to(folder).parts[0], folder)
        else:
            layout = PackageLayout(checked, checked)
        for name in self._own_names(layout.folder):
            self._by_name.setdefault(name, layout)
        return layout

    def dependency(self, of: PackageLayout, name: str) -> PackageLayout | None:
        """The package that another imports under a name, if it is here and may be read."""
        for folder, key, entry in self._listings(of, name):
            published = str(entry.get("package", key))
            if published != key and _spelt(published) in self._by_name:
                return self._by_name[_spelt(published)]
            places = [folder / entry["path"]] if isinstance(entry.get("path"), str) else []
            places += [each / "node_modules" / published for each in (folder, *folder.parents)]
            for place in (absolute(each) for each in places if str(each).isprintable()):
                if place.is_dir() and self._may_read(place) and (layout := self._at(place)):
                    return layout
        return self._by_name.get(name)

    def is_listed(self, of: PackageLayout, name: str) -> bool:
        """Whether the project lists a package of this name, which tells it from a misspelling."""
        return any(self._listings(of, name))

    def _may_read(self, folder: Path) -> bool:
        return self._found.may_read(folder) or folder.resolve().is_relative_to(Path.cwd())

    def _at(self, folder: Path) -> PackageLayout | None:
        if (folder / _TOML).is_file():
            return self._declared(folder)
        roots = (folder / name for name in _SOURCE_FOLDERS)
        found = (each for each in roots if self._may_read(each) and any(each.rglob("*.w[eg]sl")))
        return next((PackageLayout(root, folder) for root in found), None)

    def _listings(self, of: PackageLayout, name: str) -> Iterator[tuple[Path, str, dict[str, Any]]]:
        """Each entry for a dependency in the manifests above a package, with its folder and key."""
        for folder in (of.root, *of.root.parents):
            for keys in (self._keys(folder / file) for file in (_TOML, _CARGO, _NPM)):
                tables = [
                    _table(each, key)
                    for each in (keys, _table(keys, "workspace"))
                    for key in _DEPENDENCY_KEYS
                ]
                for key, entry in (pair for table in tables for pair in table.items()):
                    if _spelt(key) == name:
                        linked = re.fullmatch(r"(?:file|link):(.*)", str(entry))
                        yield (
                            folder,
                            key,
                            {"path": linked[1]}
                            if linked
                            else entry
                            if isinstance(entry, dict)
                            else {},
                        )

    def _own_names(self, folder: Path) -> list[str]:
        manifests = [_table(self._keys(folder / _CARGO), "package"), self._keys(folder / _NPM)]
        return [_spelt(str(each["name"])) for each in manifests if "name" in each]

    def _find_nearest(self, folder: Path, names: tuple[str, ...]) -> Path | None:
        if any((folder / name).is_file() for name in names):
            return folder
        return None if folder == folder.parent else self._nearest(folder.parent, names)

    def _read(self, path: Path) -> dict[str, Any]:
        """A manifest's keys. Only a `wesl.toml` that cannot be read is an error."""
        if not path.is_file():
            return {}
        self._report.inputs.add(path)
        try:
            keys = (json if path.name == _NPM else tomllib).loads(
                read_text(path, limits.SETTINGS_BYTES)
            )
        except (ValueError, RecursionError, ShadergenError) as error:
            if path.name != _TOML:
                return {}
            if isinstance(error, ShadergenError):
                raise
            line = re.search(r"at line (\d+)", str(error))
            where = Location(path, int(line[1]) if line else 0)
            raise ShadergenError(
                f"invalid TOML: {str(error).partition(' (at')[0]}", where
            ) from None
        return keys if isinstance(keys, dict) else {}

    def _from_toml(self, folder: Path) -> PackageLayout:
        where = Location(folder / _TOML)
        keys = self._keys(where.path) | _table(self._keys(where.path), "package")
        # `shaders` is the default of WESL's own tools.
        name, patterns = keys.get("root", "shaders"), keys.get("exclude", [])
        if not isinstance(name, str) or not name.isprintable():
            raise ShadergenError("`root` must be the path of a folder or a file", where)
        if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
            raise ShadergenError("`exclude` must be a list of globs", where)
        root, exclude = absolute(folder / name), tuple(Glob(Text(each, where)) for each in patterns)
        if not (root.is_relative_to(folder) and root.resolve().is_relative_to(folder.resolve())):
            raise ShadergenError("`root` lies outside the folder of this file", where)
        if not root.is_file():
            return PackageLayout(root, folder, None, exclude)
        # A root file's modules are in the folder of its name or, if there is none, beside it.
        own = root.with_suffix("")
        return PackageLayout(
            own if own.is_dir() and not own.is_symlink() else root.parent, folder, root, exclude
        )


def _table(keys: dict[str, Any], name: str) -> dict[str, Any]:
    found = keys.get(name)
    return found if isinstance(found, dict) else {}


def _spelt(name: str) -> str:
    """A package's name in WESL, where npm's `@scope/some-name` is `scope__some_name`."""
    return name.lstrip("@").replace("/", "__").replace("-", "_")
