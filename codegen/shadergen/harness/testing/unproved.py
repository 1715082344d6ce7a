"""What a run that passes has not proved: attributes and axes at one value, and lax tolerances."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from shadergen.diagnostics import counted
from shadergen.expressions.tree import Argument
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.results import Result
from shadergen.pack.manifest import Value


def at_one_value(tested: OpUnderTest, results: Sequence[Result]) -> dict[str, Value | Argument]:
    """The op's attributes, and its axes that have a choice, that were the same in all that ran."""
    variants = {variant.id: variant for variant in tested.entry.variants}
    seen: dict[str, set[Value | Argument]] = defaultdict(set)
    for result in results:
        if result.task.op == tested.op.name and result.status != "skipped":
            for call in result.task.calls:
                for name, value in {**variants[result.task.variant].axes, **call.scalars}.items():
                    seen[name].add(value)
    spec = tested.op.spec
    names = [*(name for name, values in spec.axes.items() if len(values) > 1), *spec.attributes]
    return {str(name): seen[name].pop() for name in names if len(seen[name]) == 1}


def warn_of_lax_tolerances(tested: OpUnderTest, results: Sequence[Result]) -> None:
    variants: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        for output in result.report.lax if result.task.op == tested.op.name else ():
            variants[output][result.task.variant] = None
    given = tested.tests.tolerance
    at = (given and (given.absolute or given.relative)) or tested.op.name
    for output, ids in variants.items():
        where = f"{counted(len(ids), 'variant')}, such as {next(iter(ids))}"
        tested.warn(f"the tolerance is so wide that a `{output}` of zeros would pass {where}", at)
