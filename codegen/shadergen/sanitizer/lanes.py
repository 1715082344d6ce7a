"""The invocations of a dispatch, and the sets of them that run an instruction together."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from shadergen.rounding import ceil_div
from shadergen.sanitizer.values import Array

_MOST_REMEMBERED_BYTES = 1 << 22


@dataclass(frozen=True)
class Subgroups:
    """How a workgroup is divided. With `shuffled`, invocations join subgroups in a random order."""

    size: int = 32
    shuffled: bool = False

    def __str__(self) -> str:
        return f"subgroups of {self.size}" + (", in shuffled order" if self.shuffled else "")


class Grid:
    """The lanes of a dispatch: workgroup after workgroup, and in each, subgroup after subgroup.

    Each array attribute has one element a lane.
    """

    def __init__(
        self, counts: tuple[int, int, int], size: tuple[int, int, int], subgroups: Subgroups
    ) -> None:
        self.counts, self.size, self.subgroups = counts, size, subgroups
        self.workgroups, self.width = math.prod(counts), math.prod(size)
        self.count = self.workgroups * self.width
        self.lane = np.arange(self.count)
        self.workgroup, slot = np.divmod(self.lane, self.width)
        self.subgroup_id, self.subgroup_lane = np.divmod(slot, subgroups.size)
        self.subgroups_each = ceil_div(self.width, subgroups.size)
        self.subgroup = self.workgroup * self.subgroups_each + self.subgroup_id
        self.local_index = slot
        if subgroups.shuffled:
            self.local_index = np.random.default_rng(self.width).permutation(self.width)[slot]
        self._known: dict[bytes, Lanes] = {}
        self.all = Lanes(self, np.ones(self.count, bool))

    def lanes(self, mask: Array) -> Lanes:
        """The set for a mask. Equal masks mostly give the same object, with what it has cached."""
        key = mask.tobytes()
        if key not in self._known:
            if len(self._known) * self.count > _MOST_REMEMBERED_BYTES:
                self._known.clear()
            self._known[key] = self.all if mask.all() else Lanes(self, mask)
        return self._known[key]

    def name(self, lane: int) -> str:
        """A lane in the shader's terms: its local invocation index, and its workgroup's id."""
        return f"invocation {self.local_index[lane]} of {self.workgroup_name(lane)}"

    def workgroup_name(self, lane: int) -> str:
        place = tuple(coordinates(self.workgroup[lane : lane + 1], self.counts)[:, 0].tolist())
        return f"workgroup {place if self.workgroups > self.counts[0] else place[0]}"


def coordinates(index: Array, size: tuple[int, int, int]) -> Array:
    """The x, y and z of each index into a box of this size."""
    return np.stack(np.unravel_index(index, size, order="F"))


class Lanes:
    """A set of lanes that is not empty, as a mask and as sorted indices."""

    def __init__(self, grid: Grid, mask: Array) -> None:
        self.grid = grid
        self.mask = mask
        self.indices = np.flatnonzero(mask)
        self.is_all = len(self.indices) == len(mask)

    def __or__(self, other: Lanes) -> Lanes:
        return self.grid.lanes(self.mask | other.mask)

    def split(self, condition: Array) -> tuple[Lanes | None, Lanes | None]:
        """Those of the lanes where a condition holds, and those where it does not."""
        if len(condition) == 1:
            return (self, None) if condition[0] else (None, self)
        taken = self.mask & condition
        count = np.count_nonzero(taken)
        if count in (0, len(self.indices)):
            return (self, None) if count else (None, self)
        return self.grid.lanes(taken), self.grid.lanes(self.mask ^ taken)

    def pick(self, data: Array) -> Array:
        """The columns of these lanes. One column that stands for all lanes stays one."""
        return data if self.is_all or data.shape[-1] == 1 else data.take(self.indices, -1)

    def spread(self, picked: Array) -> Array:
        """The reverse of `pick`, with zeros in the other lanes."""
        if self.is_all or picked.shape[-1] == 1:
            return picked
        result = np.zeros((*picked.shape[:-1], len(self.mask)), picked.dtype)
        result[..., self.indices] = picked
        return result

    def first(self, picked: Array) -> int:
        """The first lane that has anything but zero in its column of a picked array."""
        return int(self.indices[picked.reshape(-1, picked.shape[-1]).any(0).argmax()])

    @functools.cached_property
    def workgroup(self) -> Array:
        return self.grid.workgroup[self.indices]

    @functools.cached_property
    def stragglers(self) -> Array:
        """The lanes that are not in this set, of the workgroups that have some lane in it."""
        rows = self.mask.reshape(-1, self.grid.width)
        return np.flatnonzero(rows.any(1, keepdims=True) & ~rows)


def at_lane(data: Array, lane: int) -> Array:
    """One lane's column of an array that may have one column for all."""
    return data[..., lane if data.shape[-1] > 1 else 0]
