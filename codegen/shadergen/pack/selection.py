"""Choosing the variant that serves a call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.expressions.tree import Argument, Refusal, Tree, evaluate, spell
from shadergen.pack.device_name import plain_name
from shadergen.pack.manifest import Op, Preference, Value, Variant, spell_values
from shadergen.pack.plan import Plan, Target, call_values, plan_variant, unsupported

_TUNED = "listed under `prefer` for this shape"
_ONLY_CHOICE = "meant for another maker's GPUs, but no other can run"


@dataclass(frozen=True)
class Selection:
    """The plan that was chosen, why, and why each earlier variant was not."""

    plan: Plan
    reason: str
    passed_over: list[tuple[str, str]]


def select(
    op: Op, axes: dict[str, Value], scalars: Mapping[str, Argument], target: Target
) -> Selection:
    """Choose the variant for a call, and plan it.

    That is the first of these that can run: a variant under `prefer` whose condition holds; a
    variant that suits the device's maker and whose `when` holds; one that suits it; any variant.
    """
    candidates = {variant.id: variant for variant in op.variants if variant.axes == axes}
    if not candidates:
        raise Refusal(f"the pack has no variant with {spell_values(axes)}")
    call = {**{name: 0 for name, each in op.attributes.items() if each.view_of}, **scalars}
    tuned = [
        entry
        for entry in op.prefer
        if entry.variant in candidates and _is_for(entry, candidates[entry.variant], call)
    ]
    order: list[tuple[Variant, list[Tree], str]] = [
        (candidates[entry.variant], [entry.when], _TUNED)
        for entry in tuned
        if applies(entry, target)
    ]
    order += [
        (variant, variant.when, "the first that can run and whose `when` holds")
        for variant in candidates.values()
    ]
    passed_over = [
        (entry.variant, f"is listed under `prefer` only for {entry.device}")
        for entry in tuned
        if not applies(entry, target)
    ]
    fallback = last_resort = None
    for variant, preferences, reason in order:
        try:
            plan = plan_variant(variant, scalars, target, op)
        except Refusal as refusal:
            passed_over.append((variant.id, refusal.reason))
            continue
        if reason != _TUNED and not suits(variant, target):
            last_resort = last_resort or Selection(plan, _ONLY_CHOICE, list(passed_over))
            passed_over.append((variant.id, f"is meant for {', '.join(variant.makers)}"))
            continue
        unmet = [test for test in preferences if not _holds(test, plan.values)]
        if not unmet:
            return Selection(plan, reason, passed_over)
        fallback = fallback or Selection(plan, "the first that can run", list(passed_over))
        passed_over.append((variant.id, f"is preferred only when {spell(unmet[0])}"))
    if chosen := fallback or last_resort:
        return chosen
    # The last variant is the most general, so its reason is the one that stands in the way.
    headline = passed_over[-1][1]
    others = [f"{variant}: {why}" for variant, why in passed_over]
    raise Refusal(f"no variant can run this call: {headline}", notes=others)


def suits(variant: Variant, target: Target) -> bool:
    """Whether a variant is meant for this device's maker, or for every GPU."""
    return not variant.makers or target.maker in variant.makers


def left_to_other_makers(op: Op, target: Target) -> set[str]:
    """The ids of the variants that do not suit the device, where it can run one that does."""
    served = {repr(v.axes) for v in op.variants if suits(v, target) and not unsupported(v, target)}
    tuned = {entry.variant for entry in op.prefer if applies(entry, target)}
    return {v.id for v in op.variants if not suits(v, target) and repr(v.axes) in served} - tuned


def applies(entry: Preference, target: Target) -> bool:
    """Whether a tuning's winner is one for this device."""
    if entry.device is None:
        return True
    return target.name is not None and plain_name(entry.device) == plain_name(target.name)


def _is_for(entry: Preference, variant: Variant, call: Mapping[str, Argument]) -> bool:
    try:
        return bool(evaluate(entry.when, call_values(variant, call)[0]))
    except Refusal:
        return False


def _holds(test: Tree, values: Mapping[str, int]) -> bool:
    try:
        return bool(evaluate(test, values))
    except Refusal:
        return False
