"""WGSL's types. Each is an immutable value, and `str` gives it as WGSL spells it."""

from __future__ import annotations

import functools
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from shadergen.rounding import round_up


class Type(Struct, frozen=True, cache_hash=True):
    """The base of all types. By itself it is the result of a function that returns nothing."""

    def __str__(self) -> str:
        return "no value"


class Scalar(Type, frozen=True):
    name: str

    def __str__(self) -> str:
        return self.name


class Vector(Type, frozen=True):
    element: Scalar
    count: int

    def __str__(self) -> str:
        return f"vec{self.count}<{self.element}>"


class Matrix(Type, frozen=True):
    """A matrix of `count` columns, each of the type `element`."""

    element: Vector
    count: int

    def __str__(self) -> str:
        return f"mat{self.count}x{self.element.count}<{self.element.element}>"


class Array(Type, frozen=True):
    """An array. `count` is 0 where its buffer, or the overrides in `length`, decide its length.

    `length` is a typed expression. Expressions have types, so this module cannot name their class.
    """

    element: Type
    count: int
    length: Any = None

    def __str__(self) -> str:
        return f"array<{self.element}, {self.count}>" if self.count else f"array<{self.element}>"


class Member(Struct, frozen=True):
    name: str
    type: Type
    offset: int = 0
    builtin: str = ""


class Structure(Type, frozen=True):
    name: str
    members: tuple[Member, ...]
    size: int = 0
    alignment: int = 1

    def __str__(self) -> str:
        return self.name


class Atomic(Type, frozen=True):
    element: Scalar

    def __str__(self) -> str:
        return f"atomic<{self.element}>"


class SubgroupMatrix(Type, frozen=True):
    """A matrix that a subgroup holds among its lanes. `use` is `left`, `right` or `result`."""

    use: str
    element: Scalar
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"subgroup_matrix_{self.use}<{self.element}, {self.columns}, {self.rows}>"


class Pointer(Type, frozen=True):
    space: str
    target: Type

    def __str__(self) -> str:
        return f"ptr<{self.space}, {self.target}>"


VOID = Type()
BOOL, I32, U32, F32, F16 = (Scalar(name) for name in ("bool", "i32", "u32", "f32", "f16"))
ABSTRACT_INT, ABSTRACT_FLOAT = Scalar("abstract-int"), Scalar("abstract-float")
ABSTRACT = frozenset({ABSTRACT_INT, ABSTRACT_FLOAT})
INTEGERS = frozenset({I32, U32, ABSTRACT_INT})
FLOATS = frozenset({F32, F16, ABSTRACT_FLOAT})
NUMBERS = INTEGERS | FLOATS
SCALARS = NUMBERS | {BOOL}
_NO_SCALAR = Scalar("none")

SEQUENCES = (Vector, Matrix, Array)

# A shader has few types, and the same questions are asked of them at every expression.
_remembered = functools.lru_cache(maxsize=1024)


@_remembered
def scalar_of(type: Type) -> Scalar:
    """The scalar that fills a vector, matrix or array. Other types give one that is in no set."""
    while isinstance(type, SEQUENCES):
        type = type.element
    return type if isinstance(type, Scalar) else _NO_SCALAR


@_remembered
def with_scalar(type: Type, scalar: Scalar) -> Type:
    """The type of the same shape, filled with another scalar."""
    if isinstance(type, SEQUENCES):
        return replace(type, element=with_scalar(type.element, scalar))
    return scalar if isinstance(type, Scalar) else type


@_remembered
def width(type: Type) -> int:
    """The components of a vector; 1 for a scalar, and 0 for any other type."""
    return type.count if isinstance(type, Vector) else int(isinstance(type, Scalar))


@_remembered
def concrete(type: Type) -> Type:
    """The type that a value takes where nothing asks for another."""
    scalar = scalar_of(type)
    if scalar not in ABSTRACT:
        return type
    return with_scalar(type, I32 if scalar == ABSTRACT_INT else F32)


def parts(type: Type) -> list[Type]:
    """The types of a struct's members, or the one type of a sequence's elements."""
    if isinstance(type, Structure):
        return [member.type for member in type.members]
    return [type.element] if isinstance(type, (*SEQUENCES, SubgroupMatrix)) else []


@_remembered
def holds_f16(type: Type) -> bool:
    return type == F16 or any(holds_f16(part) for part in parts(type))


@_remembered
def scalar_count(type: Type) -> int:
    if isinstance(type, SEQUENCES):
        return type.count * scalar_count(type.element)
    return sum(scalar_count(part) for part in parts(type)) or 1


@_remembered
def is_constructible(type: Type) -> bool:
    """Whether there are values of the type, as opposed to only places in memory."""
    if isinstance(type, Structure) or (isinstance(type, Array) and type.count):
        return all(is_constructible(part) for part in parts(type))
    return isinstance(type, Scalar | Vector | Matrix | SubgroupMatrix)


def layout(type: Type) -> tuple[int, int]:
    """The size and alignment in bytes, which WGSL makes the same in every address space."""
    if isinstance(type, Structure):
        return type.size, type.alignment
    if not isinstance(type, SEQUENCES):
        return (2, 2) if type == F16 else (4, 4)
    size, alignment = layout(type.element)
    if isinstance(type, Vector):
        return size * type.count, size * round_up(type.count, 2)
    return round_up(size, alignment) * type.count, alignment


def _predeclared() -> dict[str, Type]:
    found: dict[str, Type] = {scalar.name: scalar for scalar in SCALARS - ABSTRACT}
    for suffix, scalar in {"i": I32, "u": U32, "f": F32, "h": F16}.items():
        for rows in (2, 3, 4):
            found[f"vec{rows}{suffix}"] = Vector(scalar, rows)
            for columns in (2, 3, 4) if scalar in FLOATS else ():
                found[f"mat{columns}x{rows}{suffix}"] = Matrix(Vector(scalar, rows), columns)
    return found


PREDECLARED = _predeclared()
