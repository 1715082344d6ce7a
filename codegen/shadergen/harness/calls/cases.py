"""The spec's own cases and calls: which variants each is for, and that each is for some."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from shadergen.diagnostics import ShadergenError
from shadergen.expressions.expression import Expression
from shadergen.expressions.tree import Refusal, evaluate, integers_of, names_in, spell
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.manifest import Condition, Variant
from shadergen.spec import schema
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.matrix import expand, matches, variant_names
from shadergen.spec.request import VariantRequest
from shadergen.spec.resolve import resolve


def cases_for(tested: OpUnderTest, variant: Variant) -> Iterator[tuple[int, Scalars]]:
    """The index and the call of each case that is for a variant."""
    values, needed = tested.values(variant), tested.needed(variant)
    for index, case in enumerate(tested.tests.cases):
        if _is_for(tested, case, variant.kernel, values):
            scalars = tested.scalars(case.call)
            if missing := [name for name in needed if name not in scalars]:
                raise ShadergenError(f"this case's `call` needs `{missing[0]}`", case.name.where)
            if tested.takes_views(variant, scalars):
                yield index, {name: scalars.get(name, 0) for name in needed}


def check_case_can_run(tested: OpUnderTest, case: schema.Case, refusals: Mapping[str, str]) -> None:
    """Raise unless some variant of the spec takes a case, though the pack may not have it.

    `refusals` says why variants of the pack do not, by their ids. That may be for a reason beyond
    their `requires`, such as a grid that is too large.
    """
    scalars = dict.fromkeys(tested.view_attributes, 0) | integers_of(tested.scalars(case.call))
    reason = None
    for config in expand(tested.op, VariantRequest(everything=True)):
        if _is_for(tested, case, config.kernel.name, config.values) and (
            variant := resolve(config, BindingLayout())
        ):
            given = [c for c in variant.requires if names_in(c.test).isdisjoint(variant.derived)]
            reason = _broken(given, scalars) or refusals.get(config.id)
            if reason is None:
                return
    if reason is None:
        where = case.where or case.name
        raise ShadergenError(f"the case `{case.name}` is for no variant", where.where)
    raise ShadergenError(f"no variant takes the case `{case.name}`: {reason}", case.name.where)


def warn_of_idle_calls(tested: OpUnderTest) -> None:
    """Warn of each of the spec's `calls` that breaks a precondition of every variant."""
    for call in tested.tests.calls:
        given, reason = integers_of(tested.scalars(call)), None
        for requires in _preconditions(tested):
            # A call need not give every size, and those that it leaves open may suit.
            decided = [each for each in requires if names_in(each.test) <= given.keys()]
            if not (reason := _broken(decided, given)):
                break
        if reason and call:
            tested.warn(
                f"no variant takes this call, so it is not tested: {reason}", next(iter(call))
            )


def _preconditions(tested: OpUnderTest) -> Iterator[list[Condition]]:
    """Each variant's `requires`. The pack's come first, since they cost nothing to find."""
    yield from (variant.requires for variant in tested.entry.variants)
    for config in expand(tested.op, VariantRequest(everything=True)):
        if variant := resolve(config, BindingLayout()):
            yield variant.requires


def _is_for(tested: OpUnderTest, case: schema.Case, kernel: str, values: Mapping[str, Any]) -> bool:
    if case.where is None:
        return True
    where = Expression(case.where)
    where.check_names(variant_names(tested.op)[1])
    return matches(where, kernel, values)


def _broken(requires: list[Condition], values: Mapping[str, int]) -> str | None:
    """The first precondition that a call breaks, in words."""
    try:
        unmet = (each for each in requires if not evaluate(each.test, values))
        return next((f"it requires {spell(each.test)}" for each in unmet), None)
    except Refusal as refusal:
        return refusal.reason
    except KeyError as missing:
        return f"its `call` needs `{missing.args[0]}`"
