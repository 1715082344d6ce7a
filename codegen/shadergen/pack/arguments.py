"""Checking the sizes and attributes of a call that a file or the command line gives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.dtypes import fits
from shadergen.expressions.tree import Argument
from shadergen.migration import upgrade_notes
from shadergen.pack.manifest import Attribute, Op, layout_keys, spell_value

_SIZE = Attribute("u32")


def dense_layouts(tensors: Iterable[str]) -> dict[str, Argument]:
    """What a call that says nothing of these strided tensors means."""
    absent: tuple[Argument, ...] = ((), (), 0)
    return {k: v for name in tensors for k, v in zip(layout_keys(name), absent, strict=True)}


def checked_arguments(
    name: str, op: Op, call: Mapping[Any, Any], more: Iterable[str] = ()
) -> dict[str, Argument]:
    """A call with each value as its type has it. `more` are further names that take a size."""
    layouts = dense_layouts(op.strided())
    known = [*op.dimensions, *op.attributes, *more, *layouts]
    arguments: dict[str, Argument] = {}
    for key, given in call.items():
        where, value = (
            getattr(key, "where", None),
            tuple(given) if isinstance(given, list) else given,
        )
        if key not in known:
            message = f"{name} has no dimension or attribute `{key}`{suggest(key, known)}"
            raise ShadergenError(message, where, upgrade_notes(key))
        items = value if isinstance(value, tuple) else (value,)
        attribute = op.attributes.get(key, _SIZE)
        if layouts.get(key) == ():
            kind = "u32" if key.endswith("Shape") else "i32"
            wanted, sound = (
                f"a list of {kind}",
                items is value and all(fits(n, kind) for n in items),
            )
        else:
            wanted, sound = attribute.type_name, attribute.takes(value)
        if not sound or (attribute.type != "bool" and bool in map(type, items)):
            message = f"`{key}` is {wanted}, which cannot be {spell_value(value)[:100]}"
            raise ShadergenError(message, where)
        arguments[str(key)] = attribute.typed(value)
    return arguments
