"""Choosing what the sanitizer runs: which of a variant's calls, and in what subgroups."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.harness.calls.boundaries import MANY_WORKGROUPS, elements, invocations
from shadergen.harness.calls.planning import Call
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import Plan
from shadergen.sanitizer.lanes import Subgroups
from shadergen.sanitizer.session import Kernel

# The ends of the range come first, since a kernel that assumes a size fails at one of them.
_SUBGROUPS = [
    Subgroups(size, shuffled)
    for size, shuffled in (
        *((4, False), (128, False), (16, True), (32, True), (64, True), (8, False)),
        *((32, False), (4, True), (64, False), (128, True), (8, True), (16, False)),
    )
]
# How many of those it takes to have small, large and shuffled subgroups, and to have every size.
_EXTREMES, _EACH_SIZE = 3, 6
_FEWEST_CALLS, _MOST_CALLS = 4, 8
# A brief run prefers calls up to this size, in lanes and elements.
_SMALL_INVOCATIONS, _SMALL_ELEMENTS = 1 << 12, 1 << 15


class PlannedCall(NamedTuple):
    """A call, with the variant's plan for it."""

    call: Call
    plan: Plan

    @property
    def size(self) -> float:
        """Its size as a multiple of what counts as small."""
        lanes, data = invocations(self.plan), elements(self.plan)
        return max(lanes / _SMALL_INVOCATIONS, data / _SMALL_ELEMENTS)


def _most_telling(calls: Sequence[PlannedCall]) -> list[PlannedCall]:
    """A few small calls, the best first. Each has traits that those before it lack."""
    by_size = sorted(calls, key=lambda each: each.size)
    # A kernel that is made for large calls may have no small one.
    limit = max(1, 2 * by_size[0].size)
    rest = [(each, _traits(each)) for each in by_size if each.size <= limit]
    chosen: list[PlannedCall] = []
    while rest and len(chosen) < _MOST_CALLS:
        best, gained = max(rest, key=lambda pair: sum(pair[1].values()))
        if not gained and len(chosen) >= _FEWEST_CALLS:
            break
        chosen.append(best)
        rest = [
            (each, {trait: weight for trait, weight in traits.items() if trait not in gained})
            for each, traits in rest
            if each.call != best.call
        ]
    return chosen


def _traits(planned: PlannedCall) -> dict[object, int]:
    """What a call exercises, each with a weight: ragged edges, several workgroups, loops."""
    call, plan = planned
    lanes = max(math.prod(launch.step.workgroup_size or ()) for launch in plan.launches)
    traits: dict[object, int] = {}
    for launch in plan.launches:
        traits[launch.step.name] = 8
        traits |= {(launch.step.name, axis): 6 for axis, n in enumerate(launch.grid) if n > 1}
    for name, size in call.scalars.items():
        if type(size) is not int:
            continue
        traits[name, min(size, 2)] = 1 if size < 2 else 4
        for tile in (2, 8, 64):
            if size > tile and size % tile:
                traits[name, "ragged", tile] = 1
        if size % lanes:
            # Past the workgroup's width every lane has work, and well past it a loop goes round.
            traits |= {(name, "past", n): 3 for n in (1, 4) if size > n * lanes}
    return traits


def subgroup_choices(variant: Variant, kernels: Mapping[str, Kernel]) -> list[Subgroups]:
    """The ways to divide a variant's workgroups. A pass that requires a size keeps to that."""
    steps = [step for step in variant.passes if kernels[step.name].uses_subgroups]
    if not steps:
        return [Subgroups()]
    if (size := steps[0].subgroup_size) and all(step.subgroup_size for step in steps):
        return [Subgroups(size, shuffled) for shuffled in (False, True)]
    choices = _SUBGROUPS
    for step in steps:
        if kernels[step.name].uses_matrices and not step.subgroup_size:
            # Vulkan runs cooperative matrices only in whole subgroups.
            width, area = math.prod(step.workgroup_size or ()), kernels[step.name].matrix_elements
            choices = [each for each in choices if math.gcd(width, area) % each.size == 0]
    return choices or [Subgroups()]


def runs(
    calls: Sequence[PlannedCall], choices: Sequence[Subgroups], brief: bool
) -> list[tuple[PlannedCall, Subgroups]]:
    """Each call with its subgroups, in the order of their worth. A brief task's come first.

    The first is a quick call, since it is all that a costly kernel has time for. Its subgroups
    depend on the variant, so that a kernel's variants cover the extremes between them.
    """
    best, *others = telling = _most_telling(calls)
    quick, extremes = min(calls, key=_duration), choices[:_EXTREMES]
    first = [best] * len(extremes) + others
    first += [best] * (min(len(choices), _EACH_SIZE) - len(first))
    turn = zlib.crc32(quick.plan.variant.id.encode()) % len(extremes)
    pairs = [(quick, extremes[turn]), *zip(first, itertools.cycle(choices))]
    crowded = [each for each in calls if _workgroups(each) >= MANY_WORKGROUPS]
    pairs += [(min(crowded, key=lambda each: each.size), choices[0])] if crowded else []
    if not brief:
        pairs += [(best, each) for each in choices]
        pairs += zip((each for each in calls if each not in telling), itertools.cycle(choices))
    return list({(id(call), each): (call, each) for call, each in pairs}.values())


def _workgroups(planned: PlannedCall) -> int:
    return max(math.prod(launch.grid) for launch in planned.plan.launches)


def _duration(planned: PlannedCall) -> tuple[bool, int, int]:
    """A key that puts first a small call whose loops are short, but with few sizes of 0 or 1."""
    sizes = [size for buffer in planned.plan.buffers.values() for size in buffer.shape]
    return planned.size > 1, sum(size < 2 for size in sizes), sum({*sizes})
