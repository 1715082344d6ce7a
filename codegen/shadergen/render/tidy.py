"""Laying rendered text out as a person would, so that templates need not count spaces."""

from __future__ import annotations

import functools
from typing import NamedTuple

_INDENTS = ["    " * level for level in range(21)]
_STATEMENT_ENDS = (";", "{", "}", ",", ":", "(")


class _Line(NamedTuple):
    """What one line says about the layout, whatever its neighbours."""

    text: str
    is_code: bool
    opens: int
    is_unfinished: bool
    starts_verbatim: bool


def tidy(text: str) -> list[tuple[int, str]]:
    """Each line indented by its brackets, with its index in `text`. Runs of blank lines shrink."""
    result = []
    depth, deepest = 0, len(_INDENTS) - 1
    previous, gap = "", None
    verbatim = continued = False
    for index, raw in enumerate(text.split("\n")):
        if verbatim:
            line = raw.rstrip()
            result.append((index, line))
            verbatim = line.endswith("\\") if previous.endswith("\\") else "*/" not in line
            previous = line
            continue
        line, is_code, opens, is_unfinished, verbatim = _read(raw)
        if not line:
            gap = index
            continue
        first = line[0]
        if gap is not None and previous and previous[-1] != "{" and first != "}":
            result.append((gap, ""))
        previous, gap = line, None
        level = depth - 1 if first in "})" else depth + (continued and first != "{")
        if level > 0 and first != "#":
            line = _INDENTS[level if level < deepest else deepest] + line
        result.append((index, line))
        if is_code:
            if opens:
                depth = max(depth + opens, 0)
            continued = is_unfinished and depth > 0
    return result


@functools.lru_cache(maxsize=1 << 14)
def _read(raw: str) -> _Line:
    line = raw.strip()
    code = line.partition("//")[0].rstrip()
    return _Line(
        line,
        is_code=bool(code) and not code.startswith(("/*", "#")),
        opens=code.count("{") + code.count("(") - code.count("}") - code.count(")"),
        is_unfinished=not code.endswith(_STATEMENT_ENDS) and not _is_argument(code),
        starts_verbatim=line.endswith("\\") or code.rfind("/*") > code.rfind("*/"),
    )


def _is_argument(code: str) -> bool:
    """Whether a line leaves a bracket open, which has already deepened the next."""
    return code.count("(") > code.count(")")
