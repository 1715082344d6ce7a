"""Where pcpp's tokens are not C's: a number is one token, and two tokens must not run together."""

from __future__ import annotations

import re
from typing import Any

# A number may have any letters and dots, and a sign after an exponent.
_NUMBER = re.compile(r"\.?\d(?:[eEpP][+-]|[\w.])*")
_JOINED = {
    *("++", "--", "&&", "||", "<<", ">>", "->", "//", "/*", "*/", "::"),
    *(f"{first}=" for first in "+-*/%&|^<>=!"),
}


def whole_tokens(tokens: list[Any]) -> list[Any]:
    """A line's tokens, with the pieces of each number, and of each name outside ASCII, joined."""
    whole: list[Any] = []
    for token in tokens:
        last = whole[-1] if whole else None
        text = last.value + token.value if last else ""
        if last and (text.isidentifier() or _NUMBER.fullmatch(text)):
            last.value, last.type = text, "CPP_ID" if text.isidentifier() else "CPP_INTEGER"
        else:
            whole.append(token)
    return whole


def would_join(left: Any, right: Any) -> bool:
    """Whether two tokens that a macro has brought together would be read as one."""
    if not left.value or not right.value or left.lexpos + len(left.value) == right.lexpos:
        return False
    pair = left.value[-1] + right.value[0]
    number = _NUMBER.fullmatch(left.value + right.value[0])
    return bool(pair in _JOINED or number or re.fullmatch(r"\w\w", pair))
