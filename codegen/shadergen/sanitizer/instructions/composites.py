"""Building vectors, arrays and structs, and taking them apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step, unset
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.private import PrivateVariable
from shadergen.sanitizer.types import TypeKind
from shadergen.sanitizer.values import Pointer, Value, vector, with_part
from shadergen.spirv.enums import Op

# A shuffle's selector for a component that is left undefined.
_NO_COMPONENT = 0xFFFFFFFF


def _components(value: Value) -> list[Value]:
    return [value] if value.data.ndim == 1 else [value[i] for i in range(len(value.data))]


def _construct(context: Context, instruction: Instruction) -> Step:
    registers, kind, operands = (
        context.registers,
        context.types[instruction.type],
        instruction.operands,
    )
    if kind.kind is not TypeKind.VECTOR:
        return lambda machine: [registers[each] for each in operands]
    if kind.matrix or operands == operands[:1] * kind.count:
        return lambda machine: registers[operands[0]].splat(kind.count)
    return lambda machine: vector([c for each in operands for c in _components(registers[each])])


def _extract(context: Context, instruction: Instruction) -> Step:
    registers, (whole, *path) = context.registers, instruction.operands

    def step(machine: Machine) -> Any:
        value = registers[whole]
        for index in path:
            value = value[index]
        return value

    return step


def _insert(context: Context, instruction: Instruction) -> Step:
    registers, (part, whole, *path) = context.registers, instruction.operands
    return lambda machine: with_part(registers[whole], path, registers[part])


def _shuffle(context: Context, instruction: Instruction) -> Step:
    registers, (first, second, *selectors) = context.registers, instruction.operands
    picks = [0 if selector == _NO_COMPONENT else selector for selector in selectors]
    width = context.type_of(first).count
    if max(picks) < width:
        rows = np.array(picks)
        return lambda machine: registers[first].take(rows)

    def step(machine: Machine) -> Value:
        a, b = registers[first], registers[second]
        return vector([a[pick] if pick < width else b[pick - width] for pick in picks])

    return step


def _dynamic(context: Context, instruction: Instruction) -> Step:
    """Extract or insert a component at a run-time index, as if through a temporary variable."""
    registers, (whole, *part, index) = context.registers, instruction.operands
    kind = context.type_of(whole)

    def step(machine: Machine) -> Any:
        variable = PrivateVariable("vector", kind, registers[whole], machine.lanes)
        pointer = Pointer(variable, (registers[index],))
        if part:
            variable.store(machine, pointer, registers[part[0]], instruction.frame)
        return variable.load(machine, Pointer(variable) if part else pointer, instruction.frame)

    return step


def _copy(context: Context, instruction: Instruction) -> Step:
    registers, source = context.registers, instruction.operands[0]
    return lambda machine: registers[source]


def _undefined(context: Context, instruction: Instruction) -> Step:
    kind = context.types[instruction.type]
    return lambda machine: unset(machine.causes, kind, "a local variable")


BUILDERS: dict[Op, Builder] = {
    Op.CompositeConstruct: _construct,
    Op.CompositeExtract: _extract,
    Op.CompositeInsert: _insert,
    Op.VectorShuffle: _shuffle,
    Op.VectorExtractDynamic: _dynamic,
    Op.VectorInsertDynamic: _dynamic,
    Op.CopyObject: _copy,
    Op.CopyLogical: _copy,
    Op.ExpectKHR: _copy,
    Op.Undef: _undefined,
}
