"""Constant evaluation. A value that WGSL does not allow raises ArithmeticError or ValueError."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.typed import Value
from shadergen.translate.wgsl.types import Matrix, Scalar, Type, Vector, scalar_of

_RANGES = {
    types.I32: range(-(2**31), 2**31),
    types.U32: range(2**32),
    types.ABSTRACT_INT: range(-(2**63), 2**63),
}
_FORMATS = {types.F32: "f", types.F16: "e", types.I32: "i", types.U32: "I"}
# A float converts to the nearest integer that both types can hold.
SATURATION = {
    (types.F32, types.I32): (-2147483648, 2147483520),
    (types.F32, types.U32): (0, 4294967040),
    (types.F16, types.I32): (-65504, 65504),
    (types.F16, types.U32): (0, 65504),
}


def each(function: Callable[..., Value], *values: Value) -> Value:
    """Applies a function to matching components. A scalar stands for all of its components."""
    for value in values:
        if isinstance(value, tuple):
            rows = [v if isinstance(v, tuple) else (v,) * len(value) for v in values]
            return tuple([each(function, *row) for row in zip(*rows, strict=True)])
    return function(*values)


def flatten(value: Value) -> list[Value]:
    return [x for part in value for x in flatten(part)] if isinstance(value, tuple) else [value]


def represent(number: Value, scalar: Scalar, wrap: bool = False) -> Value:
    """A number as the type holds it. With `wrap`, a concrete integer may overflow."""
    if scalar == types.BOOL:
        return bool(number)
    if scalar in _RANGES:
        held, number = _RANGES[scalar], int(number)
        if number in held:
            return number
        if wrap and scalar != types.ABSTRACT_INT:
            return (number - held.start) % 2**32 + held.start
    elif math.isfinite(number):
        code = "<" + _FORMATS.get(scalar, "d")
        try:
            return struct.unpack(code, struct.pack(code, float(number)))[0]
        except OverflowError:
            pass
    raise ValueError(f"{number} does not fit `{scalar}`")


def convert(value: Value, source: Scalar, target: Scalar) -> Value:
    if source in types.FLOATS and target in _RANGES:
        held = _RANGES[target]
        low, high = SATURATION.get((source, target), (held[0], held[-1]))
        return each(lambda number: int(min(max(number, low), high)), value)
    return each(lambda number: represent(number, target, source not in types.ABSTRACT), value)


def zero(type: Type) -> Value:
    if isinstance(type, types.SEQUENCES):
        return (zero(type.element),) * type.count
    if isinstance(type, Scalar):
        return represent(0, type)
    return tuple([zero(part) for part in types.parts(type)])


def bitcast(value: Value, source: Type, target: Type) -> Value:
    """None where the bits are an infinity or a NaN, which no literal can spell."""
    codes = [f"<{types.width(type)}{_FORMATS[scalar_of(type)]}" for type in (source, target)]
    numbers = struct.unpack(codes[1], struct.pack(codes[0], *flatten(value)))
    if not all(map(math.isfinite, numbers)):
        return None
    return numbers if isinstance(target, Vector) else numbers[0]


def _divide(a: Value, b: Value) -> Value:
    if not b:
        raise ZeroDivisionError("this divides by zero")
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _dot(a: Value, b: Value) -> Value:
    return sum(each(operator.mul, a, b))


def _transpose(matrix: Value) -> Value:
    return tuple(zip(*matrix, strict=True))


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * math.trunc(_divide(a, b)),
    "<<": lambda a, b: a << min(b, 64),
    ">>": operator.rshift,
    "^": operator.xor,
    **dict.fromkeys(("&", "&&"), operator.and_),
    **dict.fromkeys(("|", "||"), operator.or_),
    **{"==": operator.eq, "<": operator.lt, ">": operator.gt},
    **{"!=": operator.ne, "<=": operator.le, ">=": operator.ge},
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "!": operator.not_,
    "~": operator.invert,
}


def _result(value: Value, type: Type) -> Value:
    scalar = scalar_of(type)
    return each(lambda number: represent(number, scalar, wrap=True), value)


def unary(symbol: str, value: Value, type: Type) -> Value:
    return _result(each(_UNARY[symbol], value), type)


def binary(symbol: str, a: Value, b: Value, left: Type, right: Type, type: Type) -> Value:
    if symbol == "*" and isinstance(left, Matrix) and not isinstance(right, Scalar):
        columns = b if isinstance(right, Matrix) else (b,)
        product = tuple(tuple(_dot(row, column) for row in _transpose(a)) for column in columns)
        return _result(product if isinstance(right, Matrix) else product[0], type)
    if symbol == "*" and isinstance(left, Vector) and isinstance(right, Matrix):
        return _result(tuple(_dot(a, column) for column in b), type)
    return _result(each(_OPERATORS[symbol], a, b), type)


def _word(number: int) -> int:
    return number % 2**32


_COMPONENTWISE: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(math, name)
        for name in (
            *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "cos", "cosh"),
            *("degrees", "exp", "exp2", "floor", "ldexp", "log", "log2", "pow", "radians"),
            *("sin", "sinh", "sqrt", "tan", "tanh", "trunc"),
        )
    },
    **{"abs": abs, "min": min, "max": max, "round": round},
    "clamp": lambda x, low, high: min(max(x, low), high),
    "saturate": lambda x: min(max(x, 0), 1),
    "sign": lambda x: (x > 0) - (x < 0),
    "fract": lambda x: x - math.floor(x),
    "inverseSqrt": lambda x: 1 / math.sqrt(x),
    "fma": lambda a, b, c: a * b + c,
    "mix": lambda a, b, t: a * (1 - t) + b * t,
    "step": lambda edge, x: edge <= x,
    "select": lambda otherwise, then, condition: then if condition else otherwise,
    "countOneBits": lambda x: _word(x).bit_count(),
    "countLeadingZeros": lambda x: 32 - _word(x).bit_length(),
    "countTrailingZeros": lambda x: (x & -x).bit_length() - 1 if x else 32,
    "firstLeadingBit": lambda x: (~x if x < 0 else x).bit_length() - 1,
    "firstTrailingBit": lambda x: (x & -x).bit_length() - 1,
    "reverseBits": lambda x: int(f"{_word(x):032b}"[::-1], 2),
}
_WHOLE: dict[str, Callable[..., Any]] = {
    "all": lambda value: all(flatten(value)),
    "any": lambda value: any(flatten(value)),
    "dot": _dot,
    "length": lambda value: math.hypot(*flatten(value)),
    "distance": lambda a, b: math.dist(flatten(a), flatten(b)),
    "normalize": lambda value: each(operator.truediv, value, math.hypot(*value)),
    "transpose": _transpose,
}
BUILTINS = frozenset({*_COMPONENTWISE, *_WHOLE})


def builtin(name: str, values: list[Value], type: Type) -> Value:
    try:
        found = _WHOLE[name](*values) if name in _WHOLE else each(_COMPONENTWISE[name], *values)
    except (ArithmeticError, ValueError):
        raise ValueError(f"`{name}` has no finite value for these constants") from None
    return _result(found, type)
