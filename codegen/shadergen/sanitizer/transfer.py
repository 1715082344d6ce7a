"""One access to shared memory by the running lanes, checked for races and for unwritten cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.sanitizer.atomic_kinds import AtomicKind
from shadergen.sanitizer.findings import Event, Finding, Frame
from shadergen.sanitizer.lanes import at_lane
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.memory import UNWRITTEN, WatchedMemory
from shadergen.sanitizer.shadow import Shadow
from shadergen.sanitizer.taint import Strength
from shadergen.sanitizer.values import Array, Value, derived

# What an access costs beyond an ordinary instruction, in the units of `Machine.work`.
_WORK, _WORK_A_CELL, _WORK_A_REMEMBERED_READ = 40, 0.02, 8
_STORES, _UPDATES = "atomically stores to", "atomically updates"


class Transfer:
    """A load or a store of one scalar or vector by each running lane.

    `offsets` are in bytes, and shaped like the value, but with only the running lanes' columns.

    `name` spells what a lane touches. The memory has no `shadow` where nothing can write it.
    """

    def __init__(
        self,
        machine: Machine,
        memory: WatchedMemory,
        shadow: Shadow | None,
        offsets: Array,
        dtype: np.dtype[Any],
        name: Callable[[int], str],
        frame: Frame,
    ) -> None:
        self.machine, self.memory, self.shadow, self.name = machine, memory, shadow, name
        self.lanes, self.frame = machine.lanes, frame
        if shadow and offsets.shape[-1] != len(self.lanes.indices):
            offsets = offsets.repeat(len(self.lanes.indices), -1)
        self.offsets, self.dtype = offsets, dtype
        # A boolean takes a word.
        self.scalars = memory.scalars(np.dtype("u4") if dtype.kind == "b" else dtype)
        self.elements = offsets // self.scalars.itemsize
        machine.work += _WORK + _WORK_A_CELL * offsets.size

    def cells(self, offsets: Array | None = None) -> Array:
        """A table of the cells that the access covers, with a column for each running lane."""
        first = (self.offsets if offsets is None else offsets) // self.memory.grain
        first = first.reshape(-1, first.shape[-1])
        each = self.scalars.itemsize // self.memory.grain
        return first if each == 1 else np.concatenate([first + cell for cell in range(each)])

    def read(self, *, atomic: bool = False) -> Value:
        data = self.lanes.spread(self.scalars[self.elements].astype(self.dtype, copy=False))
        if self.shadow is None and self.memory.taints is None:
            return Value(data)
        cells = self.cells()
        taints = [self.stored_taint(cells), self._race_taint(cells, atomic)]
        if atomic and self.shadow:
            machine = self.machine
            earlier = self.shadow.earlier_atomics(cells, self.lanes.indices, AtomicKind.LOAD)
            for rivals in (earlier, machine.earlier.loads.get(machine.now)):
                taints.append(self.order_taint(rivals, machine.now))
        return derived(data, *taints)

    def write(self, value: Value, widened: Array | None = None) -> None:
        """Store a value.

        `widened` has the offsets that count as written, where they are more than are changed.
        """
        cells = self.cells()
        self.check_write(cells if widened is None else self.cells(widened), widened is not None)
        self.scalars[self.elements] = self.lanes.pick(value.data)
        self.leave_taint(cells, value.taint)

    def leave_taint(self, cells: Array, taint: Array | None) -> None:
        taint = taint if taint is None else self.machine.causes.unforgiven(taint)
        if taint is None or not (picked := self.lanes.pick(taint)).any():
            self.memory.set_taint(cells, None)
        elif self.memory.output:
            lane = self.lanes.first(picked)
            use = f"stores the result to {self.name(lane)}"
            raise self.machine.tainted(taint, lane, use, self.frame)
        else:
            picked = np.broadcast_to(picked, self.offsets.shape).reshape(-1, cells.shape[1])
            self.memory.set_taint(cells, np.tile(picked, (len(cells) // len(picked), 1)))

    def check_write(self, cells: Array, widened: bool = False) -> None:
        assert self.shadow is not None
        verb = "writes the whole vector that holds" if widened else "writes"
        stamps = self.machine.stamp(verb, self.frame)
        self._refuse(self.shadow.earlier_writes(cells, self.lanes.indices, False))
        self._refuse(self.shadow.write(cells, stamps))
        self._note_earlier_reads(cells, stamps, None)

    def check_atomic(self, cells: Array, kind: AtomicKind) -> Array | None:
        """Record an atomic write. Returns the stamps of the atomics whose order with it matters."""
        shadow, lanes = self.shadow, self.lanes.indices
        assert shadow is not None
        stamps = self.machine.stamp(_STORES if kind is AtomicKind.STORE else _UPDATES, self.frame)
        self._refuse(shadow.earlier_writes(cells, lanes, True))
        rivals = shadow.earlier_atomics(cells, lanes, kind)
        shadow.write_atomically(cells, stamps, kind)
        self._note_earlier_reads(cells, stamps, kind)
        return rivals

    def rivals_of_store(self, rivals: Array | None, stored: Array, before: Array) -> Array | None:
        """An atomic store's rivals, less the stores of the same value, and with the lanes of this
        store that have another."""
        grid, now = self.machine.grid, self.machine.now
        if rivals is not None:
            rivals = rivals * ~(self._are_stores(rivals) & (stored == before))
        winners = np.zeros(len(self.scalars), np.int64)
        winners[self.elements] = self.lanes.indices + now * grid.count
        lost: Array = (winners[self.elements] * (self.scalars[self.elements] != stored))[None]
        return lost if rivals is None else np.maximum(rivals.max(0), lost)

    def order_taint(self, rivals: Array | None, time: int) -> Array | None:
        """The weak taint of an atomic whose outcome depends on its order with these others."""
        if rivals is None or not rivals.any():
            return None
        self.machine.suspicious = True
        is_load = self.machine.access_at(time).verb == "reads"
        is_flag = is_load and self._are_stores(rivals)[rivals > 0].all()
        how = (
            f"{'read and written' if is_load else 'written twice'} by atomics whose order matters,"
        )

        def explain(lane: int) -> Finding:
            return self._race(lane, self._in_lane(rivals, lane), time, how)

        strength = Strength.FLAG if is_flag else Strength.WEAK
        return self.machine.taint(self._by_component(rivals > 0), explain, strength)

    def _are_stores(self, stamps: Array) -> Array:
        times = stamps // self.machine.grid.count
        stores = [t for t in np.unique(times).tolist() if self.machine.access_at(t).verb == _STORES]
        return np.isin(times, stores)

    def _refuse(self, rivals: Array | None) -> None:
        if rivals is not None:
            lane = self.lanes.first(rivals)
            raise self._race(lane, self._in_lane(rivals, lane), self.machine.now, "written twice")

    def _note_earlier_reads(self, cells: Array, stamps: Array, kind: AtomicKind | None) -> None:
        machine, shadow = self.machine, self.shadow
        if shadow and shadow.was_read(cells):
            machine.work += _WORK_A_REMEMBERED_READ * shadow.remembered_reads
            for time, both_atomic, writes in shadow.earlier_reads(cells, stamps, kind):
                late = machine.learnt.loads if both_atomic else machine.learnt.reads
                late[time] = np.maximum(writes, late.get(time, 0))
                machine.suspicious = True

    def stored_taint(self, cells: Array) -> Array | None:
        """The taint that the cells hold, in which unwritten cells get a cause that says so."""
        if self.memory.taints is None or not np.count_nonzero(found := self.memory.taints[cells]):
            return None
        stack = (self.frame, *self.machine.calls)

        def explain(lane: int) -> Finding:
            message = f"{self.name(lane)} is read before anything has written it"
            read = Event(f"{self.machine.grid.name(lane)} reads it", stack)
            return Finding("uninitialized", message, read)

        unwritten = self.machine.taint(self._by_component(found == UNWRITTEN), explain)
        kept = self._by_component(np.maximum(found, 0))
        return kept if unwritten is None else np.maximum(kept, unwritten)

    def _race_taint(self, cells: Array, atomic: bool) -> Array | None:
        machine, shadow = self.machine, self.shadow
        if shadow is None:
            return None
        machine.stamp("reads", self.frame)
        machine.work += _WORK_A_CELL * cells.size
        shadow.read(time := machine.now, cells, self.lanes.indices, atomic)
        writes = shadow.earlier_writes(cells, self.lanes.indices, atomic, visible=True)
        why = None
        if writes is not None and shadow.earlier_writes(cells, self.lanes.indices, atomic) is None:
            why = "in order, but the reader has no fence after the barrier or atomic"
            workgroups = machine.grid.workgroup[writes % machine.grid.count]
            if not shadow.coherent and (workgroups != self.lanes.workgroup)[writes > 0].any():
                why = "by different workgroups, and its buffer is not `coherent`"
        if (later := machine.earlier.reads.get(time)) is not None:
            writes = later if writes is None else np.where(writes, writes, later)
        if writes is None:
            return None
        machine.suspicious = True

        def explain(lane: int) -> Finding:
            return self._race(lane, self._in_lane(writes, lane), time, "read and written", why)

        return machine.taint(self._by_component(writes > 0), explain)

    def _race(self, lane: int, other: int, time: int, how: str, why: str | None = None) -> Finding:
        grid = self.machine.grid
        if grid.workgroup[lane] != grid.workgroup[other % grid.count]:
            why = why or "by different workgroups, which no barrier orders"
        why = why or "with no barrier for that memory between"
        events = map(self.machine.event_of, sorted([other, time * grid.count + lane]))
        return Finding("race", f"{self.name(lane)} is {how} {why}", *events)

    def _by_component(self, table: Array) -> Array:
        """A table of cells, as an array shaped like the value."""
        return self.lanes.spread(table.reshape(-1, *self.offsets.shape).max(0))

    def _in_lane(self, table: Array, lane: int) -> int:
        return int(at_lane(self.lanes.spread(table), lane).max())
