"""Laying rendered text out as a person would, so that templates need not count spaces."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

_INDENT = "    "
_DEEPEST = 20
_PARAGRAPH_BREAK = re.compile(r"\n(?=\n)")
_LONGEST_REMEMBERED = 16_384
_STATEMENT_ENDS = (";", "{", "}", ",", ":", "(")


class _Line(NamedTuple):
    """What one line says about the layout, whatever its neighbours."""

    text: str
    is_code: bool
    opens: int
    is_unfinished: bool
    starts_verbatim: bool


class _State(NamedTuple):
    """What the lines so far leave to the next. `ending` is the last character that was written."""

    depth: int = 0
    ending: str = ""
    after_blank: bool = False
    verbatim: bool = False
    continued: bool = False


def tidy(text: str) -> str:
    """The text with each line indented by its brackets. Runs of blank lines shrink to one."""
    parts, state = [], _State()
    for paragraph in _PARAGRAPH_BREAK.split(text):
        lay_out = _remembered if len(paragraph) < _LONGEST_REMEMBERED else _paragraph
        part, state = lay_out(paragraph, state)
        parts.append(part)
    return "".join(parts)


def kept_lines(text: str) -> list[int]:
    """For each line of `tidy(text)`, its index among the lines of the text."""
    return [index for index, _ in _lay_out(text, _State())[0]]


def _paragraph(text: str, state: _State) -> tuple[str, _State]:
    lines, state = _lay_out(text, state)
    return "".join([f"{line}\n" for _, line in lines]), state


# The variants of a kernel share most of their paragraphs.
_remembered = functools.lru_cache(maxsize=1024)(_paragraph)


def _lay_out(text: str, state: _State) -> tuple[list[tuple[int, str]], _State]:
    result = []
    depth, ending, after_blank, verbatim, continued = state
    for index, raw in enumerate(text.split("\n")):
        if verbatim:
            line = raw.rstrip()
            result.append((index, line))
            verbatim = line.endswith("\\") if ending == "\\" else "*/" not in line
            ending = line[-1:]
            continue
        line, is_code, opens, is_unfinished, verbatim = _read(raw)
        if not line:
            after_blank = True
            continue
        first = line[0]
        if after_blank and ending not in ("", "{") and first != "}":
            result.append((index - 1, ""))
        ending, after_blank = line[-1], False
        level = depth - 1 if first in "})" else depth + (continued and first != "{")
        if level > 0 and first != "#":
            line = _INDENT * min(level, _DEEPEST) + line
        result.append((index, line))
        if is_code:
            if opens:
                depth = max(depth + opens, 0)
            continued = is_unfinished and depth > 0
    return result, _State(depth, ending, after_blank, verbatim, continued)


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
