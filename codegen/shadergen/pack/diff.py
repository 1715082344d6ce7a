"""How two packs differ, and which of the differences a consumer must act on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from shadergen.expressions.tree import Tree
from shadergen.files import sha256
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Manifest, Op, Pass, Tensor, Variant, spell_value
from shadergen.pack.plan import LIMIT_NAMES, granule

Kind = Literal["contract", "body", "addition"]
Finding = tuple[Kind, str]


@dataclass(frozen=True)
class Change:
    """One difference, and the variants that have it. With none, it concerns the whole op."""

    kind: Kind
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
    found: dict[Finding, list[str]] = {finding: [] for finding in _op_findings(old, new)}
    for key in before | after:
        findings: list[Finding]
        if key not in after:
            findings = [("contract", "variant removed")]
        elif key not in before:
            findings = [("addition", "variant added")]
        else:
            findings = list(_variant_findings(before[key], after[key]))
        for finding in dict.fromkeys(findings):
            found.setdefault(finding, []).append(key)
    return [Change(kind, name, what, variants) for (kind, what), variants in found.items()]


def _op_findings(old: Op, new: Op) -> Iterator[Finding]:
    for name, axis in old.axes.items():
        if name not in new.axes:
            yield "contract", f"axis `{name}` removed"
        elif axis.default != new.axes[name].default:
            yield "contract", f"axis `{name}` now defaults to {spell_value(new.axes[name].default)}"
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
            kind: Kind = "contract" if attribute.default is None else "addition"
            yield kind, f"attribute `{name}` added"
        elif attribute != old.attributes[name]:
            yield "contract", f"attribute `{name}` has another type or default"
    shared = {v.id for v in old.variants} & {v.id for v in new.variants}
    if _selection_order(old, shared) != _selection_order(new, shared) or old.prefer != new.prefer:
        yield "body", "the order of selection changed"
    if (old.license and old.license.sha256) != (new.license and new.license.sha256):
        yield "body", "the licence changed"


def _selection_order(op: Op, shared: set[str]) -> set[tuple[str, ...]]:
    """Only variants with the same axes compete."""
    rivals: dict[str, list[str]] = {}
    for variant in op.variants:
        if variant.id in shared:
            rivals.setdefault(repr(sorted(variant.axes.items())), []).append(variant.id)
    return set(map(tuple, rivals.values()))


def _variant_findings(old: Variant, new: Variant) -> Iterator[Finding]:
    was, now = _Fingerprints(old.let), _Fingerprints(new.let)
    if any(new.axes.get(name, value) != value for name, value in old.axes.items()):
        yield "contract", "axis values changed"
    for role, group in (("input", "inputs"), ("output", "outputs"), ("scratch", "scratch")):
        before, after = getattr(old, group), getattr(new, group)
        for name in before | after:
            if name not in before or name not in after:
                yield "contract", f"{role} `{name}` {'added' if name in after else 'removed'}"
            elif was.tensor(old, name, before[name]) != now.tensor(new, name, after[name]):
                yield "contract", f"{role} `{name}` has another type, size or alias"
    tests = [{each.of(rule.test) for rule in v.requires} for each, v in ((was, old), (now, new))]
    if tests[1] - tests[0]:
        yield "contract", "`requires` has a new condition"
    elif old.requires != new.requires:
        yield "body", "`requires` is looser or reworded"
    if old.when != new.when:
        yield "body", "`when` changed"
    yield from _needs(old, new)
    if [step.name for step in old.passes] != [step.name for step in new.passes]:
        yield "contract", "passes changed"
        return
    for first, second in zip(old.passes, new.passes, strict=True):
        place = f" of pass `{first.name}`" if len(old.passes) > 1 else ""
        for kind, subject, verb in _pass_findings(first, second, was, now):
            yield kind, f"{subject}{place} {verb}"


def _needs(old: Variant, new: Variant) -> Iterator[Finding]:
    before, after = ({*variant.features, *variant.spirv_features} for variant in (old, new))
    yield from (("contract", f"needs the feature `{name}`") for name in sorted(after - before))
    yield from (("body", f"no longer needs `{name}`") for name in sorted(before - after))
    for name, words in LIMIT_NAMES.items():
        growth = getattr(new.limits, name) - getattr(old.limits, name)
        if growth:
            kind: Kind = "contract" if growth > 0 else "body"
            yield kind, f"needs {'more' if growth > 0 else 'fewer'} {words}"


def _pass_findings(
    old: Pass, new: Pass, was: _Fingerprints, now: _Fingerprints
) -> Iterator[tuple[Kind, str, str]]:
    aspects: dict[str, Callable[[Pass, _Fingerprints], object]] = {
        "bindings": lambda step, _: [
            (each.name, each.set, each.binding, each.kind, each.access) for each in step.bindings
        ],
        "params": lambda step, fingerprints: fingerprints.params(step),
        "constants": lambda step, _: (step.constants, step.overrides),
        "workgroup size": lambda step, _: step.workgroup_size,
        "grid": lambda step, fingerprints: [
            fingerprints.of(count) for count in step.workgroups or ()
        ],
    }
    was, now = _Fingerprints(old.let, was), _Fingerprints(new.let, now)
    for subject, aspect in aspects.items():
        if aspect(old, was) != aspect(new, now):
            yield "contract", subject, "changed"
    for language in Language:
        before, after = _hashes(old, language), _hashes(new, language)
        if before and not after:
            yield "contract", language.label, "removed"
        elif after and not before:
            yield "addition", language.label, "added"
        elif before != after:
            yield "body", language.label, "changed"


def _hashes(step: Pass, language: Language) -> list[str]:
    """A shared file may be renamed when another variant comes to use it, and that is no change."""
    files = [step.files.get(language, dialect) for dialect in Dialect]
    return [file.sha256 for file in files if file]


class _Fingerprints:
    """Fingerprints of expressions, which see through the names that `let` gives."""

    def __init__(self, lets: Mapping[str, Tree], outer: _Fingerprints | None = None) -> None:
        self._known: dict[str, str] = dict(outer._known) if outer else {}
        for name, tree in lets.items():
            self._known[name] = self.of(tree)

    def of(self, tree: Tree | float | None) -> str:
        if isinstance(tree, list):
            return sha256(repr([tree[0], *map(self.of, tree[1:])]))
        return self._known.get(tree, repr(tree)) if isinstance(tree, str) else repr(tree)

    def tensor(self, variant: Variant, name: str, tensor: Tensor) -> object:
        return tensor.dtype, tensor.alias, list(map(self.of, tensor.shape)), granule(variant, name)

    def params(self, step: Pass) -> object:
        if (params := step.params) is None:
            return None
        fields = [(f.name, f.type, f.offset, self.of(f.value)) for f in params.fields]
        return params.size, params.push_constants, params.set, params.binding, fields
