"""The ranges of unsigned expressions, which show where a guard would be needless."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Expr

_LARGEST = 2**32 - 1
_DEEPEST = 6
# The result of each of these is one of its operands, or is made of their components.
_PASSING = ("parentheses", "construct", "convert", "member", "index")


class _Range(NamedTuple):
    low: int
    high: int


_ANY = _Range(0, _LARGEST)


def upper_bound(expression: Expr, lets: Mapping[str | int, Expr]) -> int:
    """A number that no component of a u32 expression exceeds. `lets` has each `let`'s value."""
    return _range(expression, lets, _DEEPEST).high


def lower_bound(expression: Expr, lets: Mapping[str | int, Expr]) -> int:
    return _range(expression, lets, _DEEPEST).low


def _range(made: Expr, lets: Mapping[str | int, Expr], depth: int) -> _Range:
    scalar = types.scalar_of(made.type)
    if scalar == types.BOOL:
        return _Range(0, 1)
    if scalar != types.U32 or not types.width(made.type):
        return _ANY
    if made.value is not None:
        numbers = constants.flatten(made.value)
        return _Range(min(numbers), max(numbers))
    if not depth:
        return _ANY
    if made.kind == "name" and made.symbol and made.symbol.key in lets:
        return _range(lets[made.symbol.key], lets, depth - 1)
    if made.kind == "binary" or (made.kind == "builtin" and made.text in ("min", "max")):
        left, right = (_range(operand, lets, depth - 1) for operand in made.operands)
        found = _combined(made.text, left, right)
        # A result that may wrap around could be anything.
        return found if found.low >= 0 and found.high <= _LARGEST else _ANY
    if made.kind in _PASSING or (made.kind == "builtin" and made.text == "select"):
        count = {"index": 1, "builtin": 2}.get(made.kind)
        parts = [_range(operand, lets, depth - 1) for operand in made.operands[:count]]
        return _Range(min(part.low for part in parts), max(part.high for part in parts))
    return _ANY


def _combined(operator: str, a: _Range, b: _Range) -> _Range:
    """The range of `a operator b`, as if integers had no bounds."""
    match operator:
        case "+":
            return _Range(a.low + b.low, a.high + b.high)
        case "-":
            return _Range(a.low - b.high, a.high - b.low)
        case "*":
            return _Range(a.low * b.low, a.high * b.high)
        case "/" if b.low:
            return _Range(a.low // b.high, a.high // b.low)
        case "%" if b.low:
            return _Range(0, min(a.high, b.high - 1))
        case "<<" if b.high < 32:
            return _Range(a.low << b.low, a.high << b.high)
        case ">>":
            return _Range(0, a.high >> b.low if b.high < 32 else a.high)
        case "&":
            return _Range(0, min(a.high, b.high))
        case "|" | "^":
            return _Range(0, (1 << max(a.high, b.high).bit_length()) - 1)
        case "min":
            return _Range(min(a.low, b.low), min(a.high, b.high))
        case "max":
            return _Range(max(a.low, b.low), max(a.high, b.high))
    return _ANY
