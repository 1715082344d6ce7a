"""The value of an `#if`, by C's rules: 64 bits, unsigned where either operand is, truncating."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)([uU]?[lL]{0,2}|[lL]{1,2}[uU])")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {each: level for level, row in enumerate(_LEVELS, 1) for each in row.split()}


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"|": operator.or_, "^": operator.xor, "&": operator.and_},
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    **{"==": operator.eq, "<": operator.lt, ">": operator.gt},
    **{"!=": operator.ne, "<=": operator.le, ">=": operator.ge},
}


class _Number(NamedTuple):
    value: int
    unsigned: bool = False

    @classmethod
    def wrapped(cls, value: int, unsigned: bool) -> _Number:
        least = 0 if unsigned else -(2**63)
        return cls((value - least) % 2**64 + least, unsigned)


class Condition:
    """The tokens of a condition, with its macros expanded. A name that is left counts as 0."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._rest = ["", *reversed(tokens)]

    def value(self) -> int:
        """Raises `ValueError` or `ZeroDivisionError`."""
        number = self._conditional(live=True)
        self._expect("")
        return number.value

    def _expect(self, token: str) -> None:
        if self._rest.pop() != token:
            raise ValueError(token)

    def _conditional(self, live: bool) -> _Number:
        """An operand that is not `live` is read, but its division by zero is no error."""
        test = self._binary(1, live)
        if self._rest[-1] != "?":
            return test
        self._rest.pop()
        then = self._conditional(live and bool(test.value))
        self._expect(":")
        otherwise = self._conditional(live and not test.value)
        chosen = then if test.value else otherwise
        return _Number.wrapped(chosen.value, then.unsigned or otherwise.unsigned)

    def _binary(self, least: int, live: bool) -> _Number:
        left = self._unary(live)
        while (level := _PRECEDENCE.get(self._rest[-1], 0)) >= least:
            symbol = self._rest.pop()
            decided = symbol in ("&&", "||") and bool(left.value) == (symbol == "||")
            right = self._binary(level + 1, live and not decided)
            left = _combined(symbol, left, right, live)
        return left

    def _unary(self, live: bool) -> _Number:
        token = self._rest.pop()
        if token == "(":
            number = self._conditional(live)
            self._expect(")")
            return number
        if token in ("+", "-", "~", "!"):
            value, unsigned = self._unary(live)
            if token == "!":
                return _Number(int(not value))
            return _Number.wrapped({"+": value, "-": -value, "~": ~value}[token], unsigned)
        if token.isidentifier():
            return _Number(int(token == "true"))
        if not (found := _INTEGER.fullmatch(token)):
            raise ValueError(token)
        value = int(found[1], 8 if found[1].isdigit() and found[1][0] == "0" else 0)
        return _Number.wrapped(value, "u" in found[2].lower() or value >= 2**63)


def _combined(symbol: str, left: _Number, right: _Number, live: bool) -> _Number:
    if symbol in ("&&", "||"):
        return _Number(int((all if symbol == "&&" else any)([left.value, right.value])))
    if symbol in ("<<", ">>"):
        count = max(-64, min(64, right.value if symbol == "<<" else -right.value))
        return _Number.wrapped(
            left.value << count if count > 0 else left.value >> -count, left.unsigned
        )
    unsigned = left.unsigned or right.unsigned
    a, b = (_Number.wrapped(each.value, unsigned).value for each in (left, right))
    if symbol in _COMPARISONS:
        return _Number(int(_COMPARISONS[symbol](a, b)))
    return _Number.wrapped(_ARITHMETIC[symbol](a, b) if live else 0, unsigned)
