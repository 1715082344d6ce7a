"""A dependency file, in the syntax that Make and Ninja share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError, shown


def write_depfile(path: Path, target: Path, inputs: Iterable[Path]) -> None:
    """Each input also gets an empty rule, so that removing one does not stop Make."""
    names = sorted({_escaped(each) for each in inputs})
    rule = f"{_escaped(target)}:" + "".join(f" \\\n  {name}" for name in names)
    text = f"{rule}\n\n" + "".join(f"{name}:\n" for name in names)
    old = path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
    if old and not re.match(r".*manifest\.json:( \\)?\n", old):
        raise ShadergenError("this is not a depfile of shadergen's; move it away", Location(path))
    if old != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "surrogateescape")


def _escaped(path: Path) -> str:
    name = shown(path)
    if "\n" in name:
        raise ShadergenError("a depfile cannot name a path with a line break", Location(path))
    return re.sub(r"([ #])", r"\\\1", name).replace("$", "$$")
