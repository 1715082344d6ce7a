"""The calls on which each variant of an op is tested."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from shadergen.harness.calls.attributes import with_other_values, with_switches_set
from shadergen.harness.calls.boundaries import (
    ORDINARY_ELEMENTS,
    BoundarySearch,
    elements,
    invocations,
)
from shadergen.harness.calls.cases import cases_for, check_case_can_run, warn_of_idle_calls
from shadergen.harness.calls.views import with_shapes, with_views
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.arguments import dense_layouts
from shadergen.pack.manifest import Variant, spell_values
from shadergen.spec.calls import RecordedCall

_ORDINARY_INVOCATIONS = 1 << 18
_DENSE_CALLS = 2
_SOME_SIZES = (5, 12, 3, 7)


@dataclass(frozen=True)
class Call:
    """A call to test. `case` is the index of the spec's case that it comes from, if any."""

    scalars: Scalars
    case: int | None = None


def describe(tested: OpUnderTest, call: Call) -> str:
    views = [*tested.view_attributes, *dense_layouts(tested.entry.strided())]
    dense = {name for name in views if not call.scalars.get(name)}
    sizes = spell_values({name: v for name, v in call.scalars.items() if name not in dense})
    return sizes if call.case is None else f"{tested.tests.cases[call.case].name} ({sizes})"


def shape_of(variant: Variant) -> str:
    """A key that is equal for variants whose behaviour changes at the same sizes."""
    sizes = [tensor.shape for tensor in variant.inputs.values()]
    bound = sorted({size for shape in sizes for size in shape if isinstance(size, str)})
    bound += variant.strided()
    grids = [(step.let, step.workgroups, step.workgroup_size) for step in variant.passes]
    conditions = [condition.test for condition in variant.requires]
    return repr((variant.kernel, conditions, variant.when, variant.let, bound, grids))


class VariantCalls:
    """The calls that the spec gives one variant, found only when they are asked for."""

    def __init__(self, tested: OpUnderTest, variant: Variant) -> None:
        self.tested, self.variant = tested, variant

    @functools.cached_property
    def search(self) -> BoundarySearch:
        attributes = self.tested.entry.attributes
        shapes = [size for tensor in self.variant.inputs.values() for size in tensor.shape]

        def is_size(name: str) -> bool:
            each = attributes.get(name)
            if each is None or each.count:
                return name in self.tested.entry.dimensions
            return each.type not in ("f32", "bool") and (each.default is None or name in shapes)

        return BoundarySearch(self.variant, [*filter(is_size, self.tested.needed(self.variant))])

    @functools.cached_property
    def shape(self) -> str:
        return shape_of(self.variant)

    @functools.cached_property
    def cases(self) -> dict[int, Call]:
        """The spec's cases that are for this variant, whether or not it can run them."""
        cases = self.tested.tests.cases
        return {
            index: Call(self._suited(call, cases[index].call), index)
            for index, call in cases_for(self.tested, self.variant)
        }

    def _suited(self, call: Scalars, given: Iterable[str]) -> Scalars:
        return with_switches_set(self.search, call, self.tested.entry.attributes, given)

    def takes_case(self, index: int) -> bool:
        return index in self.cases and self.search.plan(self.cases[index].scalars) is not None

    @functools.cached_property
    def bases(self) -> list[Scalars]:
        """The spec's calls that it takes or, failing those, a small call that it does."""
        tested, starts = self.tested, []
        needed, attributes = tested.needed(self.variant), tested.entry.attributes
        for call in tested.tests.calls or [{}]:
            given = tested.scalars(call)
            if not tested.takes_views(self.variant, given):
                given = {n: v for n, v in given.items() if n not in tested.view_attributes}
            filler: dict[str, Any] = {
                n: _SOME_SIZES[i % len(_SOME_SIZES)] for i, n in enumerate(needed)
            }
            filler |= {name: 0.75 for name, each in attributes.items() if each.type == "f32"}
            filler |= {name: False for name, each in attributes.items() if each.type == "bool"}
            filler |= {n: (filler.get(n, 1),) * a.count for n, a in attributes.items() if a.count}
            start = {name: given.get(name, filler[name]) for name in needed}
            starts.append(self._suited(start, call))
        if not tested.tests.calls:
            for group in self.search.groups:
                starts = [self.search.sized(start, group, 12) for start in starts]
        bases = [start for start in starts if self.search.plan(start)]
        return bases or list(filter(None, [self.search.repaired(starts[0])]))


