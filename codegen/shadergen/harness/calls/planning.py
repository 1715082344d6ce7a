"""The calls on which each variant of an op is tested."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.harness.calls.boundaries import (
    ORDINARY_ELEMENTS,
    BoundarySearch,
    elements,
    invocations,
)
from shadergen.harness.calls.cases import cases_for, check_case_can_run, warn_of_idle_calls
from shadergen.harness.calls.views import with_views
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.manifest import Variant, spell_values

_ORDINARY_INVOCATIONS = 1 << 18
_DENSE_CALLS = 2
_SOME_SIZES = (5, 12, 3, 7)


@dataclass(frozen=True)
class Call:
    """A call to test. `case` is the index of the spec's case that it comes from, if any."""

    scalars: Scalars
    case: int | None = None


def describe(tested: OpUnderTest, call: Call) -> str:
    dense = {name for name in tested.view_attributes if not call.scalars.get(name)}
    sizes = spell_values({name: v for name, v in call.scalars.items() if name not in dense})
    return sizes if call.case is None else f"{tested.tests.cases[call.case].name} ({sizes})"


def plan_calls(tested: OpUnderTest, variants: Sequence[Variant]) -> dict[str, list[Call]]:
    """Each variant's calls. A large one goes to only one variant of each kernel."""
    by_shape: dict[str, list[Scalars]] = {}
    spent: set[str] = set()
    wraps: dict[tuple[str, str], list[tuple[int, str, Call]]] = defaultdict(list)
    planned: dict[str, list[Call]] = {}
    reached: set[int | None] = set()
    # For each case, why each variant that it is for does not take it.
    refusals: dict[int, dict[str, str]] = defaultdict(dict)
    for variant in variants:
        search = _boundary_search(tested, variant)
        shape = repr((variant.requires, variant.when, variant.let, search.names))
        shape += repr([(step.let, step.workgroups, step.workgroup_size) for step in variant.passes])
        if fresh := shape not in by_shape:
            by_shape[shape] = _generated(tested, search)
        calls = planned[variant.id] = []
        cases = [Call(scalars, index) for index, scalars in cases_for(tested, variant)]
        for call in _strided(search, [*cases, *map(Call, by_shape[shape])]):
            if plan := search.plan(call.scalars):
                large = (
                    elements(plan) > ORDINARY_ELEMENTS or invocations(plan) > _ORDINARY_INVOCATIONS
                )
                if not large or _first(spent, (variant.kernel, call)):
                    calls.append(call)
                reached.add(call.case)
            elif call.case is not None and (reason := search.refusal(call.scalars)):
                refusals[call.case][variant.id] = reason
        if fresh and by_shape[shape]:
            for step in variant.passes:
                if found := search.wrapping_call(by_shape[shape][0], step):
                    wraps[variant.kernel, step.name].append((found[0], variant.id, Call(found[1])))
    for options in wraps.values():
        _, cheapest, call = min(options, key=lambda option: option[0])
        planned[cheapest] += [] if call in planned[cheapest] else [call]
    for index, case in enumerate(tested.tests.cases):
        if index not in reached:
            check_case_can_run(tested, case, refusals[index])
    warn_of_idle_calls(tested)
    return planned


def _strided(search: BoundarySearch, calls: list[Call]) -> list[Call]:
    """The calls of a variant with views: each with gaps drawn, and the first few also dense."""
    if not search.variant.view_attributes():
        return calls
    dense = [call for call in calls if call.case is None][:_DENSE_CALLS]
    drawn = [Call(with_views(search, call.scalars), call.case) for call in calls]
    return drawn + [call for call in dense if call not in drawn]


def _first(spent: set[str], key: object) -> bool:
    fresh = repr(key) not in spent
    spent.add(repr(key))
    return fresh


def _boundary_search(tested: OpUnderTest, variant: Variant) -> BoundarySearch:
    attributes = tested.entry.attributes
    shapes = [size for tensor in variant.inputs.values() for size in tensor.shape]
    sizes = [
        name
        for name in tested.needed(variant)
        if name not in attributes
        or (attributes[name].type != "f32" and (attributes[name].default is None or name in shapes))
    ]
    return BoundarySearch(variant, sizes)


def _generated(tested: OpUnderTest, search: BoundarySearch) -> list[Scalars]:
    """The spec's calls that the variant takes, then sizes all around the first of them."""
    needed, attributes = tested.needed(search.variant), tested.entry.attributes
    starts = []
    for call in tested.tests.calls or [{}]:
        given = tested.scalars(call)
        if not tested.takes_views(search.variant, given):
            given = {n: v for n, v in given.items() if n not in tested.view_attributes}
        filler: Scalars = {n: _SOME_SIZES[i % len(_SOME_SIZES)] for i, n in enumerate(needed)}
        filler |= {name: 0.75 for name, each in attributes.items() if each.type == "f32"}
        starts.append({name: given.get(name, filler[name]) for name in needed})
    bases = [start for start in starts if search.plan(start)]
    bases = bases or list(filter(None, [search.repaired(starts[0])]))
    calls = [*bases, *(search.around(bases[0]) if bases else ())]
    return list({repr(call): call for call in calls}.values())
