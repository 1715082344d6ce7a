"""Rendering a pass's Jinja template."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Location, ShadergenError, Text
from shadergen.expressions.bounds import LIMIT_ERRORS, Overrun, bounded, check_output_size
from shadergen.files import OutsideError
from shadergen.languages import Language
from shadergen.pack.manifest import Value
from shadergen.render.declarations import DECLARE, described
from shadergen.render.directives import missing_directives
from shadergen.render.environment import Environment
from shadergen.render.errors import template_error
from shadergen.render.origins import Tracer, unmarked
from shadergen.render.outline import Outline, check_blocks
from shadergen.render.source import Source
from shadergen.render.tidy import kept_lines, tidy
from shadergen.spec.load import OpSpec
from shadergen.spec.passes import ResolvedPass

_PIECES_AT_ONCE = 64


def _directive_features(step: ResolvedPass) -> list[str]:
    """The features whose directives a template gets. GLSL needs one for any float atomic."""
    floats = any(buffer.atomic and buffer.dtype == "f32" for buffer in step.buffers)
    return [*step.features, "f32Atomics"] if floats else step.features


def _next_pieces(jinja: Environment, pieces: Iterator[str]) -> list[str]:
    try:
        return list(islice(pieces, _PIECES_AT_ONCE))
    except Overrun:
        # Jinja puts templates' lines into an Exception's traceback by itself, but not this one's.
        jinja.handle_exception()


@dataclass
class _Renders:
    """What a template has given so far, by the values of the names that it has been seen to read.

    A pass often ignores some axes and tunables, so that many variants share one render.
    """

    names: list[str] = field(default_factory=list)
    results: dict[str, Source | ShadergenError] = field(default_factory=dict)

    def key(self, context: Mapping[str, Any], features: list[str]) -> str:
        return repr((features, [(name, context[name]) for name in self.names if name in context]))

    def widen(self, names: set[str]) -> bool:
        """Add names that the template has read. Returns whether keys have changed their form."""
        if names.issubset(self.names):
            return False
        self.names = sorted(names.union(self.names))
        self.results.clear()
        return True


class Templates:
    """One op's templates in one language."""

    def __init__(self, language: Language, op: OpSpec) -> None:
        self.language = language
        self._op = op
        self._jinja = Environment(language, op.folders, op.inputs)
        self._paths: dict[str, Path | None] = {}
        self._renders: dict[str, _Renders] = {}
        self._last: tuple[ResolvedPass, object, Source] | None = None

    def path_of(self, name: Text) -> Path | None:
        if name not in self._paths:
            try:
                self._paths[name] = self._op.inputs.find(self._file(name), self._op.folders)
            except OutsideError as error:
                raise ShadergenError(error.diagnostics[0].message, name.where) from None
        return self._paths[name]

    def outlines(self) -> dict[str, Outline]:
        return self._jinja.outlines()

    def _whole(self, step: ResolvedPass) -> Location:
        return Location(self.path_of(step.shader) or step.shader.where.path)

    def _file(self, name: str) -> str:
        return f"{name}.{self.language}.jinja"

    def render(
        self, step: ResolvedPass, tunables: Mapping[str, Value], dialect: str | None
    ) -> Source:
        # A pass's WGSL is asked for twice in a row: once for itself, and once to be translated.
        if not (self._last and self._last[0] is step and self._last[1] == (tunables, dialect)):
            self._last = step, (tunables, dialect), self._render(step, tunables, dialect)
        return self._last[2]

    def _render(
        self, step: ResolvedPass, tunables: Mapping[str, Value], dialect: str | None
    ) -> Source:
        declarations = DECLARE[self.language](step.buffers, step.params)
        env: dict[str, Any] = {self.language.value: {"resourceDeclarations": declarations}}
        env["tensors"] = described(step.buffers)
        if dialect:
            env[self.language]["dialect"] = str(dialect)
        context = {**step.values, "tunables": tunables, "env": env}
        renders = self._renders.setdefault(step.shader, _Renders())
        features = _directive_features(step)
        key = renders.key(context, features)
        result = renders.results.get(key)
        if result is None:
            result = self._source(step, context)
            if renders.widen(self._jinja.names_read):
                key = renders.key(context, features)
            renders.results[key] = result
        if isinstance(result, ShadergenError):
            raise result.with_traceback(None)
        return result

    def _source(self, step: ResolvedPass, context: dict[str, Any]) -> Source | ShadergenError:
        try:
            raw = self._expand(self._jinja, step, context)
            check_blocks(self.outlines())
        except (Exception, *LIMIT_ERRORS) as error:
            return template_error(error, self._whole(step), self._op, context)
        text = self._laid_out(raw, step)
        origin = functools.cache(functools.partial(self._origin, step, context, text))
        return Source(self.language, text, origin)

    def _expand(self, jinja: Environment, step: ResolvedPass, context: dict[str, Any]) -> str:
        jinja.begin()
        parts, size = [], 0
        with bounded(f"the template {self._file(step.shader)!r}"):
            pieces = jinja.get_template(self._file(step.shader)).generate(context)
            while some := _next_pieces(jinja, pieces):
                size += sum(map(len, some))
                check_output_size(size)
                parts += some
        raw = "".join(parts)
        check_output_size(len(raw.encode()))
        return raw

    def _laid_out(self, raw: str, step: ResolvedPass) -> str:
        """The tidied text, with a banner and the directives that it lacks."""
        position, directives = self._directives(raw, step)
        *before, after = tidy(raw).split("\n", position)
        origin = ascii(self._file(step.shader))[1:-1]
        banner = f"// Generated by shadergen from {origin}. Do not edit."
        return "\n".join([banner, *before, *directives, after])

    def _directives(self, raw: str, step: ResolvedPass) -> tuple[int, list[str]]:
        """How many tidied lines go before the missing directives, and those directives."""
        before, directives = missing_directives(self.language, raw, _directive_features(step))
        position = before and sum(index < before for index in kept_lines(raw))
        return position, [*directives, ""] if directives and not position else directives

    @functools.cached_property
    def _tracing(self) -> Environment:
        return Environment(self.language, self._op.folders, self._op.inputs, Tracer)

    def _origin(
        self, step: ResolvedPass, context: dict[str, Any], text: str, line: int, column: int
    ) -> Location:
        whole = self._whole(step)
        if not line:
            return whole
        try:
            marked = self._expand(self._tracing, step, context)
        except (Exception, *LIMIT_ERRORS):
            # A template that computes with its own captured text trips over the markers.
            return whole
        raw = unmarked(marked)
        position, directives = self._directives(raw, step)
        indices: list[int | None] = [None, *kept_lines(raw)]
        indices[1 + position : 1 + position] = [None] * len(directives)
        line = min(line, len(indices))
        if (index := indices[line - 1]) is None or len(indices) != text.count("\n"):
            return whole
        text_of_line = text.split("\n")[line - 1]
        tracer = self._tracing.extensions[Tracer.identifier]
        assert isinstance(tracer, Tracer)
        offset = max(0, column - 1 - (len(text_of_line) - len(text_of_line.lstrip())))
        return tracer.origin(marked, index, offset) or whole
