"""From a YAML tree to msgspec structs, with strings that keep their lines."""

from __future__ import annotations

import functools
import types
import typing
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.yaml_document import Items, Node, Scalar, Table, plain_value

T = TypeVar("T")

# Each is a `Text` once converted. msgspec sees plain types, from which it writes the JSON Schema.
if TYPE_CHECKING:
    Expr = Text
    PlainText = Text
    Word = Text
else:
    Expr = Annotated[str | float | bool, msgspec.Meta(description="An expression.")]
    PlainText = Annotated[str | float | bool, msgspec.Meta(description="Plain text.")]
    Word = str

_WORDS_LISTED = 8
_WANTED = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


class Section(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """A mapping with fixed keys."""


def convert(node: Node, kind: type[T]) -> T:
    return typing.cast(T, _convert(node, kind))


def _convert(node: Node, hint: Any) -> Any:
    if isinstance(node, Scalar) and node.value is None and types.NoneType in typing.get_args(hint):
        return None
    for option in _options(hint):
        if isinstance(node, Scalar):
            if option is Expr and isinstance(node.value, bool):
                # YAML has spellings, such as TRUE, that expressions lack.
                return Text(str(node.value).lower(), node.where)
            if option in (Expr, PlainText) and node.value is not None:
                return Text(node.text, node.where)
            if _accepts(option, node.value):
                return node.value
        elif isinstance(node, Items):
            if typing.get_origin(option) is list:
                return [_convert(item, typing.get_args(option)[0]) for item in node.items]
        elif typing.get_origin(option) is dict:
            inner = typing.get_args(option)[1]
            return {key: _convert(value, inner) for key, value in node.entries.items()}
        elif isinstance(option, type) and issubclass(option, Section):
            return _section(node, option)
    wanted = " or ".join(dict.fromkeys(map(_describe, _options(hint))))
    words = [
        w
        for each in _options(hint)
        if typing.get_origin(each) is Literal
        for w in typing.get_args(each)
    ]
    if len(words) > _WORDS_LISTED and isinstance(node, Scalar):
        tail = suggest(node.text, words) or f"; the choices are {', '.join(words)}"
        raise ShadergenError(f"{_found(node)} is not a known name{tail}", node.where)
    raise ShadergenError(f"expected {wanted}, found {_found(node)}", node.where)


@functools.cache
def _options(hint: Any) -> tuple[Any, ...]:
    origin = typing.get_origin(hint)
    if origin is Annotated and hint not in (Expr, PlainText):
        return _options(typing.get_args(hint)[0])
    if origin in (typing.Union, types.UnionType):
        members = [member for member in typing.get_args(hint) if member is not types.NoneType]
        return tuple(option for member in members for option in _options(member))
    return (hint,)


def _accepts(option: Any, value: object) -> bool:
    if typing.get_origin(option) is Literal:
        return not isinstance(value, bool | float) and value in typing.get_args(option)
    if isinstance(value, bool):
        return option is bool
    return option in _WANTED and isinstance(value, int | float if option is float else option)


def _describe(option: Any) -> str:
    if option is Expr:
        return "an expression"
    if option is PlainText:
        return "text"
    if typing.get_origin(option) is Literal:
        return " or ".join(map(str, typing.get_args(option)))
    return _WANTED.get(option) or ("a list" if typing.get_origin(option) is list else "a mapping")


def _found(node: Node) -> str:
    if isinstance(node, Scalar) and node.value is not None:
        quoted = isinstance(node.value, str) and plain_value(node.text) != node.text
        return f"`{node.text[:60]}`{' in quotes' if quoted else ''}"
    if isinstance(node, Scalar):
        return "nothing"
    return "a list" if isinstance(node, Items) else "a mapping"


@functools.cache
def _fields(kind: type[Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _section(table: Table, kind: type[Section]) -> Section:
    fields = _fields(kind)
    given = {}
    for key, node in table.entries.items():
        if key not in fields:
            tail = suggest(key, fields) or f"; the keys here are {', '.join(fields)}"
            raise ShadergenError(f"unknown key `{key}`{tail}", key.where)
        left_blank = isinstance(node, Scalar) and node.value is None
        if fields[key].required or not left_blank:
            given[fields[key].name] = _convert(node, fields[key].type)
    for name, field in fields.items():
        if field.required and field.name not in given:
            raise ShadergenError(f"the key `{name}` is missing", table.where)
    return kind(**given)
