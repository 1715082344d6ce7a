"""The state of one dispatch while it runs, and the checks that every instruction shares."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shadergen.sanitizer.findings import Event, Finding, Frame, Stack
from shadergen.sanitizer.lanes import Grid, at_lane
from shadergen.sanitizer.ordering import Ordering
from shadergen.sanitizer.shadow import Shadow
from shadergen.sanitizer.taint import STRONG, Causes, Explain, Strength
from shadergen.sanitizer.values import Array
from shadergen.spirv.enums import Scope


class Access(NamedTuple):
    """What an instruction did to memory, such as `writes`, and where it stands in the code."""

    verb: str
    stack: Stack


@dataclass
class Hindsight:
    """What one run of a dispatch learnt too late: the reads that a later write raced with.

    A second run does all the same things at the same times, and taints those reads as it goes.
    `reads` maps a read's time to the stamps of the writes, and `loads` does the same for atomics
    that race with atomics. `accesses` is indexed by time.
    """

    reads: dict[int, Array] = field(default_factory=dict)
    loads: dict[int, Array] = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=lambda: [Access("", ())])


class Machine:
    """The state of a dispatch that is running.

    `lanes` are those that run the present block, and `alive` those that have not finished.
    """

    def __init__(self, grid: Grid, causes: Causes, earlier: Hindsight | None) -> None:
        self.grid = grid
        self.causes = causes
        self.lanes = self.alive = grid.all
        self.calls: Stack = ()
        self.earlier = earlier or Hindsight()
        self.learnt = Hindsight()
        self.buffer_ordering = Ordering(grid, Scope.Device)
        self.workgroup_ordering = Ordering(grid, Scope.Workgroup)
        self.workgroup_shadows: list[Shadow] = []
        # Roughly the microseconds that the run has cost. It is the same on every machine.
        self.work = 0.0
        # Whether the run has met a racing read or a very long loop, and so is worth finishing.
        self.suspicious = earlier is not None

    @property
    def now(self) -> int:
        return len(self.learnt.accesses) - 1

    def stamp(self, verb: str, frame: Frame) -> Array:
        """Begin an access to shared memory, and return the stamp of each running lane."""
        self.learnt.accesses.append(Access(verb, (frame, *self.calls)))
        return self.lanes.indices + self.now * self.grid.count

    def access_at(self, time: int) -> Access:
        return (self.learnt if time <= self.now else self.earlier).accesses[time]

    def event_of(self, stamp: int) -> Event:
        time, lane = divmod(stamp, self.grid.count)
        verb, stack = self.access_at(time)
        return Event(f"{self.grid.name(lane)} {verb} it", stack)

    def event(self, lane: int, what: str, frame: Frame) -> Event:
        return Event(f"{self.grid.name(lane)} {what}", (frame, *self.calls))

    def taint(
        self, where: Array, explain: Explain, strength: Strength = Strength.STRONG
    ) -> Array | None:
        """A new taint for the running lanes where a condition holds, if there are any."""
        where = where & self.lanes.mask
        if not where.any():
            return None
        return np.where(
            where, self.causes.add(explain, self.grid.count, strength) + self.grid.lane, 0
        )

    def undefined(self, where: Array, what: str, frame: Frame) -> Array | None:
        """The taint of an operation whose result is undefined where a condition holds."""
        if not np.count_nonzero(where):
            return None
        stack = (frame, *self.calls)

        def explain(lane: int) -> Finding:
            return Finding("undefined", what, Event(f"{self.grid.name(lane)} computes it", stack))

        return self.taint(where, explain)

    def require_clean(self, taint: Array | None, use: str, frame: Frame) -> None:
        """Report a taint in any running lane. `use` says what the value is about to decide."""
        if taint is not None and (picked := self.lanes.pick(taint)).any():
            if (strong := picked >= STRONG).any():
                raise self.tainted(taint, self.lanes.first(strong), use, frame)
            self.causes.tested(picked)

    def tainted(self, taint: Array, lane: int, use: str, frame: Frame) -> Finding:
        cause = self.causes.finding(int(at_lane(taint, lane).max()))
        effect = self.event(lane, use, frame)._replace(cause=False)
        return Finding(cause.kind, cause.message, *cause.events, effect)
