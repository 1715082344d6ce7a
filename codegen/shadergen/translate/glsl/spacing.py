"""The source's comments and line breaks, and the marks that tie output to source positions."""

from __future__ import annotations

import re

from shadergen.translate.wgsl.lexer import Tokens

# `\1 N \2` says that what follows comes from token N. `\1 @N \2` starts declaration N, and with no
# number it starts generated text. The lexer lets neither character through from the source.
MARK = re.compile("\1(@?)([0-9]*)\2")
GENERATED = "\1@\2"
INDENT = "    "


def mark(token: int) -> str:
    return f"\1{token}\2"


def mark_declaration(index: int) -> str:
    return f"\1@{index}\2"


def separator(lead: str) -> str:
    """What puts one more statement beside the one that follows this lead."""
    if "\n" not in lead:
        return " "
    last = lead[lead.rfind("\n") + 1 :]
    return "\n" + last[: len(last) - len(last.lstrip())]


def insert(lead: str, generated: str) -> str:
    """A lead with generated text in it, after any comment that ends the line before."""
    if not generated:
        return lead
    first, newline, rest = lead.partition("\n")
    if "/*" in first or not newline or not generated.startswith("\n"):
        return generated + lead
    return first + generated + newline + rest


class Spacing:
    """Hands out each gap between tokens once. No comment is lost, though its token may be."""

    def __init__(self, tokens: Tokens) -> None:
        self.gaps = dict(tokens.gaps)
        self._comments = [token for token in reversed(self.gaps) if "/" in self.gaps[token]]

    def inside(self, token: int, default: str = "") -> str:
        """The gap before a token in the middle of a statement."""
        return self.gaps.pop(token) + mark(token) if token in self.gaps else default

    def lead(self, token: int, default: str = " ") -> str:
        """The gap before a statement or a brace, after any comments that were passed over."""
        own = self.gaps.pop(token, default)
        passed = []
        while self._comments and self._comments[-1] < token:
            if gap := self.gaps.pop(self._comments.pop(), ""):
                passed.append(gap.rstrip())
        if not passed:
            return own
        parts = [passed[0], *(_on_a_new_line(part) for part in [*passed[1:], own])]
        return "".join(parts)


def _on_a_new_line(gap: str) -> str:
    return gap if gap.lstrip(" \t").startswith("\n") else "\n" + gap
