"""Where a type's parts lie in memory, and which of Vulkan's layout rules that obeys."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from shadergen.pack.manifest import Field
from shadergen.rounding import round_up
from shadergen.spirv.enums import Decoration, Op
from shadergen.spirv.module import Module

_ARRAYS = (Op.TypeArray, Op.TypeRuntimeArray)


class TypeLayout:
    """The sizes and offsets of a module's types: as decorated, or else by the std430 rules."""

    def __init__(self, module: Module, values: dict[int, Any]) -> None:
        self.module = module
        self.values = values
        self._extents: dict[int, tuple[int, int]] = {}
        self._obeying: dict[tuple[int, int, int], bool] = {}

    def extent(self, identifier: int) -> tuple[int, int]:
        """A type's size and alignment, in bytes."""
        if identifier not in self._extents:
            self._extents[identifier] = self._extent(identifier)
        return self._extents[identifier]

    def _extent(self, identifier: int) -> tuple[int, int]:
        opcode, operands = self.module.type(identifier)
        if opcode in (Op.TypeInt, Op.TypeFloat):
            return operands[0] // 8, operands[0] // 8
        if opcode == Op.TypeVector:
            part = self.extent(operands[0])[0]
            return part * operands[1], part * (2 if operands[1] == 2 else 4)
        if opcode in (*_ARRAYS, Op.TypeMatrix):
            return self.stride(identifier) * self.count(identifier), self.extent(operands[0])[1]
        if opcode != Op.TypeStruct:
            return (4, 4) if opcode == Op.TypeBool else (8, 8)
        end, alignment = 0, 1
        for index, member in enumerate(operands):
            size, own = self.extent(member)
            offset = self.module.decoration(identifier, Decoration.Offset, index)
            end = max(end, (round_up(end, own) if offset is None else offset) + size)
            alignment = max(alignment, own)
        return end, alignment

    def count(self, identifier: int) -> int:
        """The elements of a vector, matrix or array. A run-time array has 0."""
        opcode, operands = self.module.type(identifier)
        if opcode == Op.TypeRuntimeArray:
            return 0
        return int(self.values[operands[1]]) if opcode == Op.TypeArray else operands[1]

    def stride(self, identifier: int) -> int:
        opcode, operands = self.module.type(identifier)
        size, alignment = self.extent(operands[0])
        natural = size if opcode == Op.TypeVector else round_up(size, alignment)
        return self.module.decoration(identifier, Decoration.ArrayStride) or natural

    def fields(self, identifier: int, name: str = "", offset: int = 0) -> Iterator[Field]:
        """Every scalar of a type, with a name such as `light.colour[2]`."""
        opcode, operands = self.module.type(identifier)
        if opcode == Op.TypeStruct:
            for index, member in enumerate(operands):
                own = self.module.names.get((identifier, index), "")
                start = offset + (self.module.decoration(identifier, Decoration.Offset, index) or 0)
                yield from self.fields(member, f"{name}.{own}".strip("."), start)
        elif opcode in (Op.TypeVector, Op.TypeArray, Op.TypeMatrix):
            stride = self.stride(identifier)
            # A specialization constant can make the elements empty, and there may be billions.
            for index in range(self.count(identifier) if self.extent(operands[0])[0] else 0):
                yield from self.fields(operands[0], f"{name}[{index}]", offset + index * stride)
        else:
            yield Field(name, self.module.scalar_name(identifier), offset)

    def obeys(self, block: int, least: int = 1, start: int = 0) -> bool:
        """Whether a struct at byte `start` obeys the relaxed block layout of Vulkan 1.1.

        Arrays, matrices and structs align to at least `least` bytes: 16 in a uniform buffer.
        """
        key = block, least, start % 16
        if key not in self._obeying:
            self._obeying[key] = self._obeys(*key)
        return self._obeying[key]

    def _obeys(self, block: int, least: int, start: int) -> bool:
        members = self.module.type(block)[1]
        offsets = [self._of_member(block, i, Decoration.Offset) for i in range(len(members))]
        free = 0
        for offset, index in sorted(zip(offsets, range(len(members)), strict=True)):
            opcode, operands = self.module.type(members[index])
            size, alignment = self._member_extent(block, index, members[index], least)
            if opcode == Op.TypeVector:
                # A vector need only align to its component, if it stays within 16 aligned bytes.
                if (start + offset) % 16 and (start + offset) % 16 + size > 16:
                    return False
                alignment = self.extent(operands[0])[1]
            if offset % alignment or offset < free:
                return False
            if not self._inside_obeys(block, index, members[index], least, start + offset):
                return False
            free = round_up(offset + size, alignment)
        return True

    def _inside_obeys(self, block: int, index: int, part: int, least: int, start: int) -> bool:
        alignment, starts = self._member_extent(block, index, part, least)[1], {start % 16}
        while (kind := self.module.type(part))[0] in _ARRAYS:
            if (stride := self.stride(part)) % alignment:
                return False
            starts |= {(each + stride) % 16 for each in starts}
            part = kind[1][0]
        if kind[0] == Op.TypeMatrix:
            return self._of_member(block, index, Decoration.MatrixStride) % alignment == 0
        return kind[0] != Op.TypeStruct or all(self.obeys(part, least, each) for each in starts)

    def _member_extent(self, block: int, index: int, part: int, least: int) -> tuple[int, int]:
        """The extent of a struct's member, or of an element of it. Matrices are laid out there."""
        opcode, operands = self.module.type(part)
        if opcode == Op.TypeMatrix:
            scalar, rows = self.module.type(operands[0])[1]
            lines, length = operands[1], rows
            if self._of_member(block, index, Decoration.RowMajor):
                lines, length = length, lines
            alignment = self.extent(scalar)[0] * (2 if length == 2 else 4)
            size = lines * self._of_member(block, index, Decoration.MatrixStride)
        elif opcode in _ARRAYS:
            size = self.extent(part)[0]
            alignment = self._member_extent(block, index, operands[0], least)[1]
        else:
            size, alignment = self.extent(part)
        aggregate = opcode in (*_ARRAYS, Op.TypeMatrix, Op.TypeStruct)
        return size, max(alignment, least) if aggregate else alignment

    def _of_member(self, block: int, index: int, kind: Decoration) -> int:
        return self.module.decoration(block, kind, index) or 0
