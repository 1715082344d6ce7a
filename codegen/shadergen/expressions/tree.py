"""Run-time expressions as the manifest stores them: `7`, `true`, `"rows"` or `[operator, ...]`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from shadergen import limits
from shadergen.diagnostics import ShadergenError
from shadergen.rounding import ceil_div

Tree = int | bool | str | list[Any]
Kind = Literal["int", "bool"]

# A call's dimensions and attributes, and the layouts of its views.
Argument = float | tuple[float, ...]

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
    "magicNumber": (("int",), "int"),
    "if": (("bool", "int", "int"), "int"),
}
_PRECEDENCE = {"if": 1, "or": 2, "and": 3, "not": 4, "+": 6, "-": 6, "*": 7, "//": 7, "%": 7}
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 5)


def item_names(name: str, count: int | None) -> list[str]:
    """The names by which trees know the items of a list, or with no `count`, a single value."""
    return [name] if count is None else [f"{name}[{index}]" for index in range(count)]


def flattened(call: Mapping[str, Argument]) -> dict[str, float]:
    """A call with each item of its lists under a name of its own."""
    flat: dict[str, float] = {}
    for name, value in call.items():
        if isinstance(value, tuple):
            flat.update(zip(item_names(name, len(value)), value, strict=True))
        else:
            flat[name] = value
    return flat


def integers_of(call: Mapping[str, Argument]) -> dict[str, int]:
    """The part of a call that an expression can use."""
    return {name: value for name, value in flattened(call).items() if isinstance(value, int)}


def magic_number(divisor: int) -> int:
    """The m for which `n // divisor` is `n * m >> 31 + ceil(log2(divisor))`, for any n < 2^31."""
    if not 0 <= divisor <= 2**31:
        raise Refusal(f"`magicNumber` takes 0 to 2^31, and not {divisor}")
    return divisor and ceil_div(1 << 31 + (divisor - 1).bit_length(), divisor)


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
        if head == "magicNumber":
            return magic_number(first)
        second = evaluate(tree[2], values)
        if head in COMPARISONS:
            return COMPARISONS[head](first, second)
        try:
            result = ARITHMETIC[head](first, second)
        except ZeroDivisionError:
            raise Refusal(f"`{spell(tree)}` divides by zero") from None
    if abs(result) > LARGEST:
        raise Refusal(f"`{spell(tree)}` is {result}, past ±(2^53-1)")
    return result


def evaluate_size(tree: Tree, values: Mapping[str, int]) -> int:
    """The value of a size or a count, which unlike a step on the way may not be negative."""
    if (size := evaluate(tree, values)) < 0:
        raise Refusal(f"`{spell(tree)}` is {size}, and a size cannot be negative")
    return size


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


def used_lets(lets: Mapping[str, Tree], uses: Iterable[Tree]) -> dict[str, Tree]:
    """The `let` values that some trees need, directly or through one another."""
    names = {name for tree in uses for name in names_in(tree)}
    for name, tree in reversed(list(lets.items())):
        if name in names:
            names |= names_in(tree)
    return {name: tree for name, tree in lets.items() if name in names}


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
    elif not isinstance(tree, int) or abs(tree) > LARGEST:
        return f"{tree!r} is not an integer within ±(2^53-1)"
    return None if kind_of(tree) == kind else "it mixes integers and booleans"
