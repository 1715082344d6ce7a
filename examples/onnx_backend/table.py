"""The table from a node to the function that makes its calls. nodes/ fills it.

A handler takes the tracer, then the node's inputs, then its attributes by keyword. The annotation
of an input says how it arrives: a `Tensor` is on the device, an `Array` or `Ints` is on the
host, and a `Value` is wherever it was.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from .graph import TYPES

Ints = list[int]
F = TypeVar("F", bound=Callable[..., Any])

FLOATS = ("f32", "f16")
NUMBERS = (*FLOATS, "i32", "i64")


class Declined(Exception):
    """A handler leaves this node to ONNX's definition of it, or these nodes unfused."""


@dataclass(frozen=True)
class Handler:
    """`types` are those that the first input may have. `only` limits the values of attributes."""

    function: Callable[..., Any]
    types: Collection[str]
    only: Mapping[str, Collection[Any]]
    parameters: Mapping[str, inspect.Parameter]

    def objection(self, attributes: Mapping[str, Any], first: str | None) -> str | None:
        """Why it cannot run a node with these attributes, whose first input has this type."""
        takes_any = any(each.kind == each.VAR_KEYWORD for each in self.parameters.values())
        for name, value in attributes.items():
            if not (takes_any or name in self.parameters):
                return f"the attribute {name}"
            if name in self.only and value not in self.only[name]:
                return f"{name}={value}"
        return f"the type {first}" if first and first not in self.types else None

    def form_of(self, index: int) -> str:
        """The first word of the annotation of an input."""
        own = [each for each in self.parameters.values() if each.kind < each.KEYWORD_ONLY][1:]
        return str(own[min(index, len(own) - 1)].annotation).split()[0]


HANDLERS: dict[str, Handler] = {}


def handles(
    *ops: str, types: Collection[str] = tuple(TYPES.values()), **only: Collection[Any]
) -> Callable[[F], F]:
    def register(function: F) -> F:
        handler = Handler(function, types, only, inspect.signature(function).parameters)
        HANDLERS.update(dict.fromkeys(ops, handler))
        return function

    return register
