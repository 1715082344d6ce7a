"""The errors after the first, in WGSL.

naga and Tint stop at the first error. So the body of the function that holds it is replaced by an
empty one, and the same compiler is asked again. That finds one error in each function.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from shadergen import limits
from shadergen.languages import Dialect
from shadergen.render.comments import without_wgsl_comments
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Shader, ToolMessage

_BRACE = re.compile(r"[{}]")
_SIGNATURE = re.compile(r"\bfn\s+\w+\s*\([^{};]*\Z")
_ATTRIBUTE = re.compile(r"@\s*\w+\s*(\([^()]*\))?")


def later_errors(
    failed: Mapping[Shader, ToolMessage], runner: Runner
) -> dict[Shader, list[ToolMessage]]:
    """The errors that each shader has after its first. `failed` holds each shader's first error."""
    found: dict[Shader, list[ToolMessage]] = {shader: [] for shader in failed}
    pending = {shader: (shader, error) for shader, error in failed.items()}
    for _ in range(limits.ERRORS_A_SHADER - 1):
        emptied = {
            shader: replace(last, text=text, dialect=Dialect(error.tool))
            for shader, (last, error) in pending.items()
            if (text := _without_body_at(last.text, error.line))
        }
        if not emptied:
            break
        results, pending = runner.validate(emptied.values()), {}
        for shader, again in emptied.items():
            if (error := results[again].error) and error.line:
                pending[shader] = (again, error)
                earlier = [failed[shader], *found[shader]]
                # A name that is missing everywhere is one mistake.
                if all(error.message != e.message and error.line != e.line for e in earlier):
                    found[shader].append(error)
    return found


def _without_body_at(text: str, line: int) -> str | None:
    """The text with the function at this line emptied, and every line where it was."""
    code = without_wgsl_comments(text)
    if not line or code.count("{") != code.count("}"):
        return None
    first, counted = 1, 0
    for before, start, end in _outer_blocks(code):
        first, counted = first + code.count("\n", counted, start), start
        breaks = code.count("\n", start, end)
        if first > line:
            break
        if line > first + breaks:
            continue
        signature = _SIGNATURE.search(code[max(before, start - 4000) : start])
        if signature:
            result = " ".join(_ATTRIBUTE.sub("", signature[0].partition("->")[2]).split())
            body = "{" + (f"return {result}();" if result else "") + "\n" * breaks + "}"
            if code[start:end] != body:
                return code[:start] + body + code[end:]
    return None


def _outer_blocks(code: str) -> Iterator[tuple[int, int, int]]:
    """For each outermost pair of braces: where the last pair ended, and its own start and end."""
    depth = before = start = 0
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            start = start if depth else brace.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield before, start, brace.end()
                before = brace.end()
