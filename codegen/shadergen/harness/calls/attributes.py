"""Giving each attribute more than one value, since a kernel that ignores it may be right at one."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from shadergen.expressions.tree import Argument
from shadergen.harness.calls.boundaries import ORDINARY_ELEMENTS, BoundarySearch
from shadergen.harness.op_under_test import Scalars
from shadergen.pack.manifest import Attribute

# A variant is tried with at most this many settings of the switches that a call leaves open.
_MOST_SETTINGS = 64


def with_switches_set(
    search: BoundarySearch, call: Scalars, attributes: Mapping[str, Attribute], given: Iterable[str]
) -> Scalars:
    """The call, with the bool attributes that are not `given` set so that the variant takes it."""
    free = [
        name for name, each in attributes.items() if each.type_name == "bool" and name not in given
    ]
    settings = itertools.product(*((call[name], not call[name]) for name in free))
    calls = (call | dict(zip(free, each, strict=True)) for each in settings)
    return (
        next(filter(search.plan, itertools.islice(calls, _MOST_SETTINGS)), call) if free else call
    )


def with_other_values(
    search: BoundarySearch, calls: Sequence[Scalars], attributes: Mapping[str, Attribute]
) -> Iterator[Scalars]:
    """For each attribute that is the same in all these calls, the first with another value."""
    for name, attribute in attributes.items():
        if not attribute.view_of and len({call[name] for call in calls}) == 1:
            values = filter(attribute.takes, _others(calls[0][name], attribute.type))
            varied = (calls[0] | {name: value} for value in values if value != calls[0][name])
            taken = (call for call in varied if search.plan(call, ORDINARY_ELEMENTS))
            yield from itertools.islice(taken, 1)


def _others(value: Argument, kind: str) -> Sequence[Argument]:
    """Values that are far enough from this one to show in a result, the likeliest first."""
    if isinstance(value, tuple):
        # Items that differ from one another show a kernel that mixes them up.
        options = [_other_scalars(item, kind) for item in value]
        mixed = tuple(own[index % min(3, len(own))] for index, own in enumerate(options))
        ones = [(*value[:i], n, *value[i + 1 :]) for i, own in enumerate(options) for n in own]
        return [mixed, *zip(*options, strict=True), *ones]
    return _other_scalars(value, kind)


def _other_scalars(value: float, kind: str) -> list[float]:
    if kind == "bool":
        return [not value]
    if kind == "f32":
        return [0.375 if 0.5 < abs(value) < 1 else 0.75, value / 2, value * 2]
    return [value + 1, 2 * value, value - 1, *(1 << power for power in range(9)), 0]
