"""Reading what glslc and glslangValidator print."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

from shadergen import limits
from shadergen.render.comments import without_comments
from shadergen.validate.shader import COMPILER_WARNING, ToolMessage

_GLSLC = re.compile(
    r"^(?P<file>\d+\.\w+)(?::(?P<line>\d+))?: (?P<kind>error|warning): (?P<text>.+)$", re.MULTILINE
)
_GLSLANG_VALIDATOR = re.compile(
    r"^(?P<kind>ERROR|WARNING): (?:\S+:(?P<line>\d+): )?(?P<text>.+)$", re.MULTILINE
)
_SUMMARY = re.compile(r"compilation terminated|\d+ compilation errors|missing #endif")
_UNDECLARED = re.compile(
    r"(?:undeclared identifier|no matching overloaded function found): `(\w+)`"
)
_DECLARED = re.compile(r"\b([A-Za-z_]\w*)(?=\s+[A-Za-z_]|\s*<)")
_KEYWORD = re.compile(
    r"void|bool|u?int|float|double|[biud]?vec[234]|d?mat[234](x[234])?|[iu]?(sampler|image|texture)\w*"
    r"|const|in|out|inout|uniform|buffer|shared|coherent|volatile|restrict|readonly|writeonly"
    r"|flat|smooth|noperspective|centroid|patch|sample|invariant|precise|precision|(high|medium|low)p"
    r"|struct|return|else|case|do"
)


def read_log(output: str, texts: Mapping[str, str]) -> dict[str, list[ToolMessage]]:
    """The messages of each file that has any. `texts` holds the files' text, by name."""
    found: dict[str, list[tuple[bool, int, str]]] = defaultdict(list)
    for match in [*_GLSLC.finditer(output), *_GLSLANG_VALIDATOR.finditer(output)]:
        # glslangValidator gets one file at a time.
        name = match.groupdict().get("file") or next(iter(texts))
        if name in texts:
            is_error = match["kind"].lower() == "error"
            found[name].append((is_error, int(match["line"] or 0), match["text"].strip()))
    return {name: _messages(said, texts[name]) for name, said in found.items()}


def _messages(said: list[tuple[bool, int, str]], text: str) -> list[ToolMessage]:
    warnings = [
        ToolMessage(_reworded(message), "glslang", line, warning=COMPILER_WARNING)
        for is_error, line, message in dict.fromkeys(said)
        if not is_error
    ]
    errors = [(line, message) for is_error, line, message in said if is_error]
    return [*(_distinct(errors, text) if errors else []), *warnings]


def _distinct(errors: list[tuple[int, str]], text: str) -> list[ToolMessage]:
    """The errors that are mistakes of their own, and no echo of an earlier one."""
    lines = ["", *without_comments(text).split("\n")]
    kept: dict[int, ToolMessage] = {}
    spoiled: set[str] = set()
    for line, raw in errors:
        message, code = _reworded(raw), lines[line] if line < len(lines) else ""
        undeclared = _UNDECLARED.match(message)
        echo = not line or line in kept or _SUMMARY.search(raw)
        # A name on a line that failed may have lost its declaration.
        if kept and (echo or (undeclared and undeclared[1] in spoiled)):
            spoiled.update(re.findall(r"\w+", code))
            continue
        if "unexpected IDENTIFIER" in message and (name := _unknown_type(code, text)):
            message = f"`{name}` is not a type that is known here: {message}"
        kept[line] = ToolMessage(message, "glslang", line)
        spoiled.update(re.findall(r"\w+", code))
        # What follows `#error`, as for a missing include, is not the shader that was meant.
        if raw.startswith("'#error") or len(kept) == limits.ERRORS_A_SHADER:
            break
    return list(kept.values())


def _unknown_type(code: str, text: str) -> str | None:
    """The name that stands where a declaration's type belongs. glslang does not say which."""
    names: list[str] = [
        name
        for name in _DECLARED.findall(code[:1000])
        if not _KEYWORD.fullmatch(name) and not re.search(rf"\bstruct\s+{name}\b", text)
    ]
    values = {name: re.findall(rf"#\s*define\s+{name}\b(.*)", text) for name in names}
    for name, own in values.items():
        if not own:
            return name
        # A macro with one definition is known to stand for it.
        word: str = own[0].strip()
        if len(own) == 1 and word.isidentifier() and not _KEYWORD.fullmatch(word):
            return word
    return next(iter(names), None)


def _reworded(message: str) -> str:
    """A message with its token last, where glslang has `'gama' : undeclared identifier`."""
    token, colon, rest = message.partition("' : ")
    if not colon or not token.startswith("'"):
        return message
    rest = " ".join(rest.split())
    return f"{rest}: `{token[1:]}`" if token[1:].strip() and token[1] != "#" else rest
