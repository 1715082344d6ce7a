"""The type and value of a literal."""

from __future__ import annotations

import functools
import re

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Expr, Value, literal

_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*)([iu]?)")
_DECIMAL = re.compile(r"((?:0|[1-9][0-9]*|[0-9]*\.[0-9]*|[0-9.]+[eE][+-]?[0-9]+))([fh]?)")
_HEXADECIMAL = re.compile(r"(0[xX][0-9a-fA-F.]+(?:[pP][+-]?[0-9]+)?)([fh]?)")
_SUFFIXES = {"i": types.I32, "u": types.U32, "f": types.F32, "h": types.F16}


def read_literal(text: str, token: int) -> Expr:
    """The literal keeps its digits, unless it is a hexadecimal float, which GLSL lacks."""
    try:
        scalar, value, digits = _read(text)
    except ValueError as error:
        raise SourceError(str(error), token) from None
    return literal(scalar, token, value, digits)


@functools.lru_cache(maxsize=1024)
def _read(text: str) -> tuple[types.Scalar, Value, str]:
    if text in ("true", "false"):
        return types.BOOL, text == "true", ""
    number: float
    try:
        if found := _INTEGER.fullmatch(text):
            number, digits, scalar = int(found[1], 0), found[1], types.ABSTRACT_INT
        elif found := _DECIMAL.fullmatch(text):
            number, digits, scalar = float(found[1]), found[1], types.ABSTRACT_FLOAT
        elif found := _HEXADECIMAL.fullmatch(text):
            number, digits, scalar = float.fromhex(found[1]), "", types.ABSTRACT_FLOAT
        else:
            raise ValueError(text)
    except (ValueError, OverflowError):
        raise ValueError(f"`{text}` is not a number") from None
    scalar = _SUFFIXES.get(found[2], scalar)
    return scalar, constants.represent(number, scalar), digits
