"""Rendering a pass's Jinja template."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket, BytecodeCache

from shadergen.diagnostics import LimitError, Location, ShadergenError, Text, suggest
from shadergen.expressions.sandbox import (
    LIMIT_ERRORS,
    Sandbox,
    bounded,
    check_output_size,
    explain,
)
from shadergen.files import Inputs, OutsideError
from shadergen.pack.manifest import DISPATCH_FOLD_WIDTH, Value
from shadergen.render.languages import LANGUAGES, Language, header
from shadergen.render.origins import Tracer, unmarked
from shadergen.render.source import Source
from shadergen.render.tidy import tidy
from shadergen.spec.load import names_under
from shadergen.spec.passes import Draft


class _Loader(jinja2.BaseLoader):
    def __init__(self, folders: list[Path], inputs: Inputs) -> None:
        self.folders = folders
        self.inputs = inputs

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        path = self.inputs.find(template, self.folders)
        if path is None:
            raise jinja2.TemplateNotFound(template)
        return self.inputs.read(path), str(path), lambda: True


class _Compiled(BytecodeCache):
    """Compiled templates, shared by the ops of one process."""

    def __init__(self) -> None:
        self.entries: dict[str, tuple[str, Any]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        checksum, code = self.entries.get(bucket.key, ("", None))
        bucket.code = code if checksum == bucket.checksum else None

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.entries[bucket.key] = (bucket.checksum, bucket.code)


_COMPILED = {name: _Compiled() for name in LANGUAGES}


def _require(condition: object, message: str) -> str:
    if not condition:
        raise ValueError(message)
    return ""


def _printed(value: object) -> object:
    if isinstance(value, str | jinja2.Undefined):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return value
    raise TypeError(f"a {type(value).__name__} cannot be written into a shader")


class Templates:
    """One op's templates in one language."""

    def __init__(self, language: Language, folders: list[Path], inputs: Inputs) -> None:
        self.language = language
        self._loader = _Loader(folders, inputs)
        self._jinja = self._environment(bytecode_cache=_COMPILED[language.name])
        self._paths: dict[str, Path | None] = {}

    def _environment(self, **options: Any) -> Sandbox:
        jinja = Sandbox(
            loader=self._loader,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            finalize=_printed,
            **options,
        )
        language = self.language
        jinja.filters.update(type=language.type, cast=language.cast, literal=language.literal)
        jinja.globals.update(DISPATCH_FOLD_WIDTH=DISPATCH_FOLD_WIDTH, require=_require)
        return jinja

    def path_of(self, name: Text) -> Path | None:
        if name not in self._paths:
            try:
                self._paths[name] = self._loader.inputs.find(self._file(name), self._loader.folders)
            except OutsideError as error:
                raise ShadergenError(error.diagnostics[0].message, name.where) from None
        return self._paths[name]

    def _file(self, name: str) -> str:
        return f"{name}.{self.language.name}.jinja"

    def render(self, draft: Draft, tunables: Mapping[str, Value]) -> Source:
        raw = self._expand(self._jinja, draft, tunables)
        text = "".join(f"{line}\n" for _, line in self._lay_out(raw, draft))
        return Source(self.language.name, text, functools.partial(self._origin, draft, tunables))

    def _expand(self, jinja: Sandbox, draft: Draft, tunables: Mapping[str, Value]) -> str:
        declarations = self.language.declare(draft.views, draft.record.params)
        env = {self.language.name: {"resourceDeclarations": declarations}}
        context = {**draft.values, "tunables": tunables, "env": env}
        pieces, size = [], 0
        try:
            with bounded():
                for piece in jinja.get_template(self._file(draft.shader)).generate(context):
                    pieces.append(piece)
                    size += len(piece)
                    check_output_size(size)
                raw = "".join(pieces)
                raw.encode()
        except (Exception, *LIMIT_ERRORS) as error:
            raise self._located(error, draft, context) from None
        return raw

    def _lay_out(self, raw: str, draft: Draft) -> list[tuple[int | None, str]]:
        """The final lines, each with its index in the raw text if it has one."""
        lines: list[tuple[int | None, str]] = list(tidy(raw))
        before, directives = header(self.language, raw, draft.features)
        position = sum(1 for index, _ in lines if index is not None and index < before)
        if directives and not position:
            directives.append("")
        lines[position:position] = [(None, directive) for directive in directives]
        origin = ascii(self._file(draft.shader))[1:-1]
        return [(None, f"// Generated by shadergen from {origin}. Do not edit."), *lines]

    @functools.cached_property
    def _tracing(self) -> Sandbox:
        return self._environment(extensions=[Tracer])

    def _origin(
        self, draft: Draft, tunables: Mapping[str, Value], line: int, column: int
    ) -> Location:
        whole = Location(self.path_of(draft.shader) or draft.shader.where.path)
        raw = self._expand(self._jinja, draft, tunables)
        lines = self._lay_out(raw, draft)
        index, text = lines[min(line, len(lines)) - 1] if line else (None, "")
        try:
            marked = self._expand(self._tracing, draft, tunables)
        except ShadergenError:
            # A template that computes with its own captured text trips over the markers.
            return whole
        if index is None or unmarked(marked).count("\n") != raw.count("\n"):
            return whole
        tracer = self._tracing.extensions[Tracer.identifier]
        assert isinstance(tracer, Tracer)
        offset = max(0, column - 1 - (len(text) - len(text.lstrip())))
        return tracer.origin(marked, index, offset) or whole

    def _located(
        self, error: BaseException, draft: Draft, context: dict[str, Any]
    ) -> ShadergenError:
        if isinstance(error, ShadergenError) and not isinstance(error, OutsideError):
            return error
        where = Location(self.path_of(draft.shader) or draft.shader.where.path)
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename in self._loader.inputs.seen:
                # Jinja rewrites the line numbers of an Exception's frames, but not an Overrun's.
                template = frame.f_globals.get("__jinja_template__")
                line = template.get_corresponding_lineno(number) if template else number
                where = Location(Path(frame.f_code.co_filename), line)
        message = explain(error)
        if isinstance(error, OutsideError):
            message = error.diagnostics[0].message
        elif isinstance(error, jinja2.TemplateSyntaxError):
            where = Location(Path(error.filename or where.path), error.lineno)
            message = error.message or message
        elif isinstance(error, jinja2.TemplateNotFound):
            known = names_under(self._loader.folders, ".jinja")
            message = f"cannot find `{error.name}`{suggest(str(error.name), known)}"
        elif isinstance(error, jinja2.UndefinedError) and message.endswith("' is undefined"):
            name = message.split("'")[1]
            message = f"unknown name `{name}`{suggest(name, context)}"
        return (LimitError if isinstance(error, LIMIT_ERRORS) else ShadergenError)(message, where)
