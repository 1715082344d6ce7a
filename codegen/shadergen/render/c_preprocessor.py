"""The C preprocessor for WGSL, by way of pcpp.

glslang's own preprocessor cannot serve: it refuses WGSL's literals, such as `1h` and `4294967296`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pcpp

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError
from shadergen.expressions.bounds import LIMIT_ERRORS, Overrun, bounded, check_output_size, explain
from shadergen.render.c_conditions import Condition
from shadergen.render.c_tokens import whole_tokens, would_join
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.includes import Line

_DEFINITION = re.compile(r"#\s*define\s+(\w+)(\(?)")
_ELIFDEF = re.compile(r"^[ \t]*#[ \t]*elif(n?)def\b", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w*")
_NEED_AN_OPERAND = ("define", "undef", "if", "ifdef", "ifndef", "elif", "pragma", "include")
# pcpp is slow, so a line that names no macro is replaced by this, which shows if it is in force.
_STAND_IN = ";"
# Python breaks lines at these too, which would put pcpp's line numbers out of step.
_OTHER_LINE_BREAKS = dict.fromkeys(map(ord, "\v\f\x1c\x1d\x1e\x85\u2028\u2029"), " ")


def preprocess(lines: Sequence[Line], defines: Mapping[str, str], path: Path) -> list[str]:
    """The text of each line, with macros expanded, and empty where the line is not in force.

    Includes must be in place already. Comments are dropped. A macro in `defines` outranks a
    `#define` of the same name, so that a file can hold defaults.
    """
    whole = without_wgsl_comments("\n".join(line for line, _ in lines))
    code = whole.translate(_OTHER_LINE_BREAKS).split("\n")
    given = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    as_is = _lines_without_macros(code, _DEFINITION.findall(given + whole))
    text = "\n".join(_STAND_IN if index in as_is else line for index, line in enumerate(code))
    engine = _Preprocessor([Location(path), *(where for _, where in lines)])
    pieces: list[list[str]] = [[] for _ in code]
    try:
        with bounded(f"preprocessing {path.name!r}"):
            engine.give(defines)
            size, last = 0, None
            for token in engine.parsegen(_ELIFDEF.sub(_as_elif, text) + "\n"):
                if token.type == "CPP_LINECONT" or token.value == "\n":
                    token.value = " "
                gap, last = " " * bool(last and would_join(last, token)), token
                pieces[min(token.lineno, len(code)) - 1].append(gap + token.value)
                check_output_size(size := size + len(token.value))
    except LIMIT_ERRORS as error:
        raise LimitError(explain(error), engine.place()) from None
    except (LookupError, AttributeError, TypeError, ValueError):
        # pcpp takes the shape of a directive, and of a macro's arguments, on trust.
        raise ShadergenError("the preprocessor cannot read this line", engine.place()) from None
    expanded = ["".join(each).rstrip() for each in pieces]
    return [code[i].rstrip() if line and i in as_is else line for i, line in enumerate(expanded)]


def _as_elif(directive: re.Match[str]) -> str:
    return f"#elif {'!' * len(directive[1])}defined "


def _lines_without_macros(code: list[str], definitions: list[tuple[str, str]]) -> set[int]:
    """The lines that no macro can change. Any line may hold a function-like macro's argument."""
    if any(bracket for _, bracket in definitions):
        return set()
    names = {name for name, _ in definitions} | {"__LINE__", "__COUNTER__"}
    return {
        index
        for index, line in enumerate(code)
        if line.strip()
        and "#" not in line
        and "\\" not in line
        and not (index and "\\" in code[index - 1])
        and names.isdisjoint(_WORD.findall(line))
    }


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    """pcpp, with located errors, a bound on expansion, and no way to a file or the clock."""

    def __init__(self, places: list[Location]) -> None:
        self._places = places
        self._given: set[str] = set()
        self._line = 0
        self._tokens = 0
        super().__init__()
        self.macros.clear()
        self.expand_filemacro = self.expand_linemacro = False
        self.evaluator = lambda tokens, **_: Condition([t.value for t in tokens if t.value.strip()])
        # For each file, what its last `#line` adds to the numbers of the lines after it.
        self._renumbered: dict[Path, int] = {}
        self._line_numbers: dict[int, int] = {}

    def tokenize(self, text: str) -> list[Any]:
        return whole_tokens(super().tokenize(text))

    def group_lines(self, input: str, abssource: str | None) -> Iterator[list[Any]]:
        for line in super().group_lines(input, abssource):
            for number in {token.lineno for token in line}:
                where = self.place(number)
                self._line_numbers[number] = where.line + self._renumbered.get(where.path, 0)
            yield whole_tokens(line)

    def give(self, defines: Mapping[str, str]) -> None:
        for name, value in defines.items():
            self.define(f"{name} {value}")
        self._given = set(self.macros)

    def place(self, line: int = 0) -> Location:
        return self._places[min(line or self._line, len(self._places) - 1)]

    def define(self, tokens: Any) -> None:
        if isinstance(tokens, str) or tokens[0].value not in self._given:
            super().define(tokens)

    def undef(self, tokens: Any) -> None:
        self._given.discard(tokens[0].value)
        super().undef(tokens)

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        if expanding_from:
            self._line = self.linemacro or self._line
            self._tokens += len(tokens)
            if self._tokens > limits.MACRO_TOKENS:
                raise Overrun(f"macros expand past the limit of {limits.MACRO_TOKENS:,} tokens")
        expanded = super().expand_macros(tokens, list(expanding_from))
        for token in expanded if not self.linemacrodepth else ():
            if token.value == "__LINE__":
                token.type, token.value = self.t_INTEGER, str(self._line_numbers[token.lineno])
        return expanded

    def include(self, tokens: Any, original_line: Any) -> NoReturn:
        raise ShadergenError('write this as `#include "name"`', self.place())

    def on_directive_handle(self, directive: Any, toks: list[Any], *_: object) -> bool:
        self._line = directive.lineno
        if directive.value in _NEED_AN_OPERAND and not toks:
            raise ShadergenError(f"`#{directive.value}` needs something after it", self.place())
        return True

    def on_directive_unknown(self, directive: Any, toks: list[Any], *_: object) -> bool:
        if directive.value == "error":
            raise ShadergenError("".join(each.value for each in toks) or "#error", self.place())
        if directive.value == "line" or directive.value.isdigit():
            first = directive if directive.value.isdigit() else self.expand_macros(toks)[0]
            self._renumbered[self.place().path] = int(first.value) - self.place().line - 1
        elif directive.value not in ("pragma", "warning"):
            message = f"the C preprocessor has no directive `#{directive.value}`"
            raise ShadergenError(message, self.place())
        return True

    def on_error(self, file: str, line: int, msg: str) -> NoReturn:
        if msg.startswith("Could not evaluate"):
            msg, line = "this condition is not an integer expression", 0
        raise ShadergenError(msg[0].lower() + msg[1:].strip(), self.place(line))
