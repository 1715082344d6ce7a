"""The arithmetic of a variant's plan, in the order in which `pack.plan` works it out."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from shadergen.dtypes import DTYPES
from shadergen.export.layouts import Layouts, layouts_of
from shadergen.export.names import is_identifier
from shadergen.expressions.formula import INTEGER, Formula
from shadergen.expressions.tree import Tree, names_in, used_lets
from shadergen.pack import manifest
from shadergen.pack.layouts import Operand
from shadergen.pack.plan import guard_count, preconditions, reason_of, unlaunchable


@dataclass(frozen=True)
class Param:
    """A field of a pass's params.

    Its value is a number, an attribute as it was given, a checked integer expression, or a formula.
    """

    name: str
    type: str
    offset: int
    origin: Literal["constant", "attribute", "expression", "formula"]
    value: Tree | Formula


@dataclass(frozen=True)
class Sizing:
    """How a tensor is sized. Without `bytes` it is dense. `view` is its offset and its stride.

    With `shared`, the routine of that name does the work instead. With `placement`, the tensor
    has been laid out, at that index.
    """

    name: str
    shape: list[Tree] = field(default_factory=list)
    bytes: Tree | None = None
    view: list[Tree] = field(default_factory=list)
    shared: str | None = None
    placement: int | None = None


@dataclass(frozen=True)
class PassRoutine:
    """The arithmetic of one pass. An indirect pass has no `workgroups`."""

    name: str
    lets: list[tuple[str, Tree]]
    workgroups: list[Tree]
    params: list[Param]
    params_size: int


@dataclass(frozen=True)
class Routine:
    """The arithmetic of a variant, or a part of it that variants share.

    With a `refusal`, it does nothing but refuse. `checks` names a routine to call first. The
    first `guards` of `requires` come before the `groups` are laid out.
    """

    refusal: str | None = None
    checks: str | None = None
    reads_call: bool = False
    dimensions: list[str] = field(default_factory=list)
    requires: list[tuple[Tree, str]] = field(default_factory=list)
    lets: list[tuple[str, Tree]] = field(default_factory=list)
    tensors: list[Sizing] = field(default_factory=list)
    steps: list[PassRoutine] = field(default_factory=list)
    guards: int = 0
    groups: list[tuple[int, list[Operand]]] = field(default_factory=list)


@dataclass(frozen=True)
class Predicate:
    """A condition on a call: a variant's `when`, or that of an entry of `prefer`."""

    reads_call: bool
    dimensions: list[str]
    lets: list[tuple[str, Tree]]
    tree: Tree
    groups: list[tuple[int, list[Operand]]]


def conjunction(op: manifest.Op, variant: manifest.Variant, trees: list[Tree]) -> Predicate:
    layouts = layouts_of(variant)
    lets = used_lets(variant.let, trees)
    all_trees = [*trees, *lets.values()]
    if _names(all_trees).isdisjoint(layouts.members):
        layouts = Layouts()
    used = _names([*all_trees, *(size for each in layouts.operands for size in each.fixed)])
    whole = functools.reduce(lambda first, second: ["and", first, second], trees)
    dimensions = [name for name in op.dimensions if name in used]
    named = [(name, layouts.renamed(tree)) for name, tree in lets.items()]
    return Predicate(bool(used), dimensions, named, layouts.renamed(whole), layouts.groups)


