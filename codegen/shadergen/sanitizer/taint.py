"""Why a tainted value cannot be trusted.

Kernels often load a value that they then discard, so a racing or uninitialized read is no fault in
itself. The value is tainted instead, and is reported if it reaches an output, an address or a
branch.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable

from shadergen.sanitizer.findings import Finding

# Makes the finding for the lane in which a taint began.
Explain = Callable[[int], Finding]


class Causes:
    """A number for each lane of each instruction that made a tainted value. 0 is no taint."""

    def __init__(self) -> None:
        self._starts = [1]
        self._explanations: list[Explain] = []
        # The taints of private variables that have no value yet, and that nothing has read.
        self.unset: set[int] = set()

    def add(self, explain: Explain, lanes: int = 1) -> int:
        """The taint for lane 0. The other lanes' taints count up from it."""
        self._explanations.append(explain)
        self._starts.append(self._starts[-1] + lanes)
        return self._starts[-2]

    def finding(self, taint: int) -> Finding:
        index = bisect.bisect_right(self._starts, taint) - 1
        return self._explanations[index](taint - self._starts[index])
