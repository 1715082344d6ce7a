"""Statements. They hold syntax after parsing, and typed expressions after checking."""

from __future__ import annotations

from typing import Generic, TypeVar

from msgspec import Struct

E = TypeVar("E")


class Statement(Struct, Generic[E]):
    token: int


class Block(Statement[E]):
    statements: list[Statement[E]]
    close: int


class Declare(Statement[E]):
    """A `let`, `var` or `const`. The checker finds `lengths`, the array lengths in its type."""

    keyword: str
    target: E
    annotation: E | None
    value: E | None
    lengths: tuple[E, ...] = ()


class Assign(Statement[E]):
    """`target = value`, or with an `operator` such as `+`, `target += value`."""

    target: E
    operator: str
    value: E


class Increment(Statement[E]):
    target: E
    operator: str


class Evaluate(Statement[E]):
    """A call, or `_ = value`."""

    value: E


class Assert(Statement[E]):
    condition: E


class Return(Statement[E]):
    value: E | None


class Jump(Statement[E]):
    """`break` or `continue`. With a condition, it is the `break if` that ends `continuing`."""

    keyword: str
    condition: E | None = None


class Branch(Statement[E]):
    """One arm of an `if`. The final `else` has no condition."""

    condition: E | None
    body: Block[E]


class If(Statement[E]):
    branches: list[Branch[E]]


class Case(Statement[E]):
    """One arm of a `switch`. `default` is the selector None."""

    selectors: list[E | None]
    body: Block[E]


class Switch(Statement[E]):
    value: E
    cases: list[Case[E]]
    close: int


class For(Statement[E]):
    """A `for` loop, or a `while` loop, which has only the condition.

    `hint` is `unroll` or `dont_unroll`, from an attribute that no WGSL compiler has.
    """

    keyword: str
    start: Statement[E] | None
    condition: E | None
    update: Statement[E] | None
    body: Block[E]
    hint: str = ""


class Continuing(Statement[E]):
    """The last statement of a `loop`, which runs after a `continue` too."""

    body: Block[E]


class Loop(Statement[E]):
    body: Block[E]
