"""Tensors with `view: any`: broadcasting their shapes, checking their strides, and merging axes.

Vendored planners do the same, step for step, in export/templates/*/layouts.*.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from shadergen.expressions.tree import Argument, Refusal, Tree, evaluate_size, item_names
from shadergen.pack.manifest import MOST_AXES, MOST_ELEMENTS, Tensor, layout_keys

# Alignments are powers of two, up to this many elements.
MOST_ALIGNMENT = 16

REFUSALS = {
    "rank": f"has more than {MOST_AXES} axes in its group",
    "no_group": "is given sizes, and has no group of axes",
    "broadcast": "do not broadcast",
    "output": "do not match, and an output is never broadcast",
    "large": "is past 32-bit indexing (2^31-1)",
    "strides": "needs one stride for each axis",
    "before": "reaches before the start of its buffer",
    "overlap": "is an output that overlaps itself",
}

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    """A tensor as it takes part in a broadcast. Its group goes before `fixed[position]`.

    One that is not `strided` is a dense output, of which a call says nothing.
    """

    name: str
    role: Literal["input", "output", "inout"]
    fixed: list[Tree]
    position: int
    grouped: bool
    strided: bool

    def group_sizes(self, axes: Sizes) -> Sizes:
        """The part of its shape, or of its strides, that is for the group's axes."""
        return axes[self.position :][: len(axes) - len(self.fixed)]


@dataclass(frozen=True)
class Placement:
    """Where a tensor's elements lie in its buffer, which must hold `extent` of them."""

    shape: Sizes
    strides: Sizes
    offset: int
    extent: int


def operand_groups(
    inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
) -> dict[str, list[Operand]]:
    """The operands of each group that has a strided tensor. One in no group is alone in its own."""
    tensors = {**outputs, **inputs}
    full = {tensor.group_name for tensor in tensors.values() if tensor.strided} - {None}
    overwritten = {tensor.alias for tensor in outputs.values()}
    groups: dict[str, list[Operand]] = {}
    for name in {**inputs, **outputs}:
        tensor = tensors[name]
        if not tensor.alias and (tensor.strided or tensor.group_name in full):
            fixed, grouped = tensor.fixed_shape, tensor.group is not None
            groups.setdefault(tensor.group_name or name, []).append(
                Operand(
                    name,
                    "inout" if name in overwritten else "input" if name in inputs else "output",
                    fixed,
                    len(fixed) if tensor.group is None else tensor.group,
                    grouped,
                    tensor.strided,
                )
            )
    return groups


def group_names(group: str) -> list[str]:
    """What expressions know of a group: its elements, rank, widest vector and merged sizes."""
    return [group, f"{group}Rank", f"{group}Vector", *item_names(group, MOST_AXES)]


def tensor_names(operand: Operand) -> list[str]:
    """What expressions know of a tensor: its offset, its alignment and its merged strides."""
    _, strides, offset = layout_keys(operand.name)
    count = len(operand.fixed) + MOST_AXES * operand.grouped
    return [offset, f"{operand.name}Alignment", *item_names(strides, count)]


def derived_names(groups: Mapping[str, list[Operand]]) -> list[str]:
    """The names that `lay_out` gives values to."""
    names = [name for key, each in groups.items() if each[0].grouped for name in group_names(key)]
    strided = [each for operands in groups.values() for each in operands if each.strided]
    return names + [name for each in strided for name in tensor_names(each)]


def lay_out(
    groups: Mapping[str, list[Operand]], call: Mapping[str, Argument], values: dict[str, int]
) -> dict[str, Placement]:
    """Place each operand, and add the derived names to `values`. Raises `Refusal`."""
    placements = {}
    for group, operands in groups.items():
        fixed = [[evaluate_size(size, values) for size in each.fixed] for each in operands]
        given = [_given(each, call) for each in operands]
        sizes = _broadcast(operands, [own for own, _, _ in given])
        placed = [
            _place(each, *own, sizes, others)
            for each, own, others in zip(operands, given, fixed, strict=True)
        ]
        slots = [_slots(each, place) for each, place in zip(operands, placed, strict=True)]
        merged, rank = _merge(sizes, slots)
        vector = _alignment(merged[-1:])
        for each, place, own in zip(operands, placed, slots, strict=True):
            placements[each.name] = place
            before, after = _fixed_strides(each, place)
            strides = [*before, *own, *after]
            alignment = _alignment([place.offset, *_but_the_last_one(strides)])
            if own[-1] or each.role != "input":
                vector = min(vector, alignment if own[-1] == 1 else 1)
            if each.strided:
                numbers = [place.offset, alignment, *strides]
                values.update(zip(tensor_names(each), numbers, strict=False))
        if operands[0].grouped:
            numbers = [math.prod(sizes), rank, vector, *merged]
            values.update(zip(group_names(group), numbers, strict=True))
    return placements


