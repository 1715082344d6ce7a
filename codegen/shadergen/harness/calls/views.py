"""Drawing the shapes, offsets and strides of a call's views."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator

from shadergen.harness.calls.boundaries import ORDINARY_ELEMENTS, BoundarySearch
from shadergen.harness.op_under_test import Scalars
from shadergen.pack.arguments import dense_layouts
from shadergen.pack.layouts import operand_groups
from shadergen.pack.manifest import MOST_AXES, layout_keys, view_attributes
from shadergen.rounding import ceil_div

_POWERS = [2**power for power in range(11)]
_TRIES = 24
# The rank of each shape that is drawn, and whether it has an empty axis.
_RANKS = [*((rank, False) for rank in (0, 2, 2, 3, 3, 4, MOST_AXES)), (3, True)]


def with_shapes(search: BoundarySearch, base: Scalars) -> Iterator[Scalars]:
    """Calls whose groups have ranks from none to the most, with inputs that are broadcast."""
    chance = random.Random(0)
    for rank, empty in _RANKS if search.groups else ():
        drawn = (_shaped(search, base, chance, rank, empty) for _ in range(_TRIES))
        if call := next((each for each in drawn if search.plan(each, ORDINARY_ELEMENTS)), None):
            yield call


def _shaped(
    search: BoundarySearch, base: Scalars, chance: random.Random, rank: int, empty: bool
) -> Scalars:
    call = base | dense_layouts(search.variant.strided())
    for operands in search.groups.values():
        sizes = [chance.choice([2, 2, 3] if rank > 3 else [2, 3, 5, 8]) for _ in range(rank)]
        sizes[-1:] = [chance.choice([4, 8] if rank > 3 else [4, 7, 12, 33, 68])][:rank]
        if empty:
            sizes[chance.randrange(rank)] = 0
        for each in (each for each in operands if each.strided):
            own = sizes
            if each.role == "input" and chance.random() < 0.6:
                own = [chance.choice([size, size, 1]) for size in sizes[chance.randint(0, 1) :]]
            call[layout_keys(each.name)[0]] = tuple(own)
    return call


def _with_strides(search: BoundarySearch, call: Scalars) -> Scalars:
    """The call with each dense strided tensor transposed, flipped or spread out."""
    plan, chance = search.plan(call), random.Random(repr(call))
    groups = operand_groups(search.variant.inputs, search.variant.outputs)
    for each in (each for operands in groups.values() for each in operands if each.strided):
        keys = layout_keys(each.name)
        if plan is None or call.get(keys[1]) or call.get(keys[2]):
            continue
        shape = plan.buffers[each.name].shape
        sized: Scalars = call | {keys[0]: each.group_sizes(shape)}
        layouts = (_scattered(shape, chance) for _ in range(_TRIES))
        tries: Iterator[Scalars] = (
            sized | {keys[1]: strides, keys[2]: offset} for strides, offset in layouts
        )
        call = next((drawn for drawn in tries if search.plan(drawn)), call)
    return call


def _scattered(shape: tuple[int, ...], chance: random.Random) -> tuple[tuple[int, ...], int]:
    """Strides under which no two elements meet, and an offset. Half of all draws suit vectors."""
    unit, order = chance.choice([1, 4]), list(reversed(range(len(shape))))
    if chance.random() < 0.4:
        chance.shuffle(order)
    strides, offset = [0] * len(shape), unit * chance.choice([1, 3, 5])
    stride = chance.choice([1, 1, 2]) if unit == 1 else 1
    for axis in order:
        flipped = chance.random() < 0.25 and (unit == 1 or stride > 1)
        strides[axis] = -stride if flipped else stride
        offset += stride * max(0, shape[axis] - 1) * flipped
        stride = (ceil_div(stride * max(1, shape[axis]), unit) + chance.randint(0, 1)) * unit
    return tuple(strides), offset


def with_views(search: BoundarySearch, call: Scalars) -> Scalars:
    """The call with a gap before each view and after each of its rows, if it gives none itself.

    Each gap is an odd multiple of the least alignment that the variant takes, so that a kernel
    which counts on more than it requires is found out.
    """
    call = _with_strides(search, call) if search.variant.strided() else call
    plan = search.plan(call)
    if plan is None or any(call.get(name) for name in search.variant.view_attributes()):
        return call
    chance, drawn = random.Random(repr(call)), call
    for name, buffer in plan.buffers.items():
        if buffer.view is None or plan.storage_of(name) != name:
            continue
        row = math.prod(buffer.shape[buffer.view.axis + 1 :])
        block = buffer.encoding.values if buffer.encoding else 1
        offset, stride = view_attributes(name)
        for attribute, least in ((offset, 0), (stride, row)):
            gap = chance.choice([1, 3, 5])
            units = (block * power for power in _POWERS)
            tries = (drawn | {attribute: (ceil_div(least, unit) + gap) * unit} for unit in units)
            drawn = next((each for each in tries if search.allows(attribute, each)), drawn)
    return drawn if search.plan(drawn) else call
