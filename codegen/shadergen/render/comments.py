"""Shader text with its comments blanked, and every line where it was."""

from __future__ import annotations

import re
from collections.abc import Callable

_C_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_OPENING = re.compile(r"//[^\n]*|/\*")
_NESTING = re.compile(r"/\*|\*/")


def without_comments(text: str) -> str:
    """GLSL with its comments blanked. A block comment ends at the first `*/`."""
    return _C_COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def without_wgsl_comments(text: str) -> str:
    """WGSL with its comments blanked. They nest, and one that never ends is left as it is."""
    return _replace_wgsl_comments(text, lambda comment: " " + "\n" * comment.count("\n"))


def blanked_wgsl(text: str) -> str:
    """WGSL with a space for each character of its comments, so that no offset changes."""
    return _replace_wgsl_comments(text, lambda comment: " " * len(comment))


def _replace_wgsl_comments(text: str, replacement: Callable[[str], str]) -> str:
    kept, position = [], 0
    while opening := _OPENING.search(text, position):
        end, depth = opening.end(), int(opening[0] == "/*")
        while depth and (mark := _NESTING.search(text, end)):
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        if depth:
            break
        kept += [text[position : opening.start()], replacement(text[opening.start() : end])]
        position = end
    return "".join([*kept, text[position:]])
