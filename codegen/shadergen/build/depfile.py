"""A dependency file, in the syntax that Make and Ninja share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError, shown
from shadergen.files import naming

# One of the two tools has no way to quote each of these, and Make would run what follows a `;`.
_UNQUOTABLE = re.compile(r"""[\x00-\x1f;=|\\*?<>^`'"&]|\)$""")
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")


def write_depfile(path: Path, target: Path, inputs: Iterable[Path], absent: Iterable[Path]) -> None:
    """Write the Make rule that says what a target depends on.

    `inputs` are files and folders. `absent` are the files that would count if they appeared.

    A folder's time changes when a file appears in it, so the rule names that file's folder. It
    never names the working folder, which the user's own build keeps changing. Each input also
    gets an empty rule, so that removing one does not stop Make.
    """
    here, found, in_working_folder = Path.cwd(), set(inputs), set()
    for file in absent:
        missing = next(each for each in (file, *file.parents) if each.parent.is_dir())
        if missing.parent == here:
            in_working_folder.add(missing.name)
        elif not (here.is_relative_to(missing.parent) or path.absolute().parent == missing.parent):
            found.add(missing.parent)
    names = sorted(map(_escaped, found))
    # The tools know a target by its spelling, so it stays as it was given.
    head = _quoted(target.as_posix(), target)
    # In a target, Make takes `%` for a pattern. Ninja does not, and knows no escape for it.
    for_make = _is_for_make(here)
    percent = "\\%" if for_make else "%"
    head = head.replace("%", percent)
    text = f"{head}:" + "".join(f" \\\n  {name}" for name in names) + "\n\n"
    text += "".join(f"{name.replace('%', percent)}:\n" for name in names)
    plain = sorted(name for name in in_working_folder if re.fullmatch(r"[\w.-]+", name))
    if plain and for_make:
        text += f"{head}: $(wildcard {' '.join(plain)})\n"
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        old = path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
        if old and not re.match(r".*manifest\.json:( \\)?\n", old):
            message = "this is not a depfile of shadergen's; move it away"
            raise ShadergenError(message, Location(path))
        if old != text:
            path.write_text(text, "utf-8", "surrogateescape")


def _is_for_make(folder: Path) -> bool:
    """Whether the depfile will be read by Make.

    Only Make can depend on a file that may not exist. Ninja and CMake would misread that.
    """
    others = [*folder.glob("*.ninja"), *folder.glob("CMake*.txt")]
    return any((folder / name).is_file() for name in _MAKEFILES) and not others


def _escaped(path: Path) -> str:
    # Make takes `name(member)` for a member of an archive.
    name = shown(path)
    return _quoted(f"{name}/." if name.endswith(")") and path.is_dir() else name, path)


def _quoted(name: str, path: Path) -> str:
    if found := _UNQUOTABLE.search(name):
        message = f"a depfile cannot name a path that holds {found[0]!r}"
        raise ShadergenError(message, Location(path))
    return re.sub(r"([ #]|:(?!/))", r"\\\1", name).replace("$", "$$")
