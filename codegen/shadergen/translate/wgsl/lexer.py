"""The lexer: a module's text is cut into declarations, and each of those into tokens."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from shadergen.translate import limits
from shadergen.translate.errors import TranslationError

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_TOKEN = re.compile(
    rf"""((?:\s++|{_COMMENT})*+)(
        [A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+
      | 0[xX][0-9a-fA-F.]++(?:[pP][+-]?\d++)?\w*+
      | (?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?\w*+
      | <<=? | >>=? | && | \|\| | -> | \+\+ | -- | [-+*/%&|^<>=!]= | \S | \Z
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_TO_BRACE = re.compile(rf"(?:[^{{}}/]++|{_COMMENT}|/)*+(.?)", re.DOTALL)
_TO_BRACE_OR_SEMICOLON = re.compile(rf"(?:[^{{}};/]++|{_COMMENT}|/)*+(.?)", re.DOTALL)
_REST_OF_LINE = re.compile(r"[ \t]*+;?(?:[ \t]*+//[^\n]*+)?")
# Line breaks become newlines and direction marks spaces. What GLSL cannot hold becomes `?`.
_PLAIN_CHARACTERS = {
    **dict.fromkeys(map(ord, "\r\v\f\x85\u2028\u2029"), "\n"),
    **dict.fromkeys(map(ord, "\u200e\u200f"), " "),
    **dict.fromkeys([*range(0x09), *range(0x0E, 0x20), *range(0xD800, 0xE000)], "?"),
}
_COMMENT_START = re.compile(r"//[^\n]*|/\*")
_COMMENT_BRACKET = re.compile(r"/\*|\*/")


def normalize(text: str) -> str:
    """The text with one kind of line break, and with comments that GLSL reads as WGSL does.

    No token changes its line or column.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").translate(_PLAIN_CHARACTERS)
    # In GLSL, a backslash at the end of a comment would swallow the next line.
    text = (text + "\n").replace("\\\n", "\\.\n")
    return "".join(_flatten_comments(text)) if "/*" in text else text


def _flatten_comments(text: str) -> Iterator[str]:
    """Block comments nest in WGSL and not in GLSL, so inner brackets become `(*` and `*)`."""
    copied = position = 0
    while start := _COMMENT_START.search(text, position):
        position, depth = start.end(), int(start[0] == "/*")
        while depth:
            bracket = _COMMENT_BRACKET.search(text, position)
            if not bracket:
                raise TranslationError("this comment never ends", *locate(text, start.start()))
            position = bracket.end()
            depth += 1 if bracket[0] == "/*" else -1
            if depth:
                yield text[copied : bracket.start()]
                opens = bracket[0] == "/*"
                yield "*)" if not opens else "((" if text.startswith("/", position) else "(*"
                copied = position
    yield text[copied:]


def locate(text: str, offset: int) -> tuple[int, int]:
    """The line and column of an offset."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def split_declarations(text: str) -> Iterator[tuple[int, str]]:
    """Each declaration's offset and text, with the comments above it and the one beside it."""
    start = position = depth = braces = 0
    while start < len(text):
        found = (_TO_BRACE if depth else _TO_BRACE_OR_SEMICOLON).match(text, position)
        assert found
        position = found.end()
        mark = found[1]
        depth += (mark == "{") - (mark == "}")
        braces += 1
        # A declaration that is past the limit of tokens is cut short, for the parser to refuse.
        if depth <= 0 or not mark or braces > limits.TOKENS:
            rest = _REST_OF_LINE.match(text, position)
            assert rest
            position = rest.end()
            yield start, text[start:position]
            start, depth, braces = position, 0, 0


class Tokens:
    """The tokens of one declaration, which later stages refer to by index. The last is empty.

    `gaps` has the text before each token that follows a comment or a line break.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        pairs = _gaps_and_tokens(text)
        self.texts = tuple([token for _, token in pairs])
        self.gaps = {i: gap for i, (gap, _) in enumerate(pairs) if "\n" in gap or "/" in gap}

    def offset(self, token: int) -> int:
        """Where a token starts. The end of the text counts as the last token before it."""
        return self._offsets[2 * min(token, max(self.texts.index("") - 1, 0))]

    @functools.cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate(len(part) for pair in _gaps_and_tokens(self._text) for part in pair))


def _gaps_and_tokens(text: str) -> list[tuple[str, str]]:
    """Each token, after the text before it. The list stops just past the limit of tokens."""
    if len(text) < limits.TOKENS:
        return _TOKEN.findall(text)
    found = islice(_TOKEN.finditer(text), limits.TOKENS)
    return [*((each[1], each[2]) for each in found), ("", "")]
