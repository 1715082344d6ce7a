"""Expanding an op's axes and tunables into the variants to build."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text
from shadergen.expressions.bounds import LIMIT_ERRORS
from shadergen.expressions.expression import Expression
from shadergen.migration import upgrade_notes
from shadergen.pack.manifest import Value, spell_value
from shadergen.spec import schema
from shadergen.spec.adoption import VARIANT_AXIS
from shadergen.spec.ids import PLAIN_WORD, variant_id
from shadergen.spec.load import KernelSpec, OpSpec
from shadergen.spec.request import VariantNames, VariantRequest
from shadergen.yaml_document import plain_value


@dataclass(frozen=True)
class VariantConfig:
    """One kernel, with a value for each axis and tunable. `values` adds the derived ones."""

    op: OpSpec
    kernel: KernelSpec
    axes: dict[str, Value]
    tunables: dict[str, Value]
    values: dict[str, Any]
    on_request: bool

    @functools.cached_property
    def id(self) -> str:
        return variant_id(self.op, self.kernel, self.axes | self.tunables)

    @property
    def unlisted(self) -> bool:
        """Whether a tunable has a value that the spec does not list."""
        listed = self.kernel.spec.tunables
        return any(self.tunables[name] not in values for name, values in listed.items())


def derive(scope: schema.Definitions, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with those that an op, a kernel or a pass derives from them."""
    result = dict(values)
    for name, source in scope.derive.items():
        result[str(name)] = Expression(source).value(result)
    return result


def expand(op: OpSpec, request: VariantRequest) -> list[VariantConfig]:
    """The variants that a request asks for: by axes, then kernel, then tunables, as written."""
    settings = dict(request.settings)
    axes = {
        str(name): [v for v in values if name not in settings or is_among(v, settings[name])]
        for name, values in op.spec.axes.items()
    }
    tunables = [_tunable_values(kernel, settings) for kernel in op.kernels]
    listed = sum(name == op.name for name, _ in request.choices)
    if 0 in (sizes := [_size(axes), sum(map(_size, tunables))]):
        return []
    _check_count(op, max(listed if request.choices else sizes[0], sizes[1]))
    where = Expression(request.where) if request.where else None
    asked = [*settings, *(axes if request.choices else ())]
    rules = [_leaving_out(op, kernel, asked, request.everything) for kernel in op.kernels]
    # Most of a matrix is, as a rule, left out by its axes alone or by its tunables alone.
    tunings = [
        [
            tuned
            for tuned in combinations(options)
            if (request.everything or _is_default_tuning(kernel, tuned, asked))
            and not _ruled_out(own, tuned, op.spec.derive | kernel.spec.derive)
        ]
        for kernel, options, own in zip(op.kernels, tunables, rules, strict=True)
    ]
    choices = [
        (chosen, kernel, tuning)
        for chosen in combinations(axes)
        if request.has_choice(op.name, chosen)
        for kernel, own, tuning in zip(op.kernels, rules, tunings, strict=True)
        if not _ruled_out(own, chosen)
    ]
    _check_count(op, sum(len(tuning) for _, _, tuning in choices))
    configs = []
    for chosen, kernel, tuning in choices:
        for tuned in tuning:
            config = make_config(op, kernel, dict(chosen), dict(tuned), asked)
            if not config or (config.on_request and not request.everything):
                continue
            if where is None or matches(where, config.kernel.name, config.values):
                configs.append(config)
    return configs


def _check_count(op: OpSpec, count: int) -> None:
    if count > limits.VARIANTS:
        message = f"{count:,} combinations are past the limit of {limits.VARIANTS:,} variants"
        raise LimitError(message, op.name.where)


def first_of_each_axes(op: OpSpec) -> Iterator[Iterator[VariantConfig]]:
    """For each choice of axes, its variants. They are made only as far as they are asked for."""
    axes: dict[str, list[Value]] = {str(name): values for name, values in op.spec.axes.items()}
    _check_count(op, _size(axes))

    def configs(chosen: dict[str, Value]) -> Iterator[VariantConfig]:
        # The last kernel is the most general, and so the likeliest to take these axes.
        for kernel in reversed(op.kernels):
            if not _ruled_out(_leaving_out(op, kernel, [], True), chosen):
                for tuned in combinations(_tunable_values(kernel, {})):
                    if config := make_config(op, kernel, chosen, tuned, []):
                        yield config

    return map(configs, combinations(axes))


