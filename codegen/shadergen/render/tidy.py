"""Laying rendered text out as a person would, so that templates need not count spaces."""

from __future__ import annotations

from collections.abc import Iterator

_INDENT = "    "
_DEEPEST = 20
_STATEMENT_ENDS = (";", "{", "}", ",", ":", "(")


def tidy(text: str) -> Iterator[tuple[int, str]]:
    """Each line indented by its brackets, with its index in `text`. Runs of blank lines shrink."""
    depth = 0
    previous, gap = "", None
    verbatim = continued = False
    for index, raw in enumerate(text.split("\n")):
        line = raw.strip()
        if verbatim:
            yield index, raw.rstrip()
            verbatim = line.endswith("\\") if previous.endswith("\\") else "*/" not in line
            previous = line
            continue
        if not line:
            gap = index
            continue
        if gap is not None and previous and not previous.endswith("{") and line[0] != "}":
            yield gap, ""
        previous, gap = line, None
        code = line.partition("//")[0].rstrip()
        verbatim = line.endswith("\\") or code.rfind("/*") > code.rfind("*/")
        if line[0] == "#":
            yield index, line
            continue
        level = depth - (line[0] in "})") + (continued and line[0] not in "{})")
        yield index, _INDENT * min(level, _DEEPEST) + line
        if code and not code.startswith("/*"):
            depth += code.count("{") + code.count("(") - code.count("}") - code.count(")")
            depth = max(depth, 0)
            continued = depth > 0 and not code.endswith(_STATEMENT_ENDS) and not _is_argument(code)


def _is_argument(code: str) -> bool:
    """Whether a line leaves a bracket open, which has already deepened the next."""
    return code.count("(") > code.count(")")
