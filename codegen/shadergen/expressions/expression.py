"""An expression as a spec writes it, and its value at build time."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError, suggest
from shadergen.expressions.bounds import LIMIT_ERRORS, Overrun, bounded, explain
from shadergen.expressions.sandbox import FUNCTIONS, Sandbox
from shadergen.migration import upgrade_notes

_SANDBOX = Sandbox()
_BUILT_IN = {*FUNCTIONS, "range"}


class Fragment:
    """A node of Jinja's syntax tree that can be evaluated alone."""

    def __init__(self, node: nodes.Expr) -> None:
        self.node = node
        used = [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)
        self.names = sorted({name.name for name in used} - _BUILT_IN)
        self._results: dict[str, Any] = {}

    @functools.cached_property
    def _template(self) -> jinja2.Template:
        assignment = nodes.Assign(nodes.Name("result", "store"), self.node, lineno=1)
        return _SANDBOX.from_string(nodes.Template([assignment], lineno=1))

    def value(self, scope: Mapping[str, Any]) -> Any:
        node = self.node
        if type(node) is nodes.Const:
            return node.value
        if type(node) is nodes.Name and node.name in scope:
            return scope[node.name]
        used = {name: scope[name] for name in self.names if name in scope}
        key = repr(used)
        if key not in self._results:
            with bounded():
                result = _plain(vars(self._template.make_module(used))["result"])
                if len(repr(result)) > limits.VALUE_SIZE:
                    raise Overrun(
                        f"the value is over the limit of {limits.VALUE_SIZE:,} characters"
                    )
            self._results[key] = result
        return self._results[key]


def _plain(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        int(value)  # raises the error that says what is undefined
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, list | range | Iterator):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError("the result is not a number, string, boolean, list or mapping")


@functools.cache
def _parse(source: str) -> Fragment:
    if len(source) > limits.EXPRESSION_LENGTH:
        raise Overrun(f"it is over the limit of {limits.EXPRESSION_LENGTH:,} characters")
    parser = Parser(_SANDBOX, source, state="variable")
    node = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail(f"unexpected `{parser.stream.current.value}`")
    node.set_environment(_SANDBOX)
    return Fragment(node)


class Expression:
    """An expression's text, parsed, with the place where it was written."""

    def __init__(self, source: str, where: Location | None = None) -> None:
        self.source = str(source)
        self.where: Location | None = getattr(source, "where", where)
        try:
            self.root = _parse(self.source)
        except (jinja2.TemplateSyntaxError, ValueError, *LIMIT_ERRORS) as error:
            raise self.failure(error) from None
        self.names = self.root.names

    def check_names(self, known: Iterable[str], hint: str = "") -> None:
        for name in self.names:
            if name not in known:
                tail = suggest(name, known) or hint
                raise ShadergenError(
                    f"unknown name `{name}`{tail}", self.where, upgrade_notes(name)
                )

    def value(self, scope: Mapping[str, Any]) -> Any:
        try:
            return self.root.value(scope)
        except (Exception, *LIMIT_ERRORS) as error:
            raise self.failure(error) from None

    def failure(self, error: BaseException) -> ShadergenError:
        kind = LimitError if isinstance(error, LIMIT_ERRORS) else ShadergenError
        reason, notes = explain(error), []
        if self.source.lstrip().startswith("{{"):
            notes.append("write an expression without `{{ }}`")
        if re.match(r"No filter named '(type|cast|literal)'", reason):
            notes.append("only templates have this filter, since it depends on the language")
        return kind(f"in `{self.source[:100].strip()}`: {reason}", self.where, notes)