def _leaving_out(
    op: OpSpec, kernel: KernelSpec, asked: list[str], everything: bool
) -> list[Expression]:
    rules = [Expression(source) for source in op.spec.exclude + kernel.spec.exclude]
    return rules if everything else rules + _on_request(op, kernel, asked)


def _ruled_out(
    rules: list[Expression], given: Mapping[str, Value], derived: Mapping[Text, Text] | None = None
) -> bool:
    """Whether these values, and what is `derived` from them alone, make one of the rules hold.

    A rule that fails is left for `make_config` to report, since another may exclude the variant.
    """
    values: dict[str, Any] = dict(given)

    def holds() -> bool:
        return any(_is_ready(rule, values) and rule.value(values) for rule in rules)

    try:
        if holds():
            return True
        for name, source in (derived or {}).items():
            if _is_ready(expression := Expression(source), values):
                values[str(name)] = expression.value(values)
        return bool(derived) and holds()
    except LimitError:
        raise
    except ShadergenError:
        return False


def _is_ready(rule: Expression, values: Mapping[str, Any]) -> bool:
    return all(map(values.__contains__, rule.names))


def matches(where: Expression, kernel: str, values: Mapping[str, Any]) -> bool:
    """Whether `--where` holds. It does not for a variant that lacks one of the names it reads."""
    try:
        return bool(where.root.value({"kernel": str(kernel), **values}))
    except jinja2.UndefinedError:
        return False
    except (Exception, *LIMIT_ERRORS) as error:
        raise where.failure(error) from None


def make_config(
    op: OpSpec,
    kernel: KernelSpec,
    axes: dict[str, Value],
    tunables: dict[str, Value],
    asked: list[str],
) -> VariantConfig | None:
    """The variant with these values, or None if it is excluded. `--set` gave the names `asked`."""
    values: dict[str, Any] = axes | tunables
    if named := op.named_variant(axes):
        values |= {str(k): str(v) if isinstance(v, str) else v for k, v in named.values.items()}
    pending = [Expression(source) for source in op.spec.exclude + kernel.spec.exclude]
    # Each rule is tried as soon as its names have values, so that it can shield a `derive`.
    for scope in (None, op.spec, kernel.spec):
        values = derive(scope, values) if scope else values
        ready = [rule for rule in pending if _is_ready(rule, values)]
        if any(rule.value(values) for rule in ready):
            return None
        pending = [rule for rule in pending if rule not in ready]
    on_request = not _is_default_tuning(kernel, tunables, asked) or any(
        rule.value(values) for rule in _on_request(op, kernel, asked)
    )
    return VariantConfig(op, kernel, axes, tunables, values, on_request)


def _is_default_tuning(kernel: KernelSpec, tuned: Mapping[str, Value], asked: list[str]) -> bool:
    """Whether `tunings` has these values. Setting a tunable that it names lifts the whole list."""
    tunings = kernel.spec.tunings
    if not tunings or any(name in tuning for tuning in tunings for name in asked):
        return True
    return any(all(tuned[name] == value for name, value in each.items()) for each in tunings)


def _on_request(op: OpSpec, kernel: KernelSpec, asked: list[str]) -> list[Expression]:
    """The `onRequest` rules that still hold, once `--set` has given the names `asked`.

    Setting a tunable lifts the rules about it. Setting an axis lifts those about no tunable.
    """
    rules = []
    for rule in map(Expression, op.spec.on_request + kernel.spec.on_request):
        subjects = _subjects(rule, op, kernel) if asked else set()
        if (subjects & kernel.spec.tunables.keys() or subjects).isdisjoint(asked):
            rules.append(rule)
    return rules


