"""SPIR-V types, with the NumPy type of their scalars and the place of their parts in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from shadergen.rounding import ceil_div, round_up
from shadergen.sanitizer.findings import NotSanitized
from shadergen.spirv.enums import Decoration, Op, Scope
from shadergen.spirv.grammar import name_of
from shadergen.spirv.layout import TypeLayout


class TypeKind(Enum):
    """The ways in which the interpreter holds a value."""

    SCALAR = auto()
    VECTOR = auto()
    # An array, or a matrix as an array of columns.
    ARRAY = auto()
    STRUCT = auto()


@dataclass(frozen=True, eq=False, slots=True)
class Type:
    """A type, with its layout in memory.

    `parts` holds a struct's members, or the one element type of a vector or an array.

    Integers are held as unsigned, whatever their type says. A run-time array has a `count` of 0. A
    cooperative matrix is a vector of the elements that one invocation holds, with a `matrix` shape.
    `grain` is the size of the smallest scalar within.
    """

    kind: TypeKind
    dtype: np.dtype[Any]
    size: int
    grain: int
    parts: tuple[Type, ...] = ()
    count: int = 0
    stride: int = 0
    offsets: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    matrix: tuple[int, int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes of a scalar's or a vector's array. The last axis is the lanes."""
        return (self.count,) if self.kind is TypeKind.VECTOR else ()


class Types(dict[int, Type]):
    """A module's types by id, each made when it is first asked for."""

    def __init__(self, layout: TypeLayout, subgroup_size: int) -> None:
        self._layout = layout
        self._module = layout.module
        self._subgroup_size = subgroup_size

    def __missing__(self, identifier: int) -> Type:
        self[identifier] = self._make(identifier)
        return self[identifier]

    def _make(self, identifier: int) -> Type:
        opcode, operands = self._module.type(identifier)
        if opcode in (Op.TypeBool, Op.TypeInt, Op.TypeFloat):
            return _scalar(self._module.scalar_name(identifier))
        if opcode == Op.TypeStruct:
            return self._struct(identifier, operands)
        if opcode == Op.TypeCooperativeMatrixKHR:
            scope, rows, columns = (self._layout.values[each] for each in operands[1:4])
            if scope != Scope.Subgroup:
                raise NotSanitized("a cooperative matrix that is wider than a subgroup")
            count, scalar = ceil_div(rows * columns, self._subgroup_size), self[operands[0]]
            return replace(
                _series(TypeKind.VECTOR, scalar, count, scalar.size), matrix=(rows, columns)
            )
        if opcode in (Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeRuntimeArray):
            kind = TypeKind.VECTOR if opcode == Op.TypeVector else TypeKind.ARRAY
            element = self[operands[0]]
            return _series(
                kind, element, self._layout.count(identifier), self._layout.stride(identifier)
            )
        raise NotSanitized(f"the type Op{name_of(Op, opcode)}")

    def _struct(self, identifier: int, members: list[int]) -> Type:
        module, end = self._module, 0
        parts, offsets = [], []
        for index, member in enumerate(members):
            part = self[member]
            if stride := module.decoration(identifier, Decoration.MatrixStride, index):
                row_major = module.decoration(identifier, Decoration.RowMajor, index)
                part = _with_matrix_stride(part, stride, bool(row_major))
            offset = module.decoration(identifier, Decoration.Offset, index)
            if offset is None:
                offset = round_up(end, self._layout.extent(member)[1])
            end = max(end, offset + part.size)
            parts.append(part)
            offsets.append(offset)
        names = tuple(module.names.get((identifier, i), "") for i in range(len(members)))
        grain = min((part.grain for part in parts), default=4)
        return Type(
            TypeKind.STRUCT, np.dtype("u1"), end, grain, (*parts,), 0, 0, (*offsets,), names
        )


def _scalar(name: str) -> Type:
    if name == "bool":
        return Type(TypeKind.SCALAR, np.dtype(bool), 4, 4)
    if name[0] not in "iuf" or not name[1:].isdigit():
        raise NotSanitized(f"the type {name}")
    size = int(name[1:]) // 8
    return Type(TypeKind.SCALAR, np.dtype(f"{'f' if name[0] == 'f' else 'u'}{size}"), size, size)


def _series(kind: TypeKind, element: Type, count: int, stride: int) -> Type:
    size = stride * (count - 1) + element.size if count else 0
    return Type(kind, element.dtype, size, element.grain, (element,), count, stride)


def _with_matrix_stride(kind: Type, stride: int, row_major: bool) -> Type:
    """A matrix, or an array of them, as a struct's member decorations lay it out."""
    (part,) = kind.parts
    if part.kind is not TypeKind.VECTOR:
        part = _with_matrix_stride(part, stride, row_major)
        return _series(TypeKind.ARRAY, part, kind.count, kind.stride)
    if not row_major:
        return _series(TypeKind.ARRAY, part, kind.count, stride)
    column = _series(TypeKind.VECTOR, part.parts[0], part.count, stride)
    return _series(TypeKind.ARRAY, column, kind.count, part.grain)
