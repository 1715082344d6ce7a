"""A pass's GLSL, translated from its rendered WGSL."""

from __future__ import annotations

from shadergen.diagnostics import Location, ShadergenError
from shadergen.languages import Language
from shadergen.render.source import Source
from shadergen.spec.passes import ResolvedPass
from shadergen.translate import GlslOptions, TranslationError, wgsl_to_glsl


class Untranslatable(ShadergenError):
    """WGSL that the translator refused, at the line that the user wrote."""


class Translator:
    """Translates an op's shaders. Many variants share one text, which is translated once."""

    def __init__(self) -> None:
        self._done: dict[tuple[str, GlslOptions], Source] = {}

    def translate(self, wgsl: Source, step: ResolvedPass) -> Source:
        key = (wgsl.text, _options(step))
        if key not in self._done:
            self._done[key] = _translated(wgsl, key[1])
        return self._done[key]


def _options(step: ResolvedPass) -> GlslOptions:
    params = step.params
    return GlslOptions(
        (params.set, params.binding) if params and params.push_constants else None,
        frozenset((each.set, each.binding) for each in step.bindings if each.access == "write"),
        step.zero_workgroup_memory,
        step.guard_division,
    )


def _translated(wgsl: Source, options: GlslOptions) -> Source:
    try:
        text = wgsl_to_glsl(wgsl.text, options).text
    except TranslationError as error:
        where = wgsl.origin(error.line, error.column)
        raise Untranslatable(f"{error.message} (translator)", where) from None

    def origin(line: int, column: int) -> Location:
        # Few lines are ever traced, so translating again costs less than keeping every tree.
        place = wgsl_to_glsl(wgsl.text, options).origin(line, column) if line else (0, 0)
        return wgsl.origin(*place)

    return Source(Language.GLSL, text, origin)