def overlaps(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether some axis steps by less than the axes with shorter strides reach."""
    reach = 0
    for stride, size in sorted((abs(s), n) for s, n in zip(strides, shape, strict=True) if n > 1):
        if stride <= reach:
            return True
        reach += (size - 1) * stride
    return False


def dense_strides(shape: Sequence[int]) -> Sizes:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _refusal(reason: str, *subjects: tuple[str, Sizes]) -> Refusal:
    named = " and ".join(f"`{name}` {list(sizes)}" for name, sizes in subjects)
    return Refusal(f"{named} {REFUSALS[reason]}")


def _given(operand: Operand, call: Mapping[str, Argument]) -> tuple[Sizes, Sizes, int]:
    """The sizes, strides and offset that a call gives. What it leaves out is empty, or 0."""
    keys = zip(layout_keys(operand.name), ((), (), 0), strict=True)
    found = tuple(call.get(key, absent) if operand.strided else absent for key, absent in keys)
    return cast("tuple[Sizes, Sizes, int]", found)


def _broadcast(operands: list[Operand], shapes: list[Sizes]) -> Sizes:
    """The group's sizes. Each output that is given any must have just those."""
    named = [(each.name, own) for each, own in zip(operands, shapes, strict=True)]
    sizes, owners = [1] * MOST_AXES, [named[0]] * MOST_AXES
    for operand, subject in zip(operands, named, strict=True):
        own = subject[1]
        if len(own) > MOST_AXES * operand.grouped:
            raise _refusal("rank" if operand.grouped else "no_group", subject)
        if not all(0 <= size <= MOST_ELEMENTS for size in own):
            raise _refusal("large", subject)
        for axis, size in enumerate(own, MOST_AXES - len(own)):
            if size != 1 and sizes[axis] not in (1, size):
                raise _refusal("broadcast", owners[axis], subject)
            if size != 1:
                sizes[axis], owners[axis] = size, subject
    return tuple(sizes[MOST_AXES - max(map(len, shapes)) :])


def _place(
    operand: Operand, own: Sizes, strides: Sizes, offset: int, sizes: Sizes, fixed: list[int]
) -> Placement:
    if operand.role != "input":
        if (own or strides or operand.role == "inout") and own != sizes:
            raise _refusal("output", (operand.name, own), ("the result", sizes))
        own = sizes
    subject = operand.name, own
    shape = (*fixed[: operand.position], *own, *fixed[operand.position :])
    if strides and len(strides) != len(shape):
        raise _refusal("strides", subject)
    if max(math.prod(shape), math.prod(sizes)) > MOST_ELEMENTS:
        raise _refusal("large", subject)
    if 0 in shape:
        return Placement(shape, (0,) * len(shape), 0, 0)
    pairs = zip(strides or dense_strides(shape), shape, strict=True)
    strides = tuple(stride if size > 1 else 0 for stride, size in pairs)
    if max(map(abs, (offset, *strides))) > MOST_ELEMENTS:
        raise _refusal("large", subject)
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    extent = offset + sum(reach for reach in reaches if reach > 0) + 1
    if max(extent, *map(abs, reaches), 0) > MOST_ELEMENTS:
        raise _refusal("large", subject)
    if offset + sum(reach for reach in reaches if reach < 0) < 0:
        raise _refusal("before", subject)
    if operand.role != "input" and overlaps(shape, strides):
        raise _refusal("overlap", subject)
    return Placement(shape, strides, offset, extent)


def _fixed_strides(operand: Operand, place: Placement) -> tuple[Sizes, Sizes]:
    """The strides of the axes before its group, and of those after."""
    after = len(place.shape) - len(operand.fixed) + operand.position
    return place.strides[: operand.position], place.strides[after:]


def _slots(operand: Operand, place: Placement) -> list[int]:
    """Its stride on each axis of the group, with zeros for the axes that it lacks."""
    own = operand.group_sizes(place.strides)
    return [0] * (MOST_AXES - len(own)) + list(own)


def _merge(sizes: Sizes, slots: list[list[int]]) -> tuple[list[int], int]:
    """The fewest sizes that describe a group, last-aligned, and their number. Rewrites `slots`."""
    merged, rank = [1] * MOST_AXES, 0
    if 0 in sizes:
        for strides in slots:
            strides[:] = [0] * MOST_AXES
        return [*merged[1:], 0], 1
    for axis in range(-1, -len(sizes) - 1, -1):
        if sizes[axis] == 1:
            continue
        if not rank or any(each[axis] != each[-rank] * merged[-rank] for each in slots):
            rank += 1
            for strides in slots:
                strides[-rank] = strides[axis]
        merged[-rank] *= sizes[axis]
    for strides in slots:
        strides[: MOST_AXES - rank] = [0] * (MOST_AXES - rank)
    return merged, max(rank, 1)


def _but_the_last_one(strides: list[int]) -> list[int]:
    """The strides, less that of the axis along which a vector would lie."""
    ones = [axis for axis, stride in enumerate(strides) if stride == 1]
    return [stride for axis, stride in enumerate(strides) if [axis] != ones[-1:]]


def _alignment(numbers: Sequence[int]) -> int:
    return math.gcd(MOST_ALIGNMENT, *numbers)
