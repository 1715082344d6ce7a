"""A WESL package: the modules under the folder where `package::` starts."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from shadergen import limits
from shadergen.check.report import CheckReport
from shadergen.check.sources.discover import FoundFiles, files_under
from shadergen.check.sources.kinds import head
from shadergen.diagnostics import Diagnostic, LimitError, Location, ShadergenError
from shadergen.files import read_text
from shadergen.spec.discover import absolute

_TOML = "wesl.toml"
_DEPENDENCY_LISTS = (_TOML, "package.json", "Cargo.toml")
_RESERVED = ("package", "super", "constants")


def package_root(path: Path, found: FoundFiles, report: CheckReport) -> Path:
    """The root that the nearest `wesl.toml` gives, or else the folder that is being checked."""
    toml = next((each / _TOML for each in path.parents if (each / _TOML).is_file()), None)
    if toml:
        report.inputs.add(toml)
        if path.is_relative_to(root := _root_in(toml)):
            return root
    return next(folder for folder in reversed(path.parents) if folder in found.roots)


def _root_in(toml: Path) -> Path:
    try:
        keys = tomllib.loads(read_text(toml, limits.SETTINGS_BYTES))
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        where = Location(toml, int(line[1]) if line else 0)
        raise ShadergenError(f"invalid TOML: {str(error).partition(' (at')[0]}", where) from None
    section = keys.get("package")
    # `shaders` is the default of WESL's own tools.
    name = (section if isinstance(section, dict) else {}).get("root", keys.get("root", "shaders"))
    if not isinstance(name, str) or not name.isprintable():
        raise ShadergenError("`root` must be the path of a folder", Location(toml))
    root = absolute(toml.parent / name)
    if not root.resolve().is_relative_to(toml.parent.resolve()):
        raise ShadergenError("`root` lies outside the folder of this file", Location(toml))
    return root


class WeslPackage:
    """The `texts` and `paths` of the modules under a root, by their names in WESL.

    A module that cannot be read is an error only for the files that import it.
    """

    def __init__(self, root: Path, checked: Sequence[Path], report: CheckReport) -> None:
        self.root = root
        self.texts: dict[str, str] = {}
        self.paths: dict[str, Path] = {}
        self.unreadable: dict[str, Diagnostic] = {}
        self._modules: dict[Path, str] = {}
        real, size = root.resolve(), 0
        files = [each for each in files_under(root) if each.suffix.lower() in (".wesl", ".wgsl")]
        files = [each for each in files if each.is_file() and each.resolve().is_relative_to(real)]
        # Of a.wesl and a.wgsl, an import means the first.
        for path in sorted({*files, *checked}, key=lambda each: (each.suffix.lower(), each)):
            report.inputs.add(path)
            module = "::".join(["package", *path.relative_to(root).with_suffix("").parts])
            module = "package" if module == "package::package" else module
            module += path.suffix if module in self.paths else ""
            self.paths[module], self._modules[path] = path, module
            try:
                self.texts[module] = read_text(path)
            except ShadergenError as error:
                self.unreadable[module] = error.diagnostics[0]
            size += len(self.texts.get(module, ""))
            if size > limits.WESL_BYTES:
                message = f"this WESL package is over the limit of {limits.WESL_BYTES >> 20} MiB"
                raise LimitError(message, Location(root))

    def module_of(self, path: Path) -> str:
        return self._modules[path]

    def depends_on(self, name: str) -> bool:
        """Whether the project lists a package of this name, which tells it from a misspelling."""
        if name in _RESERVED or not name.isidentifier():
            return False
        # npm's @scope/some-name is scope__some_name in WESL.
        spelling = re.escape(name).replace("__", "/").replace("_", "[-_]")
        listed = re.compile(rf"""["'@\s]{spelling}["']?\s*[:=]""".encode())
        folders = (self.root, *self.root.parents)
        lists = (folder / file for folder in folders for file in _DEPENDENCY_LISTS)
        return any(listed.search(head(path, limits.SETTINGS_BYTES)) for path in lists)
