"""Run-time expressions as the manifest stores them: `7`, `true`, `"rows"` or `[operator, ...]`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from shadergen import limits
from shadergen.diagnostics import ShadergenError
from shadergen.rounding import ceil_div

Tree = int | bool | str | list[Any]
Kind = Literal["int", "bool"]

LARGEST = 2**53 - 1


class Refusal(ShadergenError):
    """A call that a variant, or a whole op, cannot serve."""

    @property
    def reason(self) -> str:
        return self.diagnostics[0].message


ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "ceilDiv": ceil_div,
    "min": min,
    "max": max,
}
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SIGNATURES: dict[str, tuple[tuple[Kind, ...], Kind]] = {
    **dict.fromkeys(ARITHMETIC, (("int", "int"), "int")),
    **dict.fromkeys(COMPARISONS, (("int", "int"), "bool")),
    "and": (("bool", "bool"), "bool"),
    "or": (("bool", "bool"), "bool"),
    "not": (("bool",), "bool"),
    "if": (("bool", "int", "int"), "int"),
}
_PRECEDENCE = {"if": 1, "or": 2, "and": 3, "not": 4, "+": 6, "-": 6, "*": 7, "//": 7, "%": 7}
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 5)


def integers_of(scalars: Mapping[str, float]) -> dict[str, int]:
    """The part of a call that an expression can use."""
    return {name: value for name, value in scalars.items() if isinstance(value, int)}


def evaluate(tree: Tree, values: Mapping[str, int]) -> int:
    if isinstance(tree, int):
        return tree
    if isinstance(tree, str):
        result = values[tree]
    else:
        head, first = tree[0], evaluate(tree[1], values)
        if head == "if":
            return evaluate(tree[2 if first else 3], values)
        if head == "and":
            return first and evaluate(tree[2], values)
        if head == "or":
            return first or evaluate(tree[2], values)
        if head == "not":
            return not first
        second = evaluate(tree[2], values)
        if head in COMPARISONS:
            return COMPARISONS[head](first, second)
        try:
            result = ARITHMETIC[head](first, second)
        except ZeroDivisionError:
            raise Refusal(f"`{spell(tree)}` divides by zero") from None
    if not 0 <= result <= LARGEST:
        raise Refusal(f"`{spell(tree)}` is {result}, outside 0 to 2^53-1")
    return result


def spell(tree: Tree, context: int = 0) -> str:
    """The tree as a spec would write it."""
    if not isinstance(tree, list):
        return str(tree).lower() if isinstance(tree, bool) else str(tree)
    head, *operands = tree
    if head not in _PRECEDENCE:
        return f"{head}({', '.join(map(spell, operands))})"
    own = _PRECEDENCE[head]
    if head == "if":
        test, then, otherwise = operands
        text = f"{spell(then, own + 1)} if {spell(test, own + 1)} else {spell(otherwise, own)}"
    elif head == "not":
        text = f"not {spell(operands[0], own)}"
    else:
        text = f"{spell(operands[0], own)} {head} {spell(operands[1], own + 1)}"
    return f"({text})" if own < context else text


def leaves(tree: Tree) -> Iterator[int | str]:
    if isinstance(tree, list):
        for operand in tree[1:]:
            yield from leaves(operand)
    else:
        yield tree


def names_in(tree: Tree) -> set[str]:
    return {leaf for leaf in leaves(tree) if isinstance(leaf, str)}


def kind_of(tree: Tree) -> Kind:
    if isinstance(tree, list):
        return _SIGNATURES[tree[0]][1]
    return "bool" if isinstance(tree, bool) else "int"


def tree_error(tree: object, kind: Kind, names: set[str], depth: int = 0) -> str | None:
    """What keeps JSON from being a well-typed tree over `names`, if anything does."""
    if depth > limits.EXPRESSION_DEPTH:
        return f"it is nested deeper than the limit of {limits.EXPRESSION_DEPTH}"
    if isinstance(tree, list):
        signature = _SIGNATURES.get(tree[0]) if tree and isinstance(tree[0], str) else None
        if signature is None or len(signature[0]) != len(tree) - 1:
            return "it has an unknown operator, or the wrong number of operands"
        for operand, wanted in zip(tree[1:], signature[0], strict=True):
            if found := tree_error(operand, wanted, names, depth + 1):
                return found
    elif isinstance(tree, str):
        if tree not in names:
            return f"it uses the unknown name `{tree}`"
    elif not isinstance(tree, int) or not 0 <= tree <= LARGEST:
        return f"{tree!r} is not an integer from 0 to 2^53-1"
    return None if kind_of(tree) == kind else "it mixes integers and booleans"
