"""The barriers between a program's dispatches, and the scratch that its steps share.

Dispatches keep their order. A wave is those between two barriers, which may all run at once.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from shadergen.pack.plan import Launch, Plan
from shadergen.runtime.calls.step import Step
from shadergen.runtime.calls.submissions import cuts
from shadergen.runtime.shared.device import Dispatch, Memory, Region

# A region, and whether it is written.
Access = tuple[Region, bool]


@dataclass(eq=False)
class _Slot:
    """A scratch buffer, which steps use in turn."""

    size: int = 0
    last_wave: int = -1


class _Ranges:
    """The bytes of a buffer that were touched, as the sorted edges of ranges that do not meet."""

    def __init__(self) -> None:
        self._edges: list[int] = []

    def overlap(self, region: Region) -> bool:
        first = bisect.bisect_right(self._edges, region.offset)
        last = bisect.bisect_left(self._edges, region.offset + region.size)
        return first % 2 == 1 or first < last

    def add(self, region: Region) -> None:
        start, end = region.offset, region.offset + region.size
        first, last = bisect.bisect_left(self._edges, start), bisect.bisect_right(self._edges, end)
        # An odd index is inside a range, whose own edge then stays.
        self._edges[first:last] = [start] * (first % 2 == 0) + [end] * (last % 2 == 0)


class _Wave:
    """Dispatches that need no barrier between them, and the memory that they touch."""

    def __init__(self, number: int = 0) -> None:
        self.number = number
        self._touched: dict[Memory, _Ranges] = defaultdict(_Ranges)
        self._written: dict[Memory, _Ranges] = defaultdict(_Ranges)

    def conflicts_with(self, accesses: Sequence[Access]) -> bool:
        return any(
            (self._touched if writes else self._written)[region.memory].overlap(region)
            for region, writes in accesses
        )

    def add(self, accesses: Sequence[Access]) -> None:
        for region, writes in accesses:
            self._touched[region.memory].add(region)
            if writes:
                self._written[region.memory].add(region)


def schedule(
    steps: Sequence[Step], allocate: Callable[[int], Memory], discrete: bool = False
) -> list[list[Dispatch]]:
    """Each step's dispatches. Scratch is reused only past a barrier that is needed anyway."""
    waves = list(_waves(steps))
    slots: list[_Slot] = []
    taken = [_take_slots(step.plan, own, slots) for step, own in zip(steps, waves, strict=True)]
    memories = {slot: allocate(slot.size) for slot in slots}
    sections, current = [], 0
    starts = cuts((step.plan for step in steps), discrete)
    for step, own_waves, own_slots, cut in zip(steps, waves, taken, starts, strict=True):
        regions = step.regions | {
            name: Region(memories[slot], 0, step.plan.buffers[name].size)
            for name, slot in own_slots.items()
        }
        section: list[Dispatch] = []
        for launch, wave in zip(step.plan.launches, own_waves, strict=True):
            section.append(
                Dispatch(launch, regions, barrier=wave > current, cut=cut and not section)
            )
            current = wave
        sections.append(section)
    return sections


def _waves(steps: Sequence[Step]) -> Iterator[list[int]]:
    """The wave of each launch of each step, as if no scratch were shared."""
    wave = _Wave()
    for step in steps:
        plan, numbers = step.plan, []
        private = {
            name: Memory(None, plan.buffers[name].size).whole for name in plan.variant.scratch
        }
        for launch in plan.launches:
            accesses = _accesses(plan, launch, step.regions | private)
            if wave.conflicts_with(accesses):
                wave = _Wave(wave.number + 1)
            wave.add(accesses)
            numbers.append(wave.number)
        yield numbers


def _accesses(plan: Plan, launch: Launch, regions: Mapping[str, Region]) -> list[Access]:
    # `build --read-write` makes every binding writable, but an input is still only read.
    written = plan.variant.outputs.keys() | plan.variant.scratch.keys()
    step = launch.step
    accesses = [(regions[b.name], b.access != "read" and b.name in written) for b in step.bindings]
    return accesses + ([(regions[step.indirect], False)] if step.indirect else [])


def _take_slots(plan: Plan, waves: Sequence[int], slots: list[_Slot]) -> dict[str, _Slot]:
    """A slot for each scratch tensor of a step. Each has its own buffer, as WebGPU requires."""
    taken = {}
    names = sorted(plan.variant.scratch, key=lambda name: plan.buffers[name].size, reverse=True)
    for name in names if waves else ():
        free = [slot for slot in slots if slot.last_wave < waves[0]]
        if not free:
            slots.append(_Slot())
        slot = taken[name] = max(free or slots[-1:], key=lambda each: each.size)
        slot.size, slot.last_wave = max(slot.size, plan.buffers[name].size), waves[-1]
    return taken
