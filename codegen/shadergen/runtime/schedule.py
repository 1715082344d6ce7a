"""The barriers between a program's dispatches, and the scratch that its steps share.

Dispatches keep their order. A wave is those between two barriers, which may all run at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from shadergen.pack.plan import Launch, Plan
from shadergen.runtime.device import Dispatch, Memory, Region
from shadergen.runtime.step import Step

# A region, and whether it is written.
Access = tuple[Region, bool]


@dataclass(eq=False)
class _Slot:
    """A scratch buffer, which steps use in turn."""

    size: int = 0
    last_wave: int = -1


@dataclass
class _Wave:
    """Dispatches that need no barrier between them, and the memory that they touch."""

    number: int = 0
    accesses: dict[Memory, list[Access]] = field(default_factory=lambda: defaultdict(list))

    def conflicts_with(self, accesses: Sequence[Access]) -> bool:
        return any(
            (writes or wrote) and region.overlaps(earlier)
            for region, writes in accesses
            for earlier, wrote in self.accesses.get(region.memory, ())
        )


def schedule(steps: Sequence[Step], allocate: Callable[[int], Memory]) -> list[list[Dispatch]]:
    """Each step's dispatches. Scratch is reused only past a barrier that is needed anyway."""
    waves = list(_waves(steps))
    slots: list[_Slot] = []
    taken = [_take_slots(step.plan, own, slots) for step, own in zip(steps, waves, strict=True)]
    memories = {slot: allocate(slot.size) for slot in slots}
    sections, current = [], 0
    for step, own_waves, own_slots in zip(steps, waves, taken, strict=True):
        regions = step.regions | {
            name: Region(memories[slot], 0, step.plan.buffers[name].size)
            for name, slot in own_slots.items()
        }
        section = []
        for launch, wave in zip(step.plan.launches, own_waves, strict=True):
            section.append(Dispatch(launch, regions, barrier=wave > current))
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
            for access in accesses:
                wave.accesses[access[0].memory].append(access)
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
