"""The syntax tree of expressions and declarations. A node's `token` is the index of its first."""

from __future__ import annotations

from msgspec import Struct

from shadergen.translate.wgsl.statements import Block


class Literal(Struct):
    token: int
    text: str


class Name(Struct):
    """An identifier, with the arguments between `<` and `>` where it names a type."""

    token: int
    name: str
    template: tuple[Expression, ...] = ()


class Call(Struct):
    token: int
    callee: Name
    arguments: tuple[Expression, ...]


class Unary(Struct):
    token: int
    operator: str
    operand: Expression


class Binary(Struct):
    token: int
    operator: str
    left: Expression
    right: Expression


class Parenthesized(Struct):
    token: int
    inner: Expression


class Index(Struct):
    token: int
    base: Expression
    index: Expression


class Member(Struct):
    token: int
    base: Expression
    name: str
    name_token: int


Expression = Literal | Name | Call | Unary | Binary | Parenthesized | Index | Member
Attributes = dict[str, Call]


class Field(Struct):
    """A struct's member or a function's parameter."""

    token: int
    attributes: Attributes
    name: str
    type: Name


class Directive(Struct):
    """`enable`, `requires` or `diagnostic`. An empty declaration is one with no keyword."""

    keyword: str
    names: tuple[str, ...] = ()


class Assertion(Struct):
    condition: Expression


class Alias(Struct):
    name: str
    type: Name


class Structure(Struct):
    name: str
    members: tuple[Field, ...]
    close: int


class Global(Struct):
    """A `const`, `override` or `var`. `qualifiers` are a variable's address space and access."""

    name: str
    keyword: str
    attributes: Attributes
    qualifiers: tuple[str, ...]
    type: Name | None
    value: Expression | None


class Function(Struct):
    name: str
    attributes: Attributes
    parameters: tuple[Field, ...]
    result: Name | None
    body: Block[Expression]


Declaration = Directive | Assertion | Alias | Structure | Global | Function
