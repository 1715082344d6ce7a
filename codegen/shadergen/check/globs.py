"""Globs, as the settings use them."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Glob:
    """A pattern of paths, with `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any number of folders.

    A pattern that matches a folder matches everything under it.
    """

    def __init__(self, pattern: Text) -> None:
        if len(pattern) > limits.GLOB_LENGTH:
            message = f"this glob is over the limit of {limits.GLOB_LENGTH:,} characters"
            raise LimitError(message, pattern.where)
        if "\\" in pattern:
            raise ShadergenError("write `/` between folders, on every system", pattern.where)
        pieces = _BRACES.split(unicodedata.normalize("NFC", pattern))
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        check_count(math.prod(map(len, choices)), pattern)
        self.pattern = pattern
        self.alternatives = [
            [name for name in "".join(choice).split("/") if name not in ("", ".")]
            for choice in itertools.product(*choices)
        ]

    def matches(self, names: Sequence[str]) -> bool:
        """Whether a glob matches a path. `names` are the parts of a path, in NFC."""
        return any(_matches(each, names) for each in self.alternatives)

    def matches_by_name(self, names: Sequence[str]) -> bool:
        """Whether it picks this file out by its own name, rather than by its folder."""
        return any(
            each
            and each[-1].strip("*")
            and fnmatchcase(names[-1], each[-1])
            and _matches(each, names)
            for each in self.alternatives
        )


def check_count(count: int, pattern: Text) -> None:
    if count > limits.GLOBS:
        message = f"with braces expanded, the globs are past the limit of {limits.GLOBS:,}"
        raise LimitError(message, pattern.where)


def _matches(pattern: Sequence[str], names: Sequence[str]) -> bool:
    """Tracks how many names the pattern may have used so far, so that `**` never backtracks."""
    used = [0]
    for part in pattern:
        if part == "**":
            used = list(range(used[0], len(names) + 1))
        else:
            used = [n + 1 for n in used if n < len(names) and fnmatchcase(names[n], part)]
        if not used:
            return False
    return True
