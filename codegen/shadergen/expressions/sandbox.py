"""The Jinja in which specs' expressions and templates run, with no way to Python."""

from __future__ import annotations

from collections.abc import Iterable, Sized
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from shadergen import limits
from shadergen.diagnostics import Text
from shadergen.expressions.bounds import Overrun, check_output_size
from shadergen.expressions.tree import magic_number
from shadergen.rounding import ceil_div

FUNCTIONS = {"ceilDiv": ceil_div, "min": min, "max": max, "magicNumber": magic_number}


_PRINTABLE = (int, float, jinja2.Undefined)


def printed(value: object) -> str:
    """A value as text, by `{{ }}`, `~`, `join` or `string`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, _PRINTABLE):
        return str(value)
    kind = "none" if value is None else f"a {type(value).__name__}"
    raise TypeError(f"{kind} cannot be written as text")


def _range(*bounds: int) -> range:
    numbers = range(*bounds)
    if numbers[limits.RANGE_ITEMS :]:
        raise Overrun(f"this range is over the limit of {limits.RANGE_ITEMS:,} items")
    return numbers


class Generator(CodeGenerator):
    """Compiles the sandbox's templates."""

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        """Put each operand of `~` through `printed`, since Jinja would write `True`."""
        for concat in list(node.find_all(nodes.Concat)):
            concat.nodes = [self._as_text(part) for part in concat.nodes]
        super().visit_Template(node, frame)

    def _as_text(self, part: nodes.Expr) -> nodes.Expr:
        no_arguments: tuple[Any, ...] = ([], [], None, None)
        return nodes.Filter(
            part, "string", *no_arguments, lineno=part.lineno, environment=self.environment
        )


class Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's immutable sandbox, with limits on what an expression may compute."""

    code_generator_class: type[CodeGenerator] = Generator
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, **options: Any) -> None:
        super().__init__(undefined=jinja2.StrictUndefined, optimized=False, **options)
        self.globals.update(FUNCTIONS, range=_range)
        self.filters.update(string=printed, join=self._join)
        # A build must give the same bytes every time.
        del self.globals["lipsum"], self.filters["random"]
        self._safe: dict[tuple[type, str], bool] = {}

    def _join(self, values: Iterable[Any], d: str = "", attribute: str | int | None = None) -> str:
        if attribute is not None:
            values = map(make_attrgetter(self, attribute), values)
        return printed(d).join(map(printed, values))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's own answer, which is slow, and for an instance depends only on its type."""
        # A `Text` knows its file, by a path that could open others.
        if isinstance(obj, type) or (isinstance(obj, Text) and attr == "where"):
            return False
        key = (type(obj), attr)
        if key not in self._safe:
            self._safe[key] = super().is_safe_attribute(obj, attr, value)
        return self._safe[key]

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length()
            bits = (bits - 1) * right if operator == "**" else bits + right.bit_length()
            if bits > limits.INTEGER_BITS:
                raise Overrun(f"an integer is over the limit of {limits.INTEGER_BITS:,} bits")
        elif operator == "*":
            items, count = (left, right) if isinstance(right, int) else (right, left)
            if isinstance(items, Sized) and isinstance(count, int):
                check_output_size(len(items) * count)
        return self.binop_table[operator](left, right)
