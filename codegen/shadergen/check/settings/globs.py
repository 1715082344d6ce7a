"""Globs, as the settings use them."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import bracex
from wcmatch import glob

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX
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
        self.pattern = pattern
        text = re.sub(r", +(?=[^{}]*\})", ",", unicodedata.normalize("NFC", pattern))
        try:
            expanded = bracex.expand(text, limit=limits.GLOBS)
        except (bracex.ExpansionLimitException, RecursionError):
            raise too_many(pattern) from None
        self.alternatives = [_names_of(each) for each in expanded]

    def matches(self, names: Sequence[str]) -> bool:
        """Whether it matches a path. `names` are the parts of the path, in NFC."""
        return any(self._matches(each, names) for each in self.alternatives)

    def matches_by_name(self, names: Sequence[str]) -> bool:
        """Whether it picks this file out by its own name, rather than by its folder."""
        return any(
            each
            and each[-1].strip("*")
            and self._matches(each[-1:], names[-1:])
            and self._matches(each, names)
            for each in self.alternatives
        )

    def _matches(self, alternative: tuple[str, ...], names: Sequence[str]) -> bool:
        return _compiled(alternative).match("/".join(names))


def _names_of(pattern: str) -> tuple[str, ...]:
    """The parts of a pattern. A folder matches all under it, so a last `**` says nothing more."""
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    while names[-1:] == ["**"]:
        names.pop()
    return tuple(names)


@functools.lru_cache(maxsize=limits.GLOBS)
def _compiled(names: tuple[str, ...]) -> glob.WcMatcher[str]:
    """The matcher of a path and of all that lies under it."""
    pattern = "/".join(names) or "**"
    return glob.compile([pattern, f"{pattern}/**"], flags=_FLAGS)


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


def too_many(pattern: Text) -> LimitError:
    """The error for the pattern that brought the count of globs past its limit."""
    message = f"with braces expanded, the globs are past the limit of {limits.GLOBS:,}"
    return LimitError(message, pattern.where)
