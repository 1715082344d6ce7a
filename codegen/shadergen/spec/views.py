"""Views: tensors that start at an offset in their buffer, and whose rows lie a stride apart."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text
from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import MOST_ELEMENTS, Condition, View, view_attributes
from shadergen.spec import schema
from shadergen.spec.scope import Scope

# The trees for a tensor's size and conditions are at most this much deeper than its product.
_ADDED_DEPTH = 8


def check_depth(name: Text, shape: Sequence[Tree]) -> None:
    """Check that the trees which are built on a shape will be ones that a manifest can hold."""
    if len(shape) + max(map(_depth, shape), default=0) + _ADDED_DEPTH > limits.EXPRESSION_DEPTH:
        limit = f"the limit of {limits.EXPRESSION_DEPTH} levels"
        raise LimitError(f"the size of `{name}` is an expression nested past {limit}", name.where)


def _depth(tree: Tree) -> int:
    return 1 + max(map(_depth, tree[1:])) if isinstance(tree, list) else 0


def product(sizes: Sequence[Tree]) -> Tree:
    factors = [size for size in sizes if size != 1]
    return functools.reduce(lambda left, right: ["*", left, right], factors) if factors else 1


def view_axis(name: Text, tensor: schema.Argument, scope: Scope) -> int | None:
    """The axis whose stride a call gives, or None where the tensor is dense in this variant."""
    view = (
        tensor.view if isinstance(tensor.view, schema.View) else schema.View(condition=tensor.view)
    )
    if not tensor.takes_rows or not scope.holds(view.condition):
        return None
    if not 0 <= view.axis < len(tensor.shape):
        raise ShadergenError(f"`{name}` has no axis {view.axis} to take a stride", name.where)
    return view.axis


def make_view(name: str, axis: int, shape: Sequence[Tree]) -> View:
    """The view that a call's attributes give. A stride of 0 stands for dense."""
    offset, stride = view_attributes(name)
    return View(axis, offset, ["if", [">", stride, 0], stride, product(shape[axis + 1 :])])


def span(view: View, shape: Sequence[Tree]) -> Tree:
    """The number of elements from the start of a view's buffer to the end of its last row."""
    rows, row = product(shape[: view.axis + 1]), product(shape[view.axis + 1 :])
    end = ["+", ["+", view.offset, ["*", ["-", rows, 1], view.stride]], row]
    return ["if", [">", product(shape), 0], end, 0]


def view_conditions(name: str, axis: int, shape: Sequence[Tree], unit: int) -> Iterator[Condition]:
    """What a call's view must meet. Shaders reach the buffer `unit` elements at a time."""
    view, row = make_view(name, axis, shape), product(shape[axis + 1 :])
    yield Condition([">=", view.stride, row], f"the rows of `{name}` overlap")
    past = f"`{name}` ends past 32-bit indexing"
    yield Condition(["<=", span(view, shape), MOST_ELEMENTS], past)
    if unit > 1:
        starts, steps = (["==", ["%", each, unit], 0] for each in (view.offset, view.stride))
        aligned = f"the offset and stride of `{name}` must be multiples of {unit}"
        yield Condition(["and", starts, ["or", ["==", view.stride, row], steps]], aligned)
