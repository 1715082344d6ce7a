"""The fields of an op's `Call`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from shadergen.dtypes import fits
from shadergen.expressions.tree import names_in
from shadergen.pack.manifest import Op, Value, Variant


@dataclass(frozen=True)
class Axis:
    """An axis as a field. `values` starts with the default, even if no variant has it."""

    name: str
    kind: Literal["bool", "int", "float", "enum"]
    values: list[Value]
    added: bool


def exported_op(op: Op, exported: list[Variant]) -> Op:
    """The op without the `added` axes and attributes that no exported variant uses.

    A host that spells out every field of a call would stop compiling if they appeared.
    """
    ids = {variant.id for variant in exported}
    used = {name for variant in exported for name in _names_read(variant)}
    used.update(*(names_in(entry.when) for entry in op.prefer if entry.variant in ids))
    used.update(
        name
        for name, axis in op.axes.items()
        if any(variant.axes[name] != axis.default for variant in exported)
    )
    return replace(
        op,
        axes={name: each for name, each in op.axes.items() if name in used or not each.added},
        attributes={n: each for n, each in op.attributes.items() if n in used or not each.added},
    )


def describe_axis(op: Op, name: str, exported: list[Variant]) -> Axis:
    """An axis's field. Its type follows all the pack's values, so `--where` cannot change it."""
    default, added = op.axes[name].default, op.axes[name].added
    every = [default, *(variant.axes[name] for variant in op.variants)]
    values = list(dict.fromkeys([default, *(variant.axes[name] for variant in exported)]))
    types = {type(value) for value in every}
    if types == {bool}:
        return Axis(name, "bool", values, added)
    if types <= {int, float} and all(isinstance(v, float) or fits(v, "i64") for v in every):
        return Axis(name, "int" if types == {int} else "float", values, added)
    return Axis(name, "enum", values, added)


def _names_read(variant: Variant) -> Iterator[str]:
    """The names in a variant's expressions. A formula nests its names as a tree does."""
    trees = [*(rule.test for rule in variant.requires), *variant.when, *variant.let.values()]
    trees += [tree for tensor in variant.tensors.values() for tree in tensor.trees()]
    for step in variant.passes:
        trees += [*step.let.values(), *(step.workgroups or ())]
        for field in step.params.fields if step.params else ():
            trees += [each for each in (field.value, field.formula) if isinstance(each, str | list)]
    for tree in trees:
        yield from names_in(tree)
