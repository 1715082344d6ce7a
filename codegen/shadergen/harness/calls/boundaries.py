"""Finding the sizes at which a variant's behaviour changes, from its manifest entry alone."""

from __future__ import annotations

import bisect
import contextlib
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence

from shadergen.expressions.tree import (
    COMPARISONS,
    LARGEST,
    Refusal,
    Tree,
    evaluate,
    integers_of,
    leaves,
    names_in,
    used_lets,
)
from shadergen.harness.op_under_test import Scalars
from shadergen.languages import Dialect, Language
from shadergen.pack.arguments import dense_layouts
from shadergen.pack.layouts import operand_groups
from shadergen.pack.manifest import DISPATCH_FOLD_WIDTH, Limits, Pass, Variant, layout_keys
from shadergen.pack.plan import Plan, Target, call_values, plan_variant

ORDINARY_ELEMENTS = 1 << 19
WRAPPED_ELEMENTS = 17 << 20

# Enough workgroups for an index that repeats every 8, 16 or 32 of them to do so.
MANY_WORKGROUPS = 33

_REACH = 16
_SEARCH_TRIES = 3000


def elements(plan: Plan) -> int:
    return max((math.prod(buffer.shape) for buffer in plan.buffers.values()), default=0)


def invocations(plan: Plan) -> int:
    return sum(math.prod((*each.grid, *(each.step.workgroup_size or ()))) for each in plan.launches)


def any_device(variant: Variant, language: Language, dialect: Dialect | None) -> Target:
    """A device that has all that a variant needs, and no limit but that on a test's tensors."""
    features = frozenset(variant.features_for(language, dialect))
    return Target(language, features, Limits(*[2**32 - 1] * 4), LARGEST, dialect=dialect)


