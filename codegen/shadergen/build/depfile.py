"""A dependency file, in the syntax that Make and Ninja share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError, shown

# One of the two tools has no way to quote each of these, and Make would run what follows a `;`.
_UNQUOTABLE = re.compile(r"[\x00-\x1f;=|\\*?<>^`]")


def write_depfile(path: Path, target: Path, inputs: Iterable[Path]) -> None:
    """Each input also gets an empty rule, so that removing one does not stop Make.

    A folder stands for the specs that may appear in it, or in the folders under it.
    """
    files = set(inputs)
    for folder in [each for each in files if each.is_dir()]:
        files |= {each.parent for each in files if each.parent.is_relative_to(folder)}
    names = sorted(map(_escaped, files))
    rule = f"{_escaped(target)}:" + "".join(f" \\\n  {name}" for name in names)
    text = f"{rule}\n\n" + "".join(f"{name}:\n" for name in names)
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
    if old and not re.match(r".*manifest\.json:( \\)?\n", old):
        raise ShadergenError("this is not a depfile of shadergen's; move it away", Location(path))
    if old != text:
        path.write_text(text, "utf-8", "surrogateescape")


def _escaped(path: Path) -> str:
    name = shown(path)
    if found := _UNQUOTABLE.search(name):
        message = f"a depfile cannot name a path that holds {found[0]!r}"
        raise ShadergenError(message, Location(path))
    return re.sub(r"([ #]|:(?!/))", r"\\\1", name).replace("$", "$$")
