"""A rule of the settings, and what the rules that match a file add up to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from shadergen.check.settings.globs import Glob
from shadergen.diagnostics import Text
from shadergen.validate.profiles import Profile

_JOINED = ("include", "prelude", "allow")


@dataclass(frozen=True)
class FileOptions:
    """How a file is checked, as far as one rule, several rules or the flags say. None is unsaid."""

    include: tuple[Path, ...] = ()
    prelude: tuple[Path | Text, ...] = ()
    allow: tuple[str, ...] = ()
    defines: tuple[Mapping[str, str], ...] | None = None
    replace: Mapping[str, str] | None = None
    preprocessor: str | None = None
    stage: str | None = None
    target_env: str | None = None
    profile: Profile | None = None

    def under(self, flags: FileOptions) -> FileOptions:
        """These options under the command's flags.

        `-I` is searched first, and `-D` goes into every set of macros.
        """
        given = (flags.defines or ({},))[0]
        sets = tuple({**each, **given} for each in self.defines or ({},))
        return merged([FileOptions(include=flags.include), self, flags, FileOptions(defines=sets)])


def merged(options: Sequence[FileOptions]) -> FileOptions:
    """The options of a file that several sources apply to, combined in the order given.

    `include`, `prelude` and `allow` join. For other keys, the last that is set wins.
    """
    keys: dict[str, Any] = {}
    for name in (each.name for each in fields(FileOptions)):
        said = [value for each in options if (value := getattr(each, name)) is not None]
        if name in _JOINED:
            keys[name] = tuple(dict.fromkeys(item for items in said for item in items))
        elif said:
            keys[name] = said[-1]
    return FileOptions(**keys)


@dataclass(frozen=True)
class Rule:
    """A rule of the settings: the files that it matches, and their options."""

    globs: tuple[Glob, ...]
    options: FileOptions
