"""Shadow memory: who last wrote each cell of a buffer, and who has read it since.

`cells` is always a table with a column for each running lane, and `stamps` has each lane's stamp.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from shadergen.sanitizer.atomic_kinds import AtomicKind
from shadergen.sanitizer.ordering import Ordering
from shadergen.sanitizer.values import Array, largest


class _Read(NamedTuple):
    time: int
    cells: Array
    lanes: Array
    atomic: bool


class Shadow:
    """The accesses to one memory that a later access might race with.

    Unless the memory is `coherent`, a write never becomes visible to another workgroup.
    """

    def __init__(self, cells: int, lanes: int, ordering: Ordering, coherent: bool = True) -> None:
        self._lanes = lanes
        self._ordering = ordering
        self.coherent = coherent
        self._written = np.zeros(cells, np.int64)
        self._was_read = np.zeros(cells, bool)
        self._reads: list[_Read] = []
        # Any number of lanes may write a cell atomically. The latest, the lowest and the highest of
        # them stand for the rest, since workgroups and subgroups are runs of lanes.
        self._atomic: dict[AtomicKind, Array] = {}
        self._settled = 0

    def settle(self, now: int) -> None:
        """Forget the accesses so far, which a barrier has put before all that can follow."""
        self._settled = (now + 1) * self._lanes - 1
        if self._reads:
            self._reads.clear()
            self._was_read[:] = False

    def earlier_writes(
        self, cells: Array, lanes: Array, atomic: bool, *, visible: bool = False
    ) -> Array | None:
        """For each cell, the stamp of a write that races with this access, or 0. None for none.

        A read needs the writes to be `visible` to it, and not only to come before it.
        """
        atomics = () if atomic else (table for own in self._atomic.values() for table in own)
        return self._racing([self._written, *atomics], cells, lanes, visible)

    def earlier_atomics(self, cells: Array, lanes: Array, kind: AtomicKind) -> Array | None:
        """The same for the atomic writes whose order with this atomic matters."""
        found = None
        for other, tables in self._atomic.items():
            racing = (
                self._racing(tables, cells, lanes, False) if kind.conflicts_with(other) else None
            )
            if racing is not None and other is AtomicKind.TICKET:
                # Whoever drew the last ticket knows that all the others have been drawn.
                racing = racing * self._ordering.unordered(tables[0][cells], lanes)
            if racing is not None and racing.any():
                found = racing if found is None else np.maximum(found, racing)
        return found

    def _racing(
        self, tables: Iterable[Array], cells: Array, lanes: Array, visible: bool
    ) -> Array | None:
        found = None
        for table in tables:
            stamps = table[cells]
            if largest(stamps) > self._settled:
                if visible:
                    racing = stamps * self._ordering.unseen(stamps, lanes, self.coherent)
                    racing *= stamps > self._settled
                else:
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

    def write_atomically(self, cells: Array, stamps: Array, kind: AtomicKind) -> None:
        if kind not in self._atomic:
            self._atomic[kind] = np.zeros((3, len(self._written)), np.int64)
        latest, lowest, highest = self._atomic[kind]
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

    def earlier_reads(
        self, cells: Array, stamps: Array, kind: AtomicKind | None
    ) -> Iterator[tuple[int, bool, Array]]:
        """The reads that race with the write just recorded, which is atomic if it has a `kind`.

        Each has its time, whether both are atomic, and a table like its `cells` with the stamp of
        the write or 0.
        """
        writers = self._atomic[kind][0] if kind else self._written
        kept = []
        for read in self._reads:
            found = writers[read.cells]
            hit = found >= stamps[0]
            # A later write that races with an overwritten read races with this write too.
            if kind or not hit.all():
                kept.append(read)
            if not (kind is AtomicKind.EXCHANGE and read.atomic) and hit.any():
                readers = read.lanes + read.time * self._lanes
                hit &= self._ordering.unordered(readers, found % self._lanes)
                if hit.any():
                    yield read.time, bool(kind and read.atomic), found * hit
        self._reads = kept
        if not kind:
            self._was_read[cells] = False
