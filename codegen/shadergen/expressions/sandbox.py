"""The Jinja in which specs' expressions and templates run, with no way to Python."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from shadergen import limits
from shadergen.expressions.bounds import Overrun, check_output_size
from shadergen.expressions.tree import ceil_div

FUNCTIONS = {"ceilDiv": ceil_div, "min": min, "max": max}


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, **options: Any) -> None:
        super().__init__(undefined=jinja2.StrictUndefined, optimized=False, **options)
        self.globals.update(FUNCTIONS)
        # A build must give the same bytes every time.
        del self.globals["lipsum"], self.filters["random"]
        self._safe: dict[tuple[type, str], bool] = {}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's own verdict, which is slow, and for an instance depends only on its type."""
        if isinstance(obj, type):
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
