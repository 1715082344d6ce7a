"""Globs, as the settings use them."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text

_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_WILDCARD = re.compile(r"[*?\[]")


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
        if pattern.startswith("!"):
            message = "a glob cannot be negated; list the files that it should match"
            raise ShadergenError(message, pattern.where)
        pieces = _BRACES.split(unicodedata.normalize("NFC", pattern))
        choices = [
            re.split(", *", each) if index % 2 else [each] for index, each in enumerate(pieces)
        ]
        check_count(math.prod(map(len, choices)), pattern)
        self.pattern = pattern
        self.alternatives = [
            [name for name in "".join(choice).split("/") if name not in ("", ".")]
            for choice in itertools.product(*choices)
        ]

    def matches(self, names: Sequence[str]) -> bool:
        """Whether it matches a path. `names` are the parts of the path, in NFC."""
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


class GlobIndex:
    """Many globs, of which a path is tried against only those that could match it.

    Most globs spell out some name of a file or folder in full, and match only paths that have it.
    """

    def __init__(self, globs: Sequence[Glob]) -> None:
        self._globs = globs
        spelt_out = [
            (position, [name for name in names if not _WILDCARD.search(name)])
            for position, glob in enumerate(globs)
            for names in glob.alternatives
        ]
        uses = Counter(name for _, names in spelt_out for name in names)
        # Each glob is filed under its rarest such name, or under "" if it has none.
        self._by_name: dict[str, set[int]] = defaultdict(set)
        for position, names in spelt_out:
            self._by_name[min(names, key=uses.__getitem__, default="")].add(position)

    def matching(self, names: Sequence[str]) -> list[int]:
        """The positions of the globs that match a path, in order. None matches an empty path."""
        keys = ("", *names) if names else ()
        candidates = {position for key in keys for position in self._by_name.get(key, ())}
        return [each for each in sorted(candidates) if self._globs[each].matches(names)]


def check_count(count: int, pattern: Text) -> None:
    """Refuse a count of globs that is past the limit, at the pattern that brought it there."""
    if count > limits.GLOBS:
        message = f"with braces expanded, the globs are past the limit of {limits.GLOBS:,}"
        raise LimitError(message, pattern.where)


def _matches(pattern: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a pattern matches the start of a path.

    It tracks how many names the pattern may have used so far, so that `**` never backtracks.
    """
    used = [0]
    for part in pattern:
        if part == "**":
            used = list(range(used[0], len(names) + 1))
        else:
            used = [n + 1 for n in used if n < len(names) and fnmatchcase(names[n], part)]
        if not used:
            return False
    return True