def routine_of(
    op: manifest.Op, variant: manifest.Variant, share: Callable[[str, Routine], str]
) -> Routine:
    """A variant's routine. Raises ValueError for params that no build would have laid out so.

    A view's arithmetic is long, and is the same in most variants. So it goes to `share`, which
    takes a hint for a name and a routine, and gives that routine's name.
    """
    if reason := unlaunchable(variant):
        return Routine(reason)
    layouts, conditions = layouts_of(variant), preconditions(op, variant)
    renamed = layouts.renamed
    requires = [(renamed(condition.test), reason_of(condition)) for condition in conditions]
    checks = None
    if requires and variant.view_attributes() and not layouts.groups:
        checks, requires = share("requires", _with_names(op, Routine(requires=requires))), []
    tensors = []
    for name, tensor in variant.tensors.items():
        view = [tensor.view.offset, tensor.view.stride] if tensor.view else []
        shape = list(map(renamed, tensor.shape))
        sizing = Sizing(name, shape, renamed(tensor.bytes), list(map(renamed, view)))
        if (placement := layouts.index_of(tensor.alias or name)) is not None:
            sizing = Sizing(name, placement=placement)
        elif view and _names(tensor.trees()).isdisjoint([*variant.let, *layouts.members]):
            part = _with_names(op, Routine(tensors=[sizing]))
            sizing = Sizing(name, shared=share(f"{name} view", part))
        tensors.append(sizing)
    routine = Routine(
        checks=checks,
        requires=requires,
        lets=[(name, renamed(tree)) for name, tree in variant.let.items()],
        tensors=tensors,
        steps=[_step(op, step, layouts) for step in variant.passes],
        guards=guard_count(conditions, list(layouts.members)) if layouts.groups else 0,
        groups=layouts.groups,
    )
    return _with_names(op, routine)


def _with_names(op: manifest.Op, routine: Routine) -> Routine:
    """The routine, with what it reads of a call filled in."""
    trees = [tree for tree, _ in routine.requires] + [tree for _, tree in routine.lets]
    trees += [size for _, operands in routine.groups for each in operands for size in each.fixed]
    for tensor in routine.tensors:
        trees += [*tensor.shape, *tensor.view, tensor.bytes or 0]
    for step in routine.steps:
        trees += [*(tree for _, tree in step.lets), *step.workgroups]
        # A formula nests its names as a tree does.
        trees += [param.value for param in step.params if not isinstance(param.value, float)]
    used = _names(trees)
    passes_call_on = bool(routine.checks or routine.groups) or any(
        tensor.shared for tensor in routine.tensors
    )
    return replace(
        routine,
        reads_call=passes_call_on or not used.isdisjoint([*op.dimensions, *op.scalar_types()]),
        dimensions=[name for name in op.dimensions if name in used],
    )


def formula_operators(routine: Routine) -> set[str]:
    """The head of every operation in a routine's formulas. It is empty if there is no formula."""

    def heads(formula: Formula) -> set[str]:
        if not isinstance(formula, list) or formula[0] == INTEGER:
            return {INTEGER}
        return {formula[0]}.union(*map(heads, formula[1:]))

    params = [param for step in routine.steps for param in step.params]
    return {head for param in params if param.origin == "formula" for head in heads(param.value)}


def _names(trees: Iterable[Tree]) -> set[str]:
    return {name for tree in trees for name in names_in(tree)}


def _step(op: manifest.Op, step: manifest.Pass, layouts: Layouts) -> PassRoutine:
    params: list[Param] = []
    size, end = step.params.size if step.params else 0, 0
    for each in step.params.fields if step.params else []:
        width = DTYPES[each.type].bytes
        if each.offset < end or each.offset % width or size % width:
            raise ValueError(f"the param `{each.name}` is out of order or not aligned")
        if not is_identifier(each.name) or any(each.name == other.name for other in params):
            raise ValueError(f"`{each.name}` cannot name a param")
        param = _param(op, each)
        params.append(replace(param, value=layouts.renamed(param.value)))
        end = each.offset + width
    workgroups = [] if step.indirect else list(map(layouts.renamed, step.workgroups or []))
    lets = [(name, layouts.renamed(tree)) for name, tree in step.let.items()]
    return PassRoutine(step.name, lets, workgroups, params, size)


def _param(op: manifest.Op, each: manifest.Field) -> Param:
    if each.value is None:
        assert each.formula is not None
        return Param(each.name, each.type, each.offset, "formula", each.formula)
    if isinstance(each.value, int | float):
        return Param(each.name, each.type, each.offset, "constant", each.value)
    numbers = [name for name, kind in op.scalar_types().items() if kind != "bool"]
    if isinstance(each.value, str) and each.value in numbers:
        return Param(each.name, each.type, each.offset, "attribute", each.value)
    return Param(each.name, each.type, each.offset, "expression", each.value)
