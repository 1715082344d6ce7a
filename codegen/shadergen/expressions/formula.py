"""Formulas: the floating-point expressions that compute a param, as the manifest stores them.

A formula is a number, the name of an f32 attribute, `["float", TREE]` for an integer expression,
or `[operator, left, right]`. Planners compute it in doubles.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from shadergen import limits
from shadergen.dtypes import F32_LARGEST, pack_scalar, unpack_scalar
from shadergen.expressions.tree import Refusal, Tree, evaluate, tree_error

Formula = float | str | list[Any]

INTEGER = "float"
OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
    "min": min,
    "max": max,
}


def compute(formula: Formula, scalars: Mapping[str, float], values: Mapping[str, int]) -> float:
    """A formula's value. Every step of it must be a finite f32, or the call is refused."""
    if isinstance(formula, list) and formula[0] == INTEGER:
        return float(evaluate(formula[1], values))
    try:
        if isinstance(formula, list):
            left, right = (compute(each, scalars, values) for each in formula[1:])
            result = OPERATORS[formula[0]](left, right)
        elif isinstance(formula, str):
            # A host in C or Rust holds the attribute as an f32, so every planner starts from that.
            result = unpack_scalar(pack_scalar(scalars[formula], "f32"), "f32")
        else:
            result = formula
    except (ArithmeticError, ValueError):
        result = math.nan
    if not abs(result) <= F32_LARGEST:
        raise Refusal("a computed param is not a finite f32")
    return result


def integer_trees(formula: Formula) -> Iterator[Tree]:
    """The integer expressions inside a formula."""
    if isinstance(formula, list) and formula[0] == INTEGER:
        yield formula[1]
    elif isinstance(formula, list):
        for operand in formula[1:]:
            yield from integer_trees(operand)


def formula_error(
    formula: object, floats: Collection[str], integers: set[str], depth: int = 0
) -> str | None:
    """What keeps JSON from being a formula over these attributes and integers, if anything does."""
    if depth > limits.EXPRESSION_DEPTH:
        return f"it is nested deeper than the limit of {limits.EXPRESSION_DEPTH}"
    match formula:
        case ["float", tree]:
            return tree_error(tree, "int", integers, depth)
        case [str(head), left, right] if head in OPERATORS:
            found = (formula_error(each, floats, integers, depth + 1) for each in (left, right))
            return next(filter(None, found), None)
        case str(name):
            return None if name in floats else f"`{name}` is not an f32 attribute"
        case float(number) if abs(number) <= F32_LARGEST:
            return None
    return "it has an unknown operator, or a number that is not a finite f32"
