"""The private names in vendored code, and pools of the items that they name."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import msgspec

from shadergen.export import names

T = TypeVar("T")


class Symbols:
    """Private names, distinct in any letter case from each other and from the spec's own."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.lower() for name in taken}
        self._counters: dict[str, Iterator[int]] = {}

    def new(self, hint: str, numbered: bool) -> str:
        name = stem = names.words(hint)
        while name.lower() in self._taken or (numbered and name == stem):
            name = f"{stem}_{next(self._counters.setdefault(stem, itertools.count(1)))}"
        self._taken.add(name.lower())
        return name


class Pool(Generic[T]):
    """Distinct items by their symbols, in the order of first use."""

    def __init__(self, symbols: Symbols, *, numbered: bool = False) -> None:
        self.items: dict[str, T] = {}
        self._symbols, self._numbered = symbols, numbered
        self._known: dict[bytes, str] = {}

    def add(self, hint: str, item: T) -> str:
        key = msgspec.msgpack.encode(item)
        if key not in self._known:
            self._known[key] = self._symbols.new(hint, self._numbered)
            self.items[self._known[key]] = item
        return self._known[key]
