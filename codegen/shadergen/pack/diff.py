"""How two packs differ, and which of the differences a consumer must act on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from shadergen.languages import Dialect, Language
from shadergen.pack.fingerprints import Fingerprints
from shadergen.pack.manifest import Attribute, Manifest, Op, Pass, Variant, spell_value
from shadergen.pack.plan import LIMIT_NAMES

ChangeKind = Literal["contract", "body", "addition"]
_Difference = tuple[ChangeKind, str]

_CONSUMERS = [(Language.SPIRV, None), *((Language.WGSL, dialect) for dialect in Dialect)]


@dataclass(frozen=True)
class Change:
    """One difference, and the variants that have it. With none, it concerns the whole op."""

    kind: ChangeKind
    op: str
    what: str
    variants: list[str]


def compare(old: Manifest, new: Manifest) -> list[Change]:
    changes = []
    for name in sorted(old.ops.keys() | new.ops.keys()):
        if name not in new.ops:
            changes.append(Change("contract", name, "op removed", []))
        elif name not in old.ops:
            changes.append(Change("addition", name, "op added", []))
        else:
            changes += _compare_ops(name, old.ops[name], new.ops[name])
    return changes


def _compare_ops(name: str, old: Op, new: Op) -> list[Change]:
    before, after = ({variant.id: variant for variant in op.variants} for op in (old, new))
    found: dict[_Difference, list[str]] = {
        difference: [] for difference in _op_differences(old, new)
    }
    for key in before | after:
        differences: list[_Difference]
        if key not in after:
            differences = [("contract", "variant removed")]
        elif key not in before:
            differences = [("addition", "variant added")]
        else:
            differences = list(_variant_differences(before[key], after[key]))
        for difference in dict.fromkeys(differences):
            found.setdefault(difference, []).append(key)
    return [Change(kind, name, what, variants) for (kind, what), variants in found.items()]


def _op_differences(old: Op, new: Op) -> Iterator[_Difference]:
    for name, axis in old.axes.items():
        if name not in new.axes:
            yield "contract", f"axis `{name}` removed"
        elif axis.default != new.axes[name].default:
            yield "contract", f"axis `{name}` now defaults to {spell_value(new.axes[name].default)}"
        elif axis.view_of != new.axes[name].view_of:
            yield "body", f"axis `{name}` now makes views of other tensors"
    yield from (("addition", f"axis `{name}` added") for name in new.axes if name not in old.axes)
    for name in sorted({*old.dimensions} ^ {*new.dimensions}):
        if name in old.dimensions:
            yield "contract", f"dimension `{name}` removed"
        else:
            yield "addition", f"dimension `{name}` added"
    for name, attribute in (old.attributes | new.attributes).items():
        if name not in new.attributes:
            yield "contract", f"attribute `{name}` removed"
        elif name not in old.attributes:
            kind: ChangeKind = "contract" if attribute.default is None else "addition"
            yield kind, f"attribute `{name}` added"
        else:
            yield from _attribute_differences(name, old.attributes[name], attribute)
    shared = {v.id for v in old.variants} & {v.id for v in new.variants}
    if _selection_order(old, shared) != _selection_order(new, shared) or old.prefer != new.prefer:
        yield "body", "the order of selection changed"
    if (old.license and old.license.sha256) != (new.license and new.license.sha256):
        yield "body", "the licence changed"


def _attribute_differences(name: str, old: Attribute, new: Attribute) -> Iterator[_Difference]:
    if (old.type, old.count, old.default) != (new.type, new.count, new.default):
        yield "contract", f"attribute `{name}` has another type or default"
    if old.view_of != new.view_of:
        yield "contract", f"attribute `{name}` has another meaning as an offset or a stride"


def _selection_order(op: Op, shared: set[str]) -> set[tuple[str, ...]]:
    """The order of the variants within each choice of axes, since only those compete."""
    rivals: dict[str, list[str]] = {}
    for variant in op.variants:
        if variant.id in shared:
            rivals.setdefault(repr(sorted(variant.axes.items())), []).append(variant.id)
    return set(map(tuple, rivals.values()))


def _variant_differences(old: Variant, new: Variant) -> Iterator[_Difference]:
    was, now = Fingerprints(old.let), Fingerprints(new.let)
    if any(new.axes.get(name, value) != value for name, value in old.axes.items()):
        yield "contract", "axis values changed"
    for role, group in (("input", "inputs"), ("output", "outputs"), ("scratch", "scratch")):
        before, after = getattr(old, group), getattr(new, group)
        for name in before | after:
            if name not in before or name not in after:
                yield "contract", f"{role} `{name}` {'added' if name in after else 'removed'}"
            elif before[name].encoding != after[name].encoding:
                yield "contract", f"{role} `{name}` has another encoding"
            elif was.view(before[name]) != now.view(after[name]):
                yield "contract", f"{role} `{name}` has another view"
            elif was.tensor(old, name, before[name]) != now.tensor(new, name, after[name]):
                yield "contract", f"{role} `{name}` has another type, size or alias"
    tests = [{each.of(rule.test) for rule in v.requires} for each, v in ((was, old), (now, new))]
    if tests[1] - tests[0]:
        yield "contract", "`requires` has a new condition"
    elif old.requires != new.requires:
        yield "body", "`requires` is looser or reworded"
    if old.when != new.when:
        yield "body", "`when` changed"
    if old.makers != new.makers:
        yield "body", "`makers` changed"
    yield from _needs(old, new)
    if [step.name for step in old.passes] != [step.name for step in new.passes]:
        yield "contract", "passes changed"
        return
    for first, second in zip(old.passes, new.passes, strict=True):
        place = f" of pass `{first.name}`" if len(old.passes) > 1 else ""
        for kind, subject, verb in _pass_differences(first, second, was, now):
            yield kind, f"{subject}{place} {verb}"


def _needs(old: Variant, new: Variant) -> Iterator[_Difference]:
    for name, where in _features_gained(old, new):
        yield "contract", f"needs the feature `{name}`{where}"
    for name, where in _features_gained(new, old):
        yield "body", f"no longer needs `{name}`{where}"
    if old.optional != new.optional:
        yield "body", f"is {'now' if new.optional else 'no longer'} `optional`"
    for name, words in LIMIT_NAMES.items():
        growth = getattr(new.limits, name) - getattr(old.limits, name)
        if growth:
            kind: ChangeKind = "contract" if growth > 0 else "body"
            yield kind, f"needs {'more' if growth > 0 else 'fewer'} {words}"


def _features_gained(old: Variant, new: Variant) -> Iterator[tuple[str, str]]:
    """Each feature that some device newly needs, and which WGSL needs it if only WGSL does."""
    gained: dict[str, list[Dialect | None]] = {}
    for language, dialect in _CONSUMERS:
        if all(step.files.get(language, dialect) for step in (*old.passes, *new.passes)):
            before = old.features_for(language, dialect)
            for name in {*new.features_for(language, dialect)}.difference(before):
                gained.setdefault(name, []).append(dialect)
    for name, dialects in sorted(gained.items()):
        if None in dialects or (name in new.features and name not in old.spirv_features):
            yield name, ""
        else:
            yield name, " in WGSL" + (f" for {dialects[0]}" if len(dialects) == 1 else "")


def _pass_differences(
    old: Pass, new: Pass, was: Fingerprints, now: Fingerprints
) -> Iterator[tuple[ChangeKind, str, str]]:
    aspects: dict[str, Callable[[Pass, Fingerprints], object]] = {
        "bindings": lambda step, _: [
            (each.name, each.set, each.binding, each.kind, each.access) for each in step.bindings
        ],
        "params": lambda step, fingerprints: fingerprints.params(step),
        "constants": lambda step, _: (step.constants, step.overrides),
        "workgroup size": lambda step, _: step.workgroup_size,
        "stage": lambda step, _: step.stage,
        "subgroup size": lambda step, _: step.subgroup_size,
        "grid": lambda step, fingerprints: (
            step.indirect or [fingerprints.of(count) for count in step.workgroups or ()]
        ),
    }
    was, now = Fingerprints(old.let, was), Fingerprints(new.let, now)
    for subject, aspect in aspects.items():
        if aspect(old, was) != aspect(new, now):
            yield "contract", subject, "changed"
    if old.zero_workgroup_memory != new.zero_workgroup_memory:
        if new.zero_workgroup_memory:
            yield "contract", "workgroup memory", "must now start at zero"
        else:
            yield "body", "workgroup memory", "need no longer start at zero"
    for language in Language:
        before, after = _hashes(old, language), _hashes(new, language)
        if lost := before.keys() - after.keys():
            yield "contract", _label(language, lost), "removed"
        if gained := after.keys() - before.keys():
            yield "addition", _label(language, gained), "added"
        if any(after.get(dialect, found) != found for dialect, found in before.items()):
            yield "body", language.label, "changed"


def _label(language: Language, dialects: set[Dialect]) -> str:
    return language.label + (f" for {min(dialects)}" if len(dialects) < len(Dialect) else "")


def _hashes(step: Pass, language: Language) -> dict[Dialect, str]:
    """The hash of the file for each dialect. A file that is only renamed has not changed."""
    files = {dialect: step.files.get(language, dialect) for dialect in Dialect}
    return {dialect: file.sha256 for dialect, file in files.items() if file}
