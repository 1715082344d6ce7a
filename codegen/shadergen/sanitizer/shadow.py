"""Shadow memory: who last wrote each cell of a buffer, and who has read it since.

`cells` is always a table with a column for each running lane, and `stamps` has each lane's stamp.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from shadergen.sanitizer.ordering import Ordering
from shadergen.sanitizer.values import Array, largest


class _Read(NamedTuple):
    time: int
    cells: Array
    lanes: Array
    atomic: bool


class Shadow:
    """The accesses to one memory that a later access might race with."""

    def __init__(self, cells: int, lanes: int, ordering: Ordering) -> None:
        self._lanes = lanes
        self._ordering = ordering
        self._written = np.zeros(cells, np.int64)
        self._was_read = np.zeros(cells, bool)
        self._reads: list[_Read] = []
        # Any number of lanes may write a cell atomically. The latest, the lowest and the highest of
        # them stand for the rest, since workgroups and subgroups are runs of lanes.
        self._atomic: Array | None = None
        self._settled = 0

    def settle(self, now: int) -> None:
        """Forget the accesses so far, which a barrier has put before all that can follow."""
        self._settled = (now + 1) * self._lanes - 1
        if self._reads:
            self._reads.clear()
            self._was_read[:] = False

    def earlier_writes(self, cells: Array, lanes: Array, atomic: bool) -> Array | None:
        """For each cell, the stamp of a write that races with this access, or 0. None for none."""
        found = None
        plain = [self._written]
        for table in plain if atomic or self._atomic is None else [*plain, *self._atomic]:
            stamps = table[cells]
            if largest(stamps) > self._settled:
                racing = stamps * self._ordering.unordered(stamps, lanes)
                if racing.any():
                    found = racing if found is None else np.maximum(found, racing)
        return found

    @property
    def remembered_reads(self) -> int:
        return len(self._reads)

    def read(self, time: int, cells: Array, lanes: Array, atomic: bool) -> None:
        self._was_read[cells] = True
        self._reads.append(_Read(time, cells.astype(np.int32), lanes, atomic))

    def write(self, cells: Array, stamps: Array) -> Array | None:
        """Record a plain write. Where lanes collide in it, returns each loser's rival, else 0."""
        self._written[cells] = stamps
        winners = self._written[cells]
        lost = winners != stamps
        return winners * lost if lost.any() else None

    def write_atomically(self, cells: Array, stamps: Array) -> None:
        if self._atomic is None:
            self._atomic = np.zeros((3, len(self._written)), np.int64)
        latest, lowest, highest = self._atomic
        latest[cells] = stamps
        cells, stamps = cells.T.ravel(), stamps.repeat(len(cells))
        lanes = stamps % self._lanes
        # Of several values for one index, NumPy keeps the last.
        kept = lowest[cells]
        lower = (kept <= self._settled) | (lanes <= kept % self._lanes)
        lowest[cells[lower][::-1]] = stamps[lower][::-1]
        kept = highest[cells]
        higher = (kept <= self._settled) | (lanes >= kept % self._lanes)
        highest[cells[higher]] = stamps[higher]

    def was_read(self, cells: Array) -> bool:
        return bool(self._was_read[cells].any())

    def earlier_reads(self, cells: Array, stamps: Array, atomic: bool) -> dict[int, Array]:
        """The reads that race with the write just recorded, by their times.

        Each has a table like its `cells`, with the stamp of the write or 0.
        """
        writers = self._atomic[0] if atomic and self._atomic is not None else self._written
        racing, kept = {}, []
        for read in self._reads:
            found = writers[read.cells]
            hit = found >= stamps[0]
            # A later write that races with an overwritten read races with this write too.
            if atomic or not hit.all():
                kept.append(read)
            if not (atomic and read.atomic) and hit.any():
                readers = read.lanes + read.time * self._lanes
                hit &= self._ordering.unordered(readers, found % self._lanes)
                if hit.any():
                    racing[read.time] = found * hit
        self._reads = kept
        if not atomic:
            self._was_read[cells] = False
        return racing
