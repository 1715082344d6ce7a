"""Variables, access chains, loads and stores."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step, unset
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.private import PrivateVariable
from shadergen.sanitizer.shared import SharedVariable
from shadergen.sanitizer.taint import Causes
from shadergen.sanitizer.values import Pointer, Value, require_holdable
from shadergen.spirv.enums import Op


def _variable(context: Context, instruction: Instruction) -> Step:
    registers, initializer = context.registers, instruction.operands[1:]
    kind = context.types[context.module.type(instruction.type)[1][1]]
    name = context.name(instruction.result)
    require_holdable(kind)

    @functools.lru_cache(1)
    def no_value(causes: Causes) -> Any:
        return unset(causes, kind, f"`{name}`" if name else "a local variable")

    def step(machine: Machine) -> Pointer:
        value = registers[initializer[0]] if initializer else lambda: no_value(machine.causes)
        return Pointer(PrivateVariable(name or "array", kind, value, machine.lanes))

    return step


def _chain(context: Context, instruction: Instruction) -> Step:
    registers, (base, *indices) = context.registers, instruction.operands

    def step(machine: Machine) -> Pointer:
        variable, before = registers[base]
        return Pointer(variable, (*before, *[registers[each] for each in indices]))

    return step


def _load(context: Context, instruction: Instruction) -> Step:
    registers, source, frame = context.registers, instruction.operands[0], instruction.frame

    def step(machine: Machine) -> Any:
        pointer = registers[source]
        return pointer.variable.load(machine, pointer, frame)

    return step


def _store(context: Context, instruction: Instruction) -> Step:
    registers, (target, value, *_), frame = (
        context.registers,
        instruction.operands,
        instruction.frame,
    )
    null = (
        value in context.module.constants and context.module.constants[value][0] == Op.ConstantNull
    )

    def step(machine: Machine) -> None:
        pointer = registers[target]
        if null and type(registers[value]) is list and type(pointer.variable) is SharedVariable:
            pointer.variable.clear(machine, pointer, frame)
        else:
            pointer.variable.store(machine, pointer, registers[value], frame)

    return step


def _copy(context: Context, instruction: Instruction) -> Step:
    registers, frame = context.registers, instruction.frame

    def step(machine: Machine) -> None:
        target, source = (registers[each] for each in instruction.operands[:2])
        target.variable.store(machine, target, source.variable.load(machine, source, frame), frame)

    return step


def _array_length(context: Context, instruction: Instruction) -> Step:
    registers, (block, member) = context.registers, instruction.operands
    dtype = context.types[instruction.type].dtype

    def step(machine: Machine) -> Value:
        buffer = registers[block].variable
        length = buffer.length(buffer.type.parts[member], buffer.type.offsets[member])
        return Value(np.array([length], dtype))

    return step


BUILDERS: dict[Op, Builder] = {
    Op.Variable: _variable,
    Op.AccessChain: _chain,
    Op.InBoundsAccessChain: _chain,
    Op.Load: _load,
    Op.Store: _store,
    Op.CopyMemory: _copy,
    Op.ArrayLength: _array_length,
}
