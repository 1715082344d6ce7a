"""The Jinja environment of templates, which notes what a render depends on and repeats no work."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.bccache import Bucket, BytecodeCache
from jinja2.compiler import Frame
from jinja2.environment import TemplateModule
from jinja2.runtime import Context, Macro

from shadergen import limits
from shadergen.expressions.sandbox import Generator, Sandbox, printed
from shadergen.files import Inputs
from shadergen.languages import Language
from shadergen.pack.manifest import DISPATCH_FOLD_WIDTH
from shadergen.render.outline import Outline, outline_of
from shadergen.render.syntax import SYNTAX

_REMEMBERED_BYTES = 16 << 20


class _Loader(jinja2.BaseLoader):
    def __init__(self, folders: list[Path], inputs: Inputs) -> None:
        self.folders = folders
        self.inputs = inputs
        self.loaded: dict[str, str] = {}

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        path = self.inputs.find(template, self.folders)
        if path is None:
            raise jinja2.TemplateNotFound(template)
        self.loaded[template] = str(path)
        return self.inputs.read(path, limits.TEMPLATE_BYTES), str(path), lambda: True


class _Compiled(BytecodeCache):
    """Compiled templates, shared by the ops of one process. Code is never read from the disk."""

    def __init__(self) -> None:
        self.entries: dict[str, tuple[str, Any]] = {}

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return repr((name, filename))

    def load_bytecode(self, bucket: Bucket) -> None:
        checksum, code = self.entries.get(bucket.key, ("", None))
        bucket.code = code if checksum == bucket.checksum else None

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.entries[bucket.key] = (bucket.checksum, bucket.code)


_COMPILED = _Compiled()
_OUTLINES: dict[str, Outline] = {}


def _at_render_time(function: Callable[..., str]) -> Callable[..., str]:
    """A filter that Jinja does not call while it compiles, so both languages share the code."""
    return jinja2.pass_context(lambda _, /, *args, **kwargs: function(*args, **kwargs))


class _Outliner(Generator):
    """Outlines each template as it is compiled, which spares parsing it twice."""

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        if self.filename:
            _OUTLINES[self.filename] = outline_of(node, Path(self.filename))
        super().visit_Template(node, frame)


class _Context(Context):
    environment: Environment

    def resolve_or_missing(self, key: str) -> Any:
        self.environment.names_read.add(key)
        return super().resolve_or_missing(key)


class _Template(jinja2.Template):
    environment: Environment

    def make_module(
        self,
        vars: dict[str, Any] | None = None,
        shared: bool = False,
        locals: Mapping[str, Any] | None = None,
    ) -> TemplateModule:
        context = self.new_context(vars, shared, locals)
        module = TemplateModule(self, context)
        if vars is None:
            self.environment.imported(context.vars)
        return module


class Environment(Sandbox):
    """Jinja for one language. `names_read` gathers the names that are looked up after `begin`."""

    context_class = _Context
    template_class = _Template

    def __init__(
        self, language: Language, folders: list[Path], inputs: Inputs, *extensions: type
    ) -> None:
        self._loader = _Loader(folders, inputs)
        super().__init__(
            loader=self._loader,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            cache_size=-1,
            finalize=printed,
            extensions=extensions,
            bytecode_cache=None if extensions else _COMPILED,
        )
        if not extensions:
            self.code_generator_class = _Outliner
        syntax = SYNTAX[language]
        spellings: dict[str, Callable[..., str]] = {
            "type": syntax.type,
            "cast": syntax.cast,
            "literal": syntax.literal,
        }
        self.filters.update({name: _at_render_time(each) for name, each in spellings.items()})
        self.globals.update(DISPATCH_FOLD_WIDTH=DISPATCH_FOLD_WIDTH, require=_require)
        self.names_read: set[str] = set()
        self._pure: set[Macro] = set()
        self._stateful = False
        self._results: dict[tuple[Macro, bytes], str] = {}
        self._remembered = 0

    def outlines(self) -> dict[str, Outline]:
        """The outline of each template that has been compiled, by its name."""
        loaded = self._loader.loaded.items()
        return {name: _OUTLINES[file] for name, file in loaded if file in _OUTLINES}

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A plain dictionary: Jinja copies its usual ChainMap, slowly, at every import."""
        return {**self.globals, **(d or {})}

    def begin(self) -> None:
        """Start a render, which must not see what the last left in an imported file's variables."""
        self.names_read = set()
        if self._stateful and self.cache:
            self.cache.clear()

    def imported(self, variables: Mapping[str, Any]) -> None:
        """Take note of a file imported without context: its macros see only their arguments."""
        data = [each for each in variables.values() if not isinstance(each, Macro | TemplateModule)]
        if _fingerprint(data) is None:
            self._stateful = True
            self._pure.clear()
        elif not self._stateful:
            self._pure.update(each for each in variables.values() if isinstance(each, Macro))

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(callee) is not Macro:
            return super().call(context, callee, *args, **kwargs)
        # Jinja adds keywords of its own, which start with `_`, and `context.call` removes them.
        given = {k: v for k, v in kwargs.items() if k[0] != "_" or k in callee.arguments}
        pure = callee in self._pure and not callee.catch_kwargs
        arguments = _fingerprint((args, given)) if pure else None
        if arguments is None:
            return context.call(callee, *args, **kwargs)
        result = self._results.get((callee, arguments))
        if result is None:
            result = str(context.call(callee, *args, **kwargs))
            if self._remembered < _REMEMBERED_BYTES and not self._stateful:
                self._remembered += len(arguments) + len(result) + 256
                self._results[callee, arguments] = result
        return result


def _fingerprint(value: Any) -> bytes | None:
    """Bytes that tell plain data apart, 1 from true included. None for what may hold state."""
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def _require(condition: object, message: str) -> str:
    if not condition:
        raise ValueError(message)
    return ""
