"""A piece of GLSL with its precedence, so that parentheses go only where they are needed."""

from __future__ import annotations

from msgspec import Struct

from shadergen.translate.wgsl.parse_expressions import PRECEDENCE

# WGSL's binary operators rank as GLSL's do, and lie between these.
CONDITIONAL = 0
PREFIX = max(PRECEDENCE.values()) + 1
PRIMARY = PREFIX + 1


class Code(Struct, frozen=True, gc=False):
    """An expression's text, and the precedence of its outermost operator."""

    text: str
    precedence: int = PRIMARY

    def __str__(self) -> str:
        return self.text

    def at(self, precedence: int) -> str:
        """The text, as the operand of an operator of this precedence."""
        return self.text if self.precedence >= precedence else f"({self.text})"


def call(function: str, *arguments: Code | str) -> Code:
    texts = [each.text if isinstance(each, Code) else each for each in arguments]
    return Code(f"{function}({', '.join(texts)})")


def infix(left: Code, operator: str, right: Code, gap: str = " ") -> Code:
    level = PRECEDENCE[operator]
    return Code(f"{left.at(level)}{gap}{operator} {right.at(level + 1)}", level)


def prefix(operator: str, operand: Code) -> Code:
    """A second prefix gets parentheses, since `--x` would be a decrement."""
    return Code(operator + operand.at(PRIMARY), PREFIX)


def conditional(condition: Code, then: Code, otherwise: Code) -> Code:
    parts = [part.at(CONDITIONAL + 1) for part in (condition, then, otherwise)]
    return Code("{} ? {} : {}".format(*parts), CONDITIONAL)


def sequence(steps: list[str], result: Code) -> Code:
    """The steps, then the result. GLSL's comma is its one way to order an expression's parts."""
    return Code(f"({', '.join(steps)}, {result})") if steps else result
