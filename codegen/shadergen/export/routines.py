"""The arithmetic of a variant's plan, in the order in which `pack.plan` works it out."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from shadergen.dtypes import DTYPES
from shadergen.export.names import is_identifier
from shadergen.expressions.tree import Tree, names_in, spell
from shadergen.pack import manifest
from shadergen.pack.plan import unlaunchable


@dataclass(frozen=True)
class Param:
    """Its value is a number, an attribute as it was given, or a checked expression."""

    name: str
    type: str
    offset: int
    origin: Literal["constant", "attribute", "expression"]
    value: Tree | float


@dataclass(frozen=True)
class Step:
    name: str
    lets: list[tuple[str, Tree]]
    workgroups: list[Tree]
    params: list[Param]
    params_size: int


@dataclass(frozen=True)
class Routine:
    """With a `refusal`, it does nothing but refuse."""

    refusal: str | None = None
    reads_call: bool = False
    dimensions: list[str] = field(default_factory=list)
    requires: list[tuple[Tree, str]] = field(default_factory=list)
    lets: list[tuple[str, Tree]] = field(default_factory=list)
    shapes: list[tuple[str, list[Tree]]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Test:
    """A variant's `when`, or a condition of `prefer`."""

    reads_call: bool
    dimensions: list[str]
    tree: Tree


def conjunction(op: manifest.Op, trees: list[Tree]) -> Test:
    used = _names(trees)
    whole = functools.reduce(lambda first, second: ["and", first, second], trees)
    return Test(bool(used), [name for name in op.dimensions if name in used], whole)


def routine_of(op: manifest.Op, variant: manifest.Variant) -> Routine:
    """Raises ValueError for params that no build would have laid out so."""
    if reason := unlaunchable(variant):
        return Routine(reason)
    tensors = variant.inputs | variant.outputs | variant.scratch
    shapes = [(name, tensor.shape) for name, tensor in tensors.items()]
    steps = [_step(op, step) for step in variant.passes]
    trees = [condition.test for condition in variant.requires] + list(variant.let.values())
    trees += [size for _, shape in shapes for size in shape]
    for step in steps:
        trees += [*(tree for _, tree in step.lets), *step.workgroups]
        trees += [param.value for param in step.params if not isinstance(param.value, float)]
    used = _names(trees)
    return Routine(
        reads_call=not used.isdisjoint([*op.dimensions, *op.attributes]),
        dimensions=[name for name in op.dimensions if name in used],
        requires=[(condition.test, _reason(condition)) for condition in variant.requires],
        lets=list(variant.let.items()),
        shapes=shapes,
        steps=steps,
    )


def _names(trees: Iterable[Tree]) -> set[str]:
    return {name for tree in trees for name in names_in(tree)}


def _reason(condition: manifest.Condition) -> str:
    rule = f"requires {spell(condition.test)}"
    return f"{condition.message} ({rule})" if condition.message else rule


def _step(op: manifest.Op, step: manifest.Pass) -> Step:
    params: list[Param] = []
    size, end = step.params.size if step.params else 0, 0
    for each in step.params.fields if step.params else []:
        width = DTYPES[each.type].bytes
        if each.offset < end or each.offset % width or size % width:
            raise ValueError(f"the param `{each.name}` is out of order or not aligned")
        if not is_identifier(each.name) or any(each.name == other.name for other in params):
            raise ValueError(f"`{each.name}` cannot name a param")
        params.append(_param(op, each))
        end = each.offset + width
    return Step(step.name, list(step.let.items()), step.workgroups or [], params, size)


def _param(op: manifest.Op, each: manifest.Field) -> Param:
    assert each.value is not None
    if isinstance(each.value, int | float):
        return Param(each.name, each.type, each.offset, "constant", each.value)
    if isinstance(each.value, str) and each.value in op.attributes:
        return Param(each.name, each.type, each.offset, "attribute", each.value)
    return Param(each.name, each.type, each.offset, "expression", each.value)