class BoundarySearch:
    """A search for the calls that are worth testing a variant on.

    It may vary `names`, and the length of each group of axes, which it then makes one axis.
    """

    def __init__(self, variant: Variant, names: Sequence[str]) -> None:
        self.variant = variant
        groups = operand_groups(variant.inputs, variant.outputs)
        self.groups = {name: each for name, each in groups.items() if each[0].grouped}
        self.names = [*names, *self.groups]
        readers = [(Language.SPIRV, None), *((Language.WGSL, dialect) for dialect in Dialect)]
        language, dialect = next(
            (each for each in readers if all(step.files.get(*each) for step in variant.passes)),
            readers[0],
        )
        self._any_device = any_device(variant, language, dialect)
        self._is_strided = bool(groups)
        self._requirements = [(names_in(each.test), each.test) for each in variant.requires]

    def sized(self, call: Scalars, name: str, size: int) -> Scalars:
        """The call with another value for one of `names`."""
        if name not in self.groups:
            return call | {name: size}
        tensors = [each.name for each in self.groups[name] if each.strided]
        return call | dense_layouts(tensors) | {layout_keys(each)[0]: (size,) for each in tensors}

    def allows(self, name: str, scalars: Scalars) -> bool:
        """Whether the requirements that mention `name` hold. This is far quicker than `plan`."""
        try:
            values = call_values(self.variant, scalars)[0]
            return all(
                evaluate(test, values) for names, test in self._requirements if name in names
            )
        except Refusal:
            return False

    def plan(self, scalars: Scalars, most: int = LARGEST) -> Plan | None:
        try:
            plan = plan_variant(self.variant, scalars, self._any_device)
        except Refusal:
            return None
        return plan if elements(plan) <= most else None

    def refusal(self, scalars: Scalars) -> str | None:
        """Why no device could run a call."""
        try:
            plan_variant(self.variant, scalars, self._any_device)
        except Refusal as refusal:
            return refusal.reason
        return None

    def repaired(self, start: Scalars) -> Scalars | None:
        """A call like `start` that the variant can run and that gives it work to do."""
        trees = [condition.test for condition in self.variant.requires]
        marks = {
            leaf for tree in trees for leaf in leaves(tree) if isinstance(leaf, int) and leaf >= 0
        }
        sizes = [
            1,
            2,
            3,
            4,
            8,
            16,
            *(n for mark in sorted(marks) for n in (mark, mark + 1, 2 * mark)),
        ]
        chance = random.Random(0)
        for attempt in range(_SEARCH_TRIES):
            share = attempt / _SEARCH_TRIES
            call = start
            for name in self.names:
                if chance.random() < share:
                    call = self.sized(call, name, chance.choice(sizes))
            if (plan := self.plan(call, WRAPPED_ELEMENTS)) and plan.launches and elements(plan):
                return call
        return None

    def around(self, base: Scalars) -> Iterator[Scalars]:
        """Calls that differ from `base` in one size: none, one, and each side of every edge."""
        lanes = max(math.prod(step.workgroup_size or ()) for step in self.variant.passes)
        for name in self.names:
            edges = {self._edge(base, name, measure) for measure in self._measures()}
            wanted = [(0, 1), (1, 1), (call_values(self.variant, base)[0][name] + 1, 1)]
            for edge in sorted(filter(None, edges)):
                # The last size before the edge, a ragged one below that, and the first past it.
                wanted += [(edge - 1, -1), (edge - 2, -1), (edge, 1)]
            if any(tensor.shape[-1:] == [name] for tensor in self.variant.inputs.values()):
                wanted += [(lanes + 1, 1), (9 * lanes + 3, 1)]
            for size, direction in wanted:
                if call := self._nearest(base, name, size, direction, ORDINARY_ELEMENTS):
                    yield call
        for step in self.variant.passes:
            if call := self._with_workgroups(base, step, MANY_WORKGROUPS, ORDINARY_ELEMENTS):
                yield call

    def wrapping_call(self, base: Scalars, step: Pass) -> Scalars | None:
        """The cheapest call that is found to wrap a pass's grid into a second row."""
        if len(step.workgroups or ()) != 1:
            return None
        small = base
        for name in self.names:
            small = self._nearest(small, name, 1, 1, WRAPPED_ELEMENTS) or small
        return self._with_workgroups(small, step, DISPATCH_FOLD_WIDTH + 2, WRAPPED_ELEMENTS)

    def _with_workgroups(self, base: Scalars, step: Pass, count: int, most: int) -> Scalars | None:
        """The cheapest call that differs from `base` in one size, and has this many workgroups."""

        def reaches(call: Scalars) -> bool:
            return self._count(step, call) >= count

        edges = {name: self._edge(base, name, reaches, most) for name in self.names}
        calls = [self._nearest(base, n, edge, 1, most) for n, edge in edges.items() if edge]
        plans = [(plan, call) for call in calls if call and (plan := self.plan(call))]
        costs = [(4 * elements(plan) + invocations(plan), call) for plan, call in plans]
        return min(costs, key=lambda each: each[0])[1] if costs else None

    def most_workgroups(self, base: Scalars, step: Pass) -> int:
        """The largest grid that a pass gets when one size of a call is made large."""
        counts = [0]
        for name in self.names:
            with contextlib.suppress(Refusal):
                counts.append(self._count(step, self.sized(base, name, ORDINARY_ELEMENTS)))
        return max(counts)

    def _nearest(
        self, base: Scalars, name: str, size: int, direction: int, most: int
    ) -> Scalars | None:
        """The call with the first size from `size` on, up or down, that the variant takes."""
        sizes = [*range(size, max(-1, size + direction * _REACH), direction)]
        step = math.lcm(*(n for each in self.variant.requires for n in _moduli(each.test, name)))
        if step > _REACH:
            sizes.append(size + direction * (-direction * size % step))
        calls = (self.sized(base, name, value) for value in sizes)
        return next((call for call in calls if self.plan(call, most)), None)

    def _measures(self) -> Iterator[Callable[[Scalars], object]]:
        """Each inequality of the variant's conditions, and each pass's count of workgroups."""
        for condition in self.variant.requires:
            for test in _inequalities(condition.test):
                yield lambda call, test=test: evaluate(test, self._values(call))  # type: ignore[misc]
        for test in (test for tree in self.variant.when for test in _inequalities(tree)):
            lets = used_lets(self.variant.let, [test])
            yield lambda call, test=test, lets=lets: evaluate(test, self._values(call, lets))  # type: ignore[misc]
        for step in self.variant.passes:
            yield lambda call, step=step: self._count(step, call)  # type: ignore[misc]

    def _values(self, call: Scalars, lets: Mapping[str, Tree] | None = None) -> dict[str, int]:
        values = call_values(self.variant, call)[0] if self._is_strided else integers_of(call)
        for name, tree in (lets or {}).items():
            values[name] = evaluate(tree, values)
        return values

    def _count(self, step: Pass, call: Scalars) -> int:
        values = self._values(call, self.variant.let | step.let)
        return math.prod(evaluate(count, values) for count in step.workgroups or ())

    def _edge(
        self,
        base: Scalars,
        name: str,
        measure: Callable[[Scalars], object],
        most: int = ORDINARY_ELEMENTS,
    ) -> int | None:
        """The least size at which a measure is no longer what it is for the size 1."""

        def at(size: int) -> object:
            try:
                return measure(self.sized(base, name, size))
            except Refusal:
                return None

        first = at(1)
        edge = bisect.bisect_left(range(most), True, lo=2, key=lambda size: at(size) != first)
        return edge if edge < most else None


def _moduli(tree: Tree, name: str) -> Iterator[int]:
    """The constants that a condition takes a size modulo."""
    if isinstance(tree, list):
        if tree[:2] == ["%", name] and isinstance(tree[2], int) and tree[2]:
            yield tree[2]
        for operand in tree[1:]:
            yield from _moduli(operand, name)


def _inequalities(tree: Tree) -> Iterator[Tree]:
    if isinstance(tree, list):
        if tree[0] in COMPARISONS and tree[0] not in ("==", "!="):
            yield tree
        for operand in tree[1:]:
            yield from _inequalities(operand)
