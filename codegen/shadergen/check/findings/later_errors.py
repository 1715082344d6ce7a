"""The errors after the first, in WGSL.

naga and Tint stop at the first error. So the declaration that holds it is emptied or removed, and
the same compiler is asked again. That finds one error in each declaration.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from shadergen import limits
from shadergen.languages import Dialect
from shadergen.render.comments import without_wgsl_comments
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Shader, ToolMessage

_DELIMITER = re.compile(r"[{};]")
_FUNCTION = re.compile(r"\bfn\s+\w+\s*\(")
_DIRECTIVE = re.compile(r"(enable|requires|diagnostic)\b")
_ATTRIBUTE = re.compile(r"@\s*\w+\s*(\([^()]*\))?")
_DECLARED = re.compile(
    r"\b(?:fn\s+\w+\s*\(|(?:(?:struct|const|override|alias|var)\s|var\s*<[\w\s,]*>)\s*\w+\s*[{:=;])"
)
_UNKNOWN_NAME = re.compile(r"(?:no definition in scope for|unresolved [\w ]+?) [`'](\w+)")


@dataclass
class _Search:
    """What is left of one shader, its last error, and the errors that count so far.

    `removed` holds the words of the declarations that were removed. With `lost_a_name`, one of
    those was too broken to tell what it declared, so any unknown name may be its echo.
    """

    shader: Shader
    last: ToolMessage
    errors: list[ToolMessage]
    removed: set[str] = field(default_factory=set)
    lost_a_name: bool = False

    def set_aside(self) -> bool:
        """Take the cause of the last error out of the shader. Returns whether that was possible."""
        code = without_wgsl_comments(self.shader.text)
        span = _declaration_at(code, self.last.line)
        if span is None or _DIRECTIVE.match(code, span[0]):
            return False
        start, end = span
        old = code[start:end]
        new = _with_empty_body(old)
        if new in (None, old):
            new = "\n" * old.count("\n")
            self.removed.update(re.findall(r"\w+", old))
            self.lost_a_name |= not _DECLARED.search(old.partition("{")[0] + "{")
        text = f"{code[:start]}{new}{code[end:]}"
        self.shader = replace(self.shader, text=text, dialect=Dialect(self.last.tool))
        return True

    def add(self, error: ToolMessage) -> None:
        """Take the next error, which counts unless it only echoes an earlier one."""
        self.last, unknown = error, _UNKNOWN_NAME.search(error.message)
        # A name that is missing everywhere is one mistake.
        repeated = any(error.message == e.message or error.line == e.line for e in self.errors)
        echo = unknown and (self.lost_a_name or unknown[1] in self.removed)
        if not repeated and not echo:
            self.errors.append(error)


def later_errors(
    failed: Mapping[Shader, ToolMessage], runner: Runner
) -> dict[Shader, list[ToolMessage]]:
    """The errors that each shader has after its first. `failed` holds each shader's first error."""
    searches = {shader: _Search(shader, error, [error]) for shader, error in failed.items()}
    pending = list(searches.values())
    for _ in range(limits.ERRORS_A_SHADER - 1):
        asked = [search for search in pending if search.set_aside()]
        if not asked:
            break
        results, pending = runner.validate(search.shader for search in asked), []
        for search in asked:
            if (error := results[search.shader].error) and error.line:
                search.add(error)
                pending.append(search)
    return {shader: search.errors[1:] for shader, search in searches.items()}


def _with_empty_body(declaration: str) -> str | None:
    """A function that does nothing, in the same lines. None if the declaration is no function."""
    signature, brace, body = declaration.partition("{")
    if not brace or not _FUNCTION.search(signature):
        return None
    result = " ".join(_ATTRIBUTE.sub("", signature.partition("->")[2]).split())
    return (
        signature + "{" + (f"return {result}();" if result else "") + "\n" * body.count("\n") + "}"
    )


def _declaration_at(code: str, line: int) -> tuple[int, int] | None:
    """The start and end of the first declaration on a line, if the shader's braces are in pairs."""
    if not line or code.count("{") != code.count("}"):
        return None
    last_line, counted = 1, 0
    for start, end in _declarations(code):
        last_line, counted = last_line + code.count("\n", counted, end), end
        if last_line >= line:
            return (start, end) if last_line - code.count("\n", start, end) <= line else None
    return None


def _declarations(code: str) -> Iterator[tuple[int, int]]:
    """The start and end of each declaration at module scope, which ends in `;` or `}`."""
    depth = before = 0
    for delimiter in _DELIMITER.finditer(code):
        depth += {"{": 1, "}": -1, ";": 0}[delimiter[0]]
        if depth == 0:
            end = delimiter.end()
            yield end - len(code[before:end].lstrip()), end
            before = end
