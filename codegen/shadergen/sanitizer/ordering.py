"""Which accesses to memory happen before which, given the barriers that the lanes have passed.

Time counts the accesses to shared memory. One lane's part in an access has the stamp
`time * lanes + lane`, so one integer says who and when, and 0 says nobody.
"""

from __future__ import annotations

import numpy as np

from shadergen.sanitizer.lanes import Grid, Lanes
from shadergen.sanitizer.values import Array
from shadergen.spirv.enums import Scope

# The scopes of a fence, each of which includes those before it.
_REACH: dict[int, int] = {
    Scope.Invocation: 0,
    Scope.Subgroup: 1,
    Scope.Workgroup: 2,
    Scope.QueueFamily: 3,
    Scope.Device: 3,
}


class Ordering:
    """The happens-before relation for one class of memory: buffers, or workgroup memory.

    An access reaches another lane in two steps. Its own lane passes a fence for that memory, and
    then both lanes meet: at a barrier, or by way of atomics. Each array holds a time for each lane,
    up to which the lane's accesses have taken that step. To read a write that has reached it, a
    lane must take a third: pass a fence of its own, at the meeting or after it.
    """

    def __init__(self, grid: Grid, widest: Scope) -> None:
        self._grid = grid
        self._widest = _REACH[widest] - 1
        self._fenced = np.zeros((3, grid.count), np.int64)
        self._in_workgroup = np.zeros(grid.count, np.int64)
        self._in_subgroup = np.zeros(grid.count, np.int64)
        self._published = np.zeros(grid.count, np.int64)
        # When each lane last met its subgroup, and when it last saw the result of an atomic.
        self._met = np.zeros(grid.count, np.int64)
        self._observed = np.zeros(grid.count, np.int64)
        # The last time up to which a barrier has brought each lane anything, and how much of what
        # barriers and atomics have brought it has since acquired with a fence.
        self._brought = np.zeros(grid.count, np.int64)
        self._acquired_near = np.zeros(grid.count, np.int64)
        self._acquired_far = np.zeros(grid.count, np.int64)
        self._has_subgroup_barriers = self._has_atomics = False

    def fence(self, lanes: Lanes, scope: int, now: int) -> None:
        np.copyto(self._fenced[: _REACH.get(scope, 3)], now, where=lanes.mask)

    def acquire(self, lanes: Lanes, scope: int) -> None:
        reach = _REACH.get(scope, 3)
        if reach:
            np.copyto(self._acquired_near, self._brought, where=lanes.mask)
        if self._has_atomics and reach > self._widest:
            np.copyto(self._acquired_far, self._observed, where=lanes.mask)

    def workgroup_barrier(self, lanes: Lanes) -> None:
        np.copyto(self._in_workgroup, self._fenced[1], where=lanes.mask)
        self._share(self._brought, self._in_workgroup, lanes)
        if self._has_atomics:
            self._share(self._observed, self._observed, lanes)
            self._share(self._acquired_far, self._acquired_far, lanes)

    def _share(self, target: Array, source: Array, lanes: Lanes) -> None:
        """Give each lane the latest time that any lane of its workgroup has."""
        shape = (-1, self._grid.width)
        latest = source.reshape(shape).max(1, keepdims=True)
        np.copyto(target.reshape(shape), latest, where=lanes.mask.reshape(shape))

    def subgroup_barrier(self, lanes: Lanes, now: int) -> None:
        self._has_subgroup_barriers = True
        np.copyto(self._in_subgroup, self._fenced[0], where=lanes.mask)
        np.copyto(self._met, now, where=lanes.mask)

    def atomic(self, lanes: Lanes, now: int, *, reads: bool, writes: bool) -> None:
        """An atomic hands on what its lane has fenced, and what a barrier brought to that lane."""
        self._has_atomics = True
        if writes:
            fenced = self._fenced[self._widest]
            present = np.zeros(self._grid.workgroups, bool)
            present[lanes.workgroup] = True
            relayed = np.minimum(fenced, self._in_workgroup) * present[self._grid.workgroup]
            np.maximum(self._published, np.where(lanes.mask, fenced, relayed), out=self._published)
        if reads:
            np.copyto(self._observed, now, where=lanes.mask)

    def unordered(self, stamps: Array, lanes: Array) -> Array:
        """Whether each stamp is of an access that does not happen before its lane's present."""
        return self._outside(stamps, lanes, None, self._observed)

    def unseen(self, stamps: Array, lanes: Array, coherent: bool) -> Array:
        """Whether each stamp is of a write that its lane is not sure to see."""
        return self._outside(stamps, lanes, self._acquired_near, self._acquired_far, coherent)

    def _outside(
        self,
        stamps: Array,
        lanes: Array,
        near_limit: Array | None,
        far_limit: Array,
        coherent: bool = True,
    ) -> Array:
        grid = self._grid
        time, other = np.divmod(stamps, grid.count)
        near = grid.workgroup[other] == grid.workgroup[lanes]
        met = near & (time <= self._in_workgroup[other])
        ordered = (
            (time == 0)
            | (other == lanes)
            | (met if near_limit is None else met & (time <= near_limit[lanes]))
        )
        if self._has_subgroup_barriers:
            close = grid.subgroup[other] == grid.subgroup[lanes]
            ordered |= close & (time <= self._in_subgroup[other]) & (time <= self._met[lanes])
        if self._has_atomics:
            ordered |= (
                (time <= self._published[other]) & (time < far_limit[lanes]) & (near | coherent)
            )
        result: Array = ~ordered
        return result
