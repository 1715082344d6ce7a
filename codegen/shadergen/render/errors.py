"""From what Jinja raised to an error at a template's line, in a user's terms."""

from __future__ import annotations

import re
import traceback
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import jinja2

from shadergen.diagnostics import LimitError, Location, ShadergenError, suggest
from shadergen.expressions.bounds import LIMIT_ERRORS, explain
from shadergen.files import OutsideError
from shadergen.migration import upgrade_notes
from shadergen.spec.includes import names_under
from shadergen.spec.load import OpSpec

_UNDEFINED = re.compile(r"'(\w+)' is undefined")
_NO_KEY = re.compile(r"'dict object' has no attribute '(\w+)'")
# What Jinja calls a macro's frame in a traceback.
_MACRO_FRAME = "template"


def template_error(
    error: BaseException, whole: Location, op: OpSpec, context: Mapping[str, Any]
) -> ShadergenError:
    """What Jinja raised, as an error at a template's line. `whole` is the template asked for."""
    if isinstance(error, ShadergenError) and not isinstance(error, OutsideError):
        return error
    if isinstance(error, jinja2.TemplateSyntaxError):
        where = Location(Path(error.filename or whole.path), error.lineno)
        return ShadergenError(error.message or explain(error), where)
    frames = _frames(error, op.inputs.seen)
    where, in_macro = frames[-1] if frames else (whole, False)
    callers = [place for place, inner in frames if in_macro and not inner]
    kind = LimitError if isinstance(error, LIMIT_ERRORS) else ShadergenError
    notes = [f"called from {caller}" for caller in callers[-1:]]
    if isinstance(error, jinja2.TemplateNotFound):
        notes += upgrade_notes(str(error.name))
    undefined = _UNDEFINED.fullmatch(explain(error))
    if undefined and (name := undefined[1]) in {*op.dimensions, *op.spec.attributes, *op.spec.let}:
        advice = f"list it under `params`, and write `params.{name}` in the shader"
        return kind(f"`{name}` has no value until run time", where, [advice, *notes])
    return kind(_message(error, op.folders, context), where, notes)


def _frames(error: BaseException, files: Container[str]) -> list[tuple[Location, bool]]:
    """The templates' lines on the way to an error, and whether each is in a macro."""
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if code.co_filename in files:
            frames.append((Location(Path(code.co_filename), line), code.co_name == _MACRO_FRAME))
    return frames


def _message(error: BaseException, folders: list[Path], context: Mapping[str, Any]) -> str:
    if isinstance(error, OutsideError):
        return error.diagnostics[0].message
    if isinstance(error, jinja2.TemplateNotFound):
        name = str(error.name)[:200]
        return f"cannot find `{name}`{suggest(name, names_under(folders, '.jinja'))}"
    message = explain(error)
    if found := _UNDEFINED.fullmatch(message):
        if found[1] in context:
            return f"unknown name `{found[1]}`; import this file `with context` for it to see that"
        return f"unknown name `{found[1]}`{suggest(found[1], context)}"
    if found := _NO_KEY.fullmatch(message):
        if found[1] == "dialect":
            return "`env.wgsl.dialect` is there only where the spec lists `dialects`"
        keys = [*context["tunables"], *context["env"], "resourceDeclarations"]
        return f"unknown key `{found[1]}`{suggest(found[1], set(keys) - {found[1]})}"
    return message
