"""Memory that invocations share, as bytes with a taint for each cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.values import Array

# The taint of a cell that nothing has written. A read turns it into a cause of its own.
UNWRITTEN = -1


class WatchedMemory:
    """A buffer, the push constants, or one workgroup variable of every workgroup.

    A cell is `grain` bytes: the smallest scalar that a shader has used on this memory. `taints` is
    None while every cell is clean. A tainted value that is stored to an `output` is a finding.
    """

    def __init__(self, data: Array, *, written: bool = True, output: bool = False) -> None:
        self.data = data
        self.output = output
        self.grain = 4
        self._views: dict[np.dtype[Any], Array] = {}
        self.taints = None if written else np.full(self.cells, UNWRITTEN)

    @property
    def cells(self) -> int:
        return -(-len(self.data) // self.grain)

    def refine(self, grain: int) -> None:
        if grain < self.grain:
            times, self.grain = self.grain // grain, grain
            if self.taints is not None:
                self.taints = self.taints.repeat(times)

    def scalars(self, dtype: np.dtype[Any]) -> Array:
        """The memory as an array of one scalar type."""
        if dtype not in self._views:
            whole = len(self.data) - len(self.data) % dtype.itemsize
            self._views[dtype] = self.data[:whole].view(dtype)
        return self._views[dtype]

    def set_taint(self, cells: Array, taint: Array | None) -> None:
        if self.taints is None and taint is not None:
            self.taints = np.zeros(self.cells, np.int64)
        if self.taints is not None:
            self.taints[cells] = 0 if taint is None else taint

    def snapshot(self) -> tuple[Array, Array | None]:
        return self.data.copy(), None if self.taints is None else self.taints.copy()

    def restore(self, snapshot: tuple[Array, Array | None]) -> None:
        self.data[:], self.taints = snapshot
