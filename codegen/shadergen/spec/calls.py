"""The calls file, format 1: the ops, axes and sizes that one engine's models use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from shadergen.diagnostics import Location, ShadergenError, Text, suggest
from shadergen.expressions.tree import Argument
from shadergen.files import Inputs
from shadergen.pack.arguments import checked_arguments
from shadergen.pack.manifest import Op, Value, spell_value, spell_values
from shadergen.spec import schema
from shadergen.spec.convert import Section, Word, convert
from shadergen.spec.includes import read_document
from shadergen.spec.request import Choice


class WrittenCall(Section, kw_only=True):
    """A call of an op. An axis or an attribute that is left out has its default."""

    op: Word
    axes: dict[Word, Value] = {}
    sizes: Annotated[schema.Call, Meta(description="Its dimensions, and its views' layouts.")] = {}
    attributes: schema.Call = {}


class Calls(Section, kw_only=True):
    """The calls that an engine makes."""

    format: Literal[1] = 1
    calls: list[WrittenCall]


@dataclass(frozen=True)
class RecordedCall:
    """A call that is known to suit its op, with a value for every axis."""

    op: Text
    axes: dict[str, Value]
    arguments: dict[str, Argument]

    @property
    def choice(self) -> Choice:
        return str(self.op), tuple(self.axes.items())


def read_calls(path: Path) -> list[WrittenCall]:
    calls = convert(read_document(path, Inputs(), "calls file"), Calls).calls
    if not calls:
        raise ShadergenError("this file lists no calls", Location(path))
    return calls


def check_ops(calls: Sequence[WrittenCall], known: Sequence[str], owner: str) -> None:
    for call in calls:
        if call.op not in known:
            message = f"{owner} no op `{call.op}`{suggest(call.op, known)}"
            raise ShadergenError(message, call.op.where)


def checked(call: WrittenCall, op: Op, owner: str) -> RecordedCall:
    """A call, held against the axes that `op` has variants for. `owner` starts a message."""
    axes = {name: axis.default for name, axis in op.axes.items()} | _axes(call, op, owner)
    if all(variant.axes != axes for variant in op.variants):
        raise ShadergenError(f"{owner} no {call.op} with {spell_values(axes)}", call.op.where)
    for name in (name for name in call.attributes if name in call.sizes):
        raise ShadergenError(f"`{name}` is given twice", name.where)
    return RecordedCall(call.op, axes, checked_arguments(call.op, op, call.sizes | call.attributes))


def _axes(call: WrittenCall, op: Op, owner: str) -> dict[str, Value]:
    axes = {}
    for name, value in call.axes.items():
        if name not in op.axes:
            raise ShadergenError(
                f"{call.op} has no axis `{name}`{suggest(name, op.axes)}", name.where
            )
        values = {spell_value(each.axes[name]): each.axes[name] for each in op.variants}
        if (word := spell_value(value)) not in values:
            tail = suggest(word, values) or f"; the values are {', '.join(values)}"
            raise ShadergenError(f"{owner} no {call.op} with {name}={word}{tail}", name.where)
        axes[str(name)] = values[word]
    return axes


def choices_of(calls: Sequence[RecordedCall]) -> tuple[Choice, ...]:
    """Each distinct op and axes, in an order that the file's own does not sway."""
    return tuple(sorted({call.choice for call in calls}, key=repr))