def sources_of(names: Iterable[str], derived: Mapping[Text, Text]) -> set[str]:
    """The names, and all those from which they are derived."""
    sources = set(names)
    for name, source in reversed(list(derived.items())):
        if name in sources:
            sources.update(Expression(source).names)
    return sources


def _subjects(rule: Expression, op: OpSpec, kernel: KernelSpec) -> set[str]:
    """The names that a rule is about. A named variant's values stand for the axis `variant`."""
    sources = sources_of(rule.names, op.spec.derive | kernel.spec.derive)
    return sources | ({VARIANT_AXIS} if sources.intersection(_variant_values(op)) else set())


def _variant_values(op: OpSpec) -> list[str]:
    """The names that named variants give values to. Each has them all."""
    return [str(name) for each in op.spec.variants[:1] for name in each.values]


def _size(matrix: Mapping[str, list[Value]]) -> int:
    return math.prod(map(len, matrix.values()))


def combinations(matrix: Mapping[str, list[Value]]) -> Iterator[dict[str, Value]]:
    for values in itertools.product(*matrix.values()):
        plain = (str(value) if isinstance(value, str) else value for value in values)
        yield dict(zip(matrix, plain, strict=True))


def is_among(value: Value, words: Sequence[str]) -> bool:
    """Whether one of the words of a `--set` spells this value."""
    return any(word == spell_value(value) or _same(plain_value(word), value) for word in words)


def _same(first: object, second: object) -> bool:
    return first == second and isinstance(first, bool) == isinstance(second, bool)


def _tunable_values(
    kernel: KernelSpec, settings: Mapping[str, Sequence[str]]
) -> dict[str, list[Value]]:
    return {
        str(name): list(dict.fromkeys(_tunable(name, word, listed) for word in settings[name]))
        if name in settings
        else listed
        for name, listed in kernel.spec.tunables.items()
    }


def _tunable(name: Text, word: str, listed: list[Value]) -> Value:
    """A tunable's value from `--set`. It need not be listed, but must be of a listed type."""
    for value in listed:
        if is_among(value, [word]):
            return value
    return check_tunable(name, plain_value(word), listed)


def check_tunable(name: Text, value: Value | None, listed: list[Value]) -> Value:
    """The value, if it looks like the listed ones. It must, since it becomes shader text."""
    kinds = set(map(type, listed))
    if isinstance(value, str):
        words = [other for other in listed if isinstance(other, str)]
        sound = value in listed or any(_form_of(word).fullmatch(value) for word in words)
    elif isinstance(value, bool) or value is None:
        sound = type(value) in kinds
    else:
        sound = (float in kinds or type(value) in kinds) and abs(value) < 2**63
    if not sound or value is None:
        examples = ", ".join(map(spell_value, listed))
        message = f"`{name}` takes values like {examples}, not `{value}`"
        raise ShadergenError(message, name.where, upgrade_notes(f"{name}={value}"))
    return value


def _form_of(word: str) -> re.Pattern[str]:
    """What looks like a word: as many sizes as `64x128` has, or else any plain word."""
    size = "[1-9][0-9]{0,5}"
    sizes = re.compile("x".join([size] * (word.count("x") + 1)))
    return sizes if "x" in word and sizes.fullmatch(word) else PLAIN_WORD


def variant_names(op: OpSpec) -> VariantNames:
    """What `--set` may name (an axis with its values, a tunable with None), and what `--where`
    may (a derived value with None)."""
    settable: dict[str, list[str] | None] = {
        str(name): None for kernel in op.kernels for name in kernel.spec.tunables
    }
    settable |= {str(name): list(map(spell_value, values)) for name, values in op.spec.axes.items()}
    scopes = [op.spec, *(kernel.spec for kernel in op.kernels)]
    named: dict[str, list[str] | None] = {"kernel": [str(kernel.name) for kernel in op.kernels]}
    for listed in (op.spec.axes, *(kernel.spec.tunables for kernel in op.kernels)):
        for name, values in listed.items():
            named[str(name)] = [*(named.get(name) or ()), *map(spell_value, values)]
    derived = [*_variant_values(op), *(str(name) for scope in scopes for name in scope.derive)]
    return settable, named | dict.fromkeys(derived)