class CallPlanner:
    """Plans the calls of the variants under test, one variant at a time.

    A variant gets the same calls whichever others are planned, so a shard plans only its own. A
    large call goes to one variant of a kernel: the first of all that would be given it.
    """

    def __init__(self, tested: OpUnderTest, variants: Sequence[Variant]) -> None:
        self._tested = tested
        self._all = {variant.id: VariantCalls(tested, variant) for variant in variants}
        self._kernels: dict[str, list[VariantCalls]] = {}
        self._first_of_shape: dict[str, VariantCalls] = {}
        for each in self._all.values():
            self._kernels.setdefault(each.variant.kernel, []).append(each)
            self._first_of_shape.setdefault(each.shape, each)
        self._generated: dict[str, list[Scalars]] = {}
        self._wrapping: dict[str, list[tuple[VariantCalls, Call]]] = {}

    def check_spec(self) -> None:
        """Raise for a case that no variant can run, and warn of such a call."""
        for index, case in enumerate(self._tested.tests.cases):
            if not any(each.takes_case(index) for each in self._all.values()):
                refusals = {
                    name: each.search.refusal(each.cases[index].scalars) or ""
                    for name, each in self._all.items()
                    if index in each.cases
                }
                check_case_can_run(self._tested, case, refusals)
        warn_of_idle_calls(self._tested)

    def calls(self, variant: Variant) -> list[Call]:
        own = self._all[variant.id]
        generated = [Call(scalars) for scalars in self._generated_for(own)]
        dense = [*own.cases.values(), *generated]
        dense = [call for call in dense if self._is_given(own, call)]
        calls = dense
        if variant.view_attributes() or variant.strided():
            # Each call gets gaps, and the first few are also run without.
            calls = [Call(with_views(own.search, call.scalars), call.case) for call in dense]
            plain = [call for call in dense if call.case is None][:_DENSE_CALLS]
            calls += [call for call in plain if call not in calls]
        for owner, call in self._wrapping_calls(variant.kernel):
            calls += [call] if owner is own and call not in calls else []
        return calls

    def recorded(self, variant: Variant, calls: Sequence[RecordedCall]) -> list[Call]:
        """Those calls of a calls file that are for a variant's axes, and that it can run."""
        tested, found = self._tested, []
        for call in calls:
            if call.op == tested.op.name and call.axes == variant.axes:
                scalars = tested.complete(variant, call.arguments, call.op.where)
                found += [Call(scalars)] if self._all[variant.id].search.plan(scalars) else []
        return found

    def _generated_for(self, own: VariantCalls) -> list[Scalars]:
        """The spec's calls, then sizes all around the first of them. A shape is searched once."""
        if own.shape not in self._generated:
            first = self._first_of_shape[own.shape]
            calls = [*first.bases, *(first.search.around(first.bases[0]) if first.bases else ())]
            if calls:
                calls += with_shapes(first.search, calls[0])
                calls += with_other_values(first.search, calls, self._tested.entry.attributes)
            self._generated[own.shape] = list({repr(call): call for call in calls}.values())
        return self._generated[own.shape]

    def _is_given(self, own: VariantCalls, call: Call) -> bool:
        """Whether a variant can run a call and, if the call is large, is the one to run it."""
        plan = own.search.plan(call.scalars)
        if plan is None:
            return False
        if elements(plan) <= ORDINARY_ELEMENTS and invocations(plan) <= _ORDINARY_INVOCATIONS:
            return True
        kernel = self._kernels[own.variant.kernel]
        if call.case is not None:
            return own is next(each for each in kernel if each.takes_case(call.case))
        if call.scalars in own.bases:
            return own is next(each for each in kernel if call.scalars in each.bases)
        return own is self._first_of_shape[own.shape]

    def _wrapping_calls(self, kernel: str) -> list[tuple[VariantCalls, Call]]:
        """For each pass of a kernel, a call that wraps its grid, and the variant that gets it."""
        if kernel not in self._wrapping:
            shapes = [
                each
                for each in self._kernels[kernel]
                if each is self._first_of_shape[each.shape] and each.bases
            ]
            names = dict.fromkeys(step.name for each in shapes for step in each.variant.passes)
            self._wrapping[kernel] = [
                found for name in names if (found := _wrapping_call(shapes, name))
            ]
        return self._wrapping[kernel]


def _wrapping_call(shapes: Sequence[VariantCalls], name: str) -> tuple[VariantCalls, Call] | None:
    """The search is slow, so it starts with the variant whose workgroups take the least data."""
    steps = [(each, step) for each in shapes for step in each.variant.passes if step.name == name]
    steps.sort(key=lambda pair: -pair[0].search.most_workgroups(pair[0].bases[0], pair[1]))
    for each, step in steps:
        if scalars := each.search.wrapping_call(each.bases[0], step):
            return each, Call(scalars)
    return None
