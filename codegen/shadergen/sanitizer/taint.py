"""Why a tainted value cannot be trusted.

Kernels often load a value that they then discard, so a racing or uninitialized read is no fault in
itself. The value is tainted instead, and is reported if it reaches an output, an address or a
branch.

A value that depends on the order of atomics has a weak taint, which is reported only at an output.
Sound kernels branch on such values, to wait for a flag or to skip an update that would do nothing.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from shadergen.sanitizer.findings import Finding
from shadergen.sanitizer.values import Array

# Makes the finding for the lane in which a taint began.
Explain = Callable[[int], Finding]

# Where two taints meet, the higher stays. So weak ones are numbered below this.
STRONG = 1 << 48


class Strength(Enum):
    """Where a taint is reported. A `FLAG` is weak, and is forgiven once a branch has tested it."""

    STRONG = auto()
    WEAK = auto()
    FLAG = auto()


class Causes:
    """A number for each lane of each instruction that made a tainted value. 0 is no taint."""

    def __init__(self) -> None:
        self._starts = [1]
        self._explanations: list[Explain] = []
        self._flags: set[int] = set()
        self._forgiven: set[int] = set()
        # The taints of private variables that have no value yet, and that nothing has read.
        self.unset: set[int] = set()

    def add(self, explain: Explain, lanes: int = 1, strength: Strength = Strength.STRONG) -> int:
        """The taint for lane 0. The other lanes' taints count up from it."""
        self._explanations.append(explain)
        if strength is Strength.FLAG:
            self._flags.add(len(self._explanations))
        self._starts.append(self._starts[-1] + lanes)
        return self._starts[-2] + STRONG * (strength is Strength.STRONG)

    def tested(self, taint: Array) -> None:
        """Note that weak taints have decided a branch or an address."""
        if self._flags:
            self._forgiven |= self._flags & set(self._numbers(taint).ravel().tolist())

    def unforgiven(self, taint: Array) -> Array:
        if not self._forgiven:
            return taint
        return np.where(np.isin(self._numbers(taint), list(self._forgiven)), 0, taint)

    def _numbers(self, taint: Array) -> Array:
        """Each taint's cause, counted from 1."""
        return np.searchsorted(self._starts, taint % STRONG, "right")

    def finding(self, taint: int) -> Finding:
        index = bisect.bisect_right(self._starts, taint % STRONG) - 1
        return self._explanations[index](taint % STRONG - self._starts[index])
