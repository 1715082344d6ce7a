"""Implicit conversions, which WGSL allows only from the abstract types of constants."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Expr, Value, literal
from shadergen.translate.wgsl.types import Scalar, Type, scalar_of, with_scalar

# A longer abstract expression is written as its value.
_DEEPEST_KEPT = 16


def evaluate(token: int, function: Callable[..., Value], *arguments: Any) -> Value:
    """Calls a function of `constants`, and puts its error at a token."""
    try:
        return function(*arguments)
    except (ArithmeticError, ValueError) as error:
        raise SourceError(str(error), token) from None


def converts(source: Scalar, target: Scalar) -> bool:
    if source == types.ABSTRACT_INT:
        return target in types.NUMBERS
    return source == target or (source == types.ABSTRACT_FLOAT and target in types.FLOATS)


def common_scalar(given: Iterable[Type]) -> Scalar | None:
    """The scalar type that the scalars of all these types convert to, if there is one."""
    common = None
    for scalar in map(scalar_of, given):
        if common is None or converts(common, scalar):
            common = scalar
        elif not converts(scalar, common):
            return None
    return common


def coerce(expression: Expr, target: Type) -> Expr:
    """The expression as the type `target`, or an error."""
    if expression.type is target or expression.type == target:
        return expression
    scalar = scalar_of(target)
    fits = converts(scalar_of(expression.type), scalar)
    if not fits or with_scalar(expression.type, scalar) != target:
        raise SourceError(f"expected `{target}`, found `{expression.type}`", expression.token)
    return _retype(expression, scalar, _DEEPEST_KEPT)


def coerce_scalar(expression: Expr, scalar: Scalar) -> Expr:
    if scalar_of(expression.type) == scalar:
        return expression
    return coerce(expression, with_scalar(expression.type, scalar))


def concretize(expression: Expr) -> Expr:
    return coerce(expression, types.concrete(expression.type))


def _retype(expression: Expr, scalar: Scalar, depth: int) -> Expr:
    """An abstract constant in another type. It keeps its form where that gives the same value.

    So `2.0 / 3.0` stays a division, while `1 / 2` as a float becomes `0.0`.
    """
    token, kind, symbol = expression.token, expression.kind, expression.text
    value = evaluate(token, constants.convert, expression.value, scalar_of(expression.type), scalar)
    type = with_scalar(expression.type, scalar)
    if kind in ("literal", "name"):
        return replace(expression, type=type, value=value)
    arithmetic = kind in ("unary", "binary") and (
        scalar in types.INTEGERS or symbol in ("+", "-", "*", "/")
    )
    if depth and (arithmetic or kind in ("parentheses", "construct")):
        try:
            operands = [
                _retype(each, scalar, depth - 1) if scalar_of(each.type) in types.ABSTRACT else each
                for each in expression.operands
            ]
            values = [each.value for each in operands]
            again = value
            if kind == "unary":
                again = constants.unary(symbol, values[0], type)
            elif kind == "binary":
                left, right = operands
                again = constants.binary(
                    symbol, left.value, right.value, left.type, right.type, type
                )
            too_far = symbol in ("<<", ">>") and max(constants.flatten(values[1])) > 31
            if repr(again) == repr(value) and not too_far:
                return replace(expression, type=type, value=value, operands=operands)
        except (SourceError, ArithmeticError, ValueError):
            pass
    return literal(type, token, value)
