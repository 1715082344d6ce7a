"""Finding the shader files and packs under some paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError
from shadergen.languages import GLSL_STAGES
from shadergen.pack.manifest import MANIFEST
from shadergen.pack.writer import RECORD
from shadergen.spec.discover import absolute

SUFFIXES = tuple(f".{each}" for each in ("wgsl", "glsl", *GLSL_STAGES))

HINTS = (
    f"a shader's name ends in one of {' '.join(SUFFIXES)}",
    "specs and templates are validated by `shadergen build`",
)

_NOT_SOURCE_FOLDERS = ("node_modules",)
# Other tools also write files of these names.
_OURS = {
    MANIFEST: re.compile(rb'\W*"format"\s*:'),
    RECORD: re.compile(rb'\W*"format"\s*:\s*\d+,\s*"shadergen"'),
}


@dataclass
class Found:
    """`roots` are the folders that were named, or that hold a named file."""

    files: list[Path] = field(default_factory=list)
    packs: list[Path] = field(default_factory=list)
    roots: list[Path] = field(default_factory=list)


def discover(paths: Iterable[Path]) -> Found:
    found = Found()
    for path in map(absolute, paths):
        if path.is_dir():
            _walk(path, found)
        elif not path.is_file():
            raise ShadergenError("there is no such file or folder", Location(path))
        elif path.name == MANIFEST:
            found.packs.append(path.parent)
        elif path.suffix.lower() in SUFFIXES:
            found.files.append(path)
        else:
            raise ShadergenError("this is not named as a shader", Location(path), HINTS)
        found.roots.append(path if path.is_dir() else path.parent)
    return Found(*(list(dict.fromkeys(each)) for each in (found.files, found.packs, found.roots)))


def _walk(root: Path, found: Found) -> None:
    def fail(error: OSError) -> None:
        raise error

    for name, children, files in os.walk(root, onerror=fail):
        folder = Path(name)
        children[:] = sorted(c for c in children if c[0] != "." and c not in _NOT_SOURCE_FOLDERS)
        if any(_starts(folder / file, pattern) for file, pattern in _OURS.items() if file in files):
            found.packs.append(folder)
        found.files += [
            folder / file
            for file in sorted(files)
            if file[0] != "." and file.lower().endswith(SUFFIXES) and (folder / file).is_file()
        ]


def _starts(path: Path, pattern: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(pattern.match(file.read(256)))
