"""The typed tree: what the checker makes of a declaration, and all that the writer reads."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Literal

from msgspec import Struct

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl.statements import Block
from shadergen.translate.wgsl.types import BOOL, INTEGERS, Pointer, Type

# A constant is a bool, int or float, or a tuple of constants for any composite type.
Value = Any
# A variable is known by its name at module scope, and by its declaration's token in a function.
Variables = frozenset[str | int]
NO_VARIABLES: Variables = frozenset()
# A barrier counts as a write to one of these, since it lets in other invocations' writes.
WORKGROUP_BARRIER, STORAGE_BARRIER = "workgroupBarrier()", "storageBarrier()"


class Stage(IntEnum):
    """When an expression's value is known."""

    CONST = 0
    OVERRIDE = 1
    RUNTIME = 2


_CONST = Stage.CONST


class Symbol(Struct, frozen=True, cache_hash=True):
    """What a name stands for. Declarations that look the same to their users have equal symbols.

    `keyword` is the one that declared it, or `parameter`. A function's `type` is its result.
    """

    name: str
    keyword: str
    type: Type
    key: str | int
    stage: Stage = Stage.RUNTIME
    value: Value = None
    # A constant's value or an override's default, as text. It tells 0.0 from -0.0, unlike `==`.
    value_text: str = ""
    space: str = ""
    writable: bool = False
    # An override's specialization constant, or None where other overrides decide its value.
    constant_id: int | None = None
    # Whether an override is known when a Vulkan pipeline is made. See `is_specializable`.
    specializable: bool = False
    # The variable that a `let` of a pointer points into.
    root: Symbol | None = None
    parameters: tuple[Type, ...] = ()
    # The positions of the pointers that a function reads and writes through.
    read_parameters: frozenset[int] = frozenset()
    written_parameters: frozenset[int] = frozenset()
    reads: Variables = NO_VARIABLES
    writes: Variables = NO_VARIABLES


# These are strings because Python 3.11 is slow to look up an enum's member, and every node is
# tested against several.
Kind = Literal[
    "literal", "name", "parentheses", "load", "indirection", "index", "member",
    "unary", "binary", "construct", "convert", "bitcast", "builtin", "call",
]  # fmt: skip


class Expr(Struct, eq=False):
    """A typed expression. `text` is its operator, member, built-in's name or literal's digits.

    A reference or a pointer has the `root` variable that it leads into, and only a "load" reads
    through one. An "indirection" is `&` or `*`. `reads` leaves out what nothing can write.
    """

    kind: Kind
    type: Type
    token: int
    operands: Sequence[Expr] = ()
    text: str = ""
    stage: Stage = Stage.RUNTIME
    value: Value = None
    symbol: Symbol | None = None
    root: Symbol | None = None
    reads: Variables = NO_VARIABLES
    writes: Variables = NO_VARIABLES

    @property
    def is_reference(self) -> bool:
        return self.root is not None and not isinstance(self.type, Pointer)

    def touch(self, reads: Variables, writes: Variables) -> None:
        """Adds to the variables that this expression reads and writes."""
        self.reads, self.writes = _union(self.reads, reads), _union(self.writes, writes)
        if len(self.reads) > limits.VARIABLES or len(self.writes) > limits.VARIABLES:
            message = f"one expression may use at most {limits.VARIABLES:,} variables"
            raise SourceError(message, self.token)


def _union(a: Variables, b: Variables) -> Variables:
    """The nodes of a long expression share one set, where they can."""
    return a if a is b or a >= b else b if b >= a else a | b


def node(kind: Kind, type: Type, token: int, operands: Sequence[Expr], text: str = "") -> Expr:
    """An expression with the latest stage, and all the effects, of its operands."""
    made = Expr(kind, type, token, operands, text, _CONST)
    for operand in operands:
        if operand.stage > made.stage:
            made.stage = operand.stage
        if operand.reads or operand.writes:
            if made.reads or made.writes:
                made.touch(operand.reads, operand.writes)
            else:
                made.reads, made.writes = operand.reads, operand.writes
    return made


def literal(type: Type, token: int, value: Value, text: str = "") -> Expr:
    return Expr("literal", type, token, (), text, _CONST, value)


def is_specializable(expression: Expr) -> bool:
    """Whether Vulkan can compute this from specialization constants: it needs integers."""
    operators = ("parentheses", "unary", "binary", "convert")
    waiting = [expression]
    while waiting:
        found = waiting.pop()
        if found.type not in INTEGERS and found.type != BOOL:
            return False
        if found.value is not None or (found.symbol and found.symbol.specializable):
            continue
        choice = found.kind == "builtin" and found.text in ("select", "min", "max", "clamp")
        if found.kind not in operators and not choice:
            return False
        waiting += found.operands
    return True


class Parameter(Struct):
    """A function's parameter. An entry point's may stand for a `builtin` value."""

    symbol: Symbol
    builtin: str
    used: bool


class Function(Struct):
    """A function. Only an entry point has a `workgroup_size`."""

    symbol: Symbol
    parameters: list[Parameter]
    body: Block[Expr]
    workgroup_size: list[Expr]


class Global(Struct):
    """A `const`, `override` or `var`. A buffer has a `binding`: its group and number."""

    symbol: Symbol
    value: Expr | None
    lengths: tuple[Expr, ...]
    binding: tuple[int, int] | None = None


class TypeDeclaration(Struct):
    """A struct, with the token and array lengths of each member, or an alias."""

    symbol: Symbol
    members: Sequence[tuple[int, tuple[Expr, ...]]] = ()
    close: int = 0


Declaration = Function | Global | TypeDeclaration
