"""What the code for one instruction is made from: the instruction, and its module's tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from shadergen.sanitizer.findings import Finding, Frame, NotSanitized
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.taint import Causes
from shadergen.sanitizer.types import Type, TypeKind, Types
from shadergen.sanitizer.values import Value, vector, zero
from shadergen.spirv.constants import specialize
from shadergen.spirv.enums import Op
from shadergen.spirv.grammar import name_of
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.module import Module


class Instruction(NamedTuple):
    """An instruction of a function, with the line that it came from.

    `operands` are those after the result type and the result, which are 0 where absent.
    """

    opcode: int
    type: int
    result: int
    operands: list[int]
    frame: Frame


class Context:
    """A module's types and constants, and the registers of its steps.

    `registers` holds the value of each id while a dispatch runs. Steps close over it.

    `given` sets specialization constants. A module `from_wgsl` is held to WGSL's rules.
    """

    def __init__(
        self, module: Module, given: Mapping[str, float], subgroup_size: int, from_wgsl: bool
    ) -> None:
        self.from_wgsl = from_wgsl
        self.module = module
        self.layout = TypeLayout(module, specialize(module, given)[0])
        self.types = Types(self.layout, subgroup_size)
        self.registers: dict[int, Any] = {}
        self._matrices = [
            self.types[identifier]
            for identifier, (opcode, _) in module.types.items()
            if opcode == Op.TypeCooperativeMatrixKHR
        ]
        self._constants: dict[int, Any] = {}
        self._undefined = {i for i, (opcode, _) in module.constants.items() if opcode == Op.Undef}
        for identifier, (opcode, (kind, *operands)) in module.constants.items():
            self._constants[identifier] = self._constant(identifier, opcode, kind, operands)

    def reset(self, causes: Causes) -> None:
        """Make the registers ready for a dispatch."""
        self.registers.clear()
        self.registers.update(self._constants)
        for identifier in self._undefined:
            kind = self.types[self.module.type_of(identifier)]
            self.registers[identifier] = unset(causes, kind, "a local variable")

    def grain(self, kind: Type) -> int:
        """The smallest access to memory of a type. A cooperative matrix may be read from any."""
        return min([kind.grain, *(each.grain for each in self._matrices)])

    def type_of(self, value: int) -> Type:
        return self.types[self.module.type_of(value)]

    def integer(self, constant: int) -> int:
        return int(self.layout.values[constant])

    def name(self, identifier: int) -> str:
        return self.module.names.get((identifier, None), "")

    def _constant(self, identifier: int, opcode: int, type_id: int, operands: list[int]) -> Any:
        kind = self.types[type_id]
        if opcode in (Op.ConstantNull, Op.Undef):
            return zero(kind)
        if opcode in (Op.ConstantComposite, Op.SpecConstantComposite):
            parts = [self._constants[each] for each in operands]
            if kind.kind is not TypeKind.VECTOR:
                return parts
            return vector(parts * kind.count if kind.matrix else parts)
        value = self.layout.values.get(identifier)
        if (
            value is None
            or kind.kind not in (TypeKind.SCALAR, TypeKind.VECTOR)
            or opcode not in _LITERALS
        ):
            made_by = operands[0] if opcode == Op.SpecConstantOp else opcode
            raise NotSanitized(f"a constant made by Op{name_of(Op, made_by)}")
        if kind.dtype.kind == "u":
            value = np.array(value, object) % (1 << 64)
            return Value(np.array(value, np.uint64).astype(kind.dtype)[..., None])
        return Value(np.array(value, kind.dtype)[..., None])


_LITERALS = {
    Op.Constant,
    Op.ConstantTrue,
    Op.ConstantFalse,
    Op.SpecConstant,
    Op.SpecConstantTrue,
    Op.SpecConstantFalse,
    Op.SpecConstantOp,
}


def unset(causes: Causes, kind: Type, name: str) -> Any:
    """The contents of a private variable that has no initializer."""
    finding = Finding("uninitialized", f"{name} is used before it is given a value")
    taint = causes.add(lambda lane: finding)
    causes.unset.add(taint)
    return zero(kind, taint)


# Runs one instruction for the running lanes, and returns its result, if it has one.
Step = Callable[[Machine], Any]
Builder = Callable[[Context, Instruction], Step]
