"""The kinds of atomic write, and which of them leave the same value in any order."""

from __future__ import annotations

from enum import Enum, auto


class AtomicKind(Enum):
    """A `TICKET` is an addition whose result is used. An `EXCHANGE`, with or without a comparison,
    is how kernels build orders of their own, so it is taken to be sound beside any other atomic."""

    LOAD = auto()
    STORE = auto()
    EXCHANGE = auto()
    ADD = auto()
    TICKET = auto()
    MIN = auto()
    MAX = auto()
    BITS = auto()

    def conflicts_with(self, other: AtomicKind) -> bool:
        """Whether the order of two such atomics matters. For two stores, their values decide."""
        pair = {self, other}
        if AtomicKind.EXCHANGE in pair or pair == {AtomicKind.ADD, AtomicKind.TICKET}:
            return False
        return len(pair) > 1 or self is AtomicKind.STORE
