"""Upper bounds of unsigned expressions, which show where a guard would be needless."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.translate.wgsl import constants
from shadergen.translate.wgsl.typed import Expr

LARGEST = 2**32 - 1
_DEEPEST = 6


def upper_bound(expression: Expr, lets: Mapping[str | int, Expr], depth: int = _DEEPEST) -> int:
    """No component of a u32 expression is greater. `lets` has the value of each `let`."""
    if expression.value is not None:
        return int(max(constants.flatten(expression.value)))
    kind, operator = expression.kind, expression.text
    if not depth:
        return LARGEST
    if kind == "name" and expression.symbol and expression.symbol.key in lets:
        return upper_bound(lets[expression.symbol.key], lets, depth - 1)
    if kind not in ("parentheses", "construct", "binary") and not (
        kind == "builtin" and operator == "min"
    ):
        return LARGEST
    bounds = [upper_bound(operand, lets, depth - 1) for operand in expression.operands]
    if kind in ("parentheses", "construct"):
        return max(bounds)
    left, right = bounds
    divisor = expression.operands[1].value
    if operator in ("&", "min"):
        return min(left, right)
    if operator in ("%", "/", ">>") and divisor is not None:
        least = int(min(constants.flatten(divisor)))
        if operator == ">>":
            return left >> min(least, 31)
        return min(left, right - 1) if operator == "%" else left // max(least, 1)
    if operator in ("+", "*") or (operator == "<<" and right < 32):
        return min(
            {"+": left + right, "*": left * right, "<<": left << right % 32}[operator], LARGEST
        )
    return LARGEST
