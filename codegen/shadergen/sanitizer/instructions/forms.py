"""Turning a function of NumPy arrays into an instruction that also carries taint."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.types import Type, TypeKind
from shadergen.sanitizer.values import (
    Array,
    Value,
    derived,
    lane_taint,
    signed,
    stacked,
    unsigned,
)

Operation = Callable[..., Any]
# A test of an operation's operands, and what to say where it holds.
Hazard = tuple[Operation, str]


def componentwise(operation: Operation, *hazards: Hazard, typed: bool = False) -> Builder:
    """Each component of the result depends on that component of each operand.

    With `typed`, the operation and its hazards first take the NumPy type of the result.
    """

    def build(context: Context, instruction: Instruction) -> Step:
        registers, operands = context.registers, instruction.operands
        compute, tests = operation, hazards
        if typed:
            dtype = context.types[instruction.type].dtype
            compute = functools.partial(operation, dtype)
            tests = tuple((functools.partial(test, dtype), what) for test, what in hazards)

        def general(machine: Machine) -> Value:
            values = [registers[each] for each in operands]
            data = [value.data for value in values]
            taints = [value.taint for value in values]
            for test, what in tests:
                taints.append(machine.undefined(test(*data), what, instruction.frame))
            return derived(compute(*data), *taints)

        if tests or len(operands) == 1:
            return general
        # Most of a kernel's instructions are these two kinds, on clean values.
        left, right = operands[:2]

        def binary(machine: Machine) -> Value:
            a, b = registers[left], registers[right]
            if a.taint is None and b.taint is None:
                return Value(compute(a.data, b.data))
            return derived(compute(a.data, b.data), a.taint, b.taint)

        def ternary(machine: Machine) -> Value:
            a, b, c = registers[left], registers[right], registers[operands[2]]
            if a.taint is None and b.taint is None and c.taint is None:
                return Value(compute(a.data, b.data, c.data))
            return general(machine)

        return binary if len(operands) == 2 else ternary

    return build


def mixing(operation: Operation, *hazards: Hazard) -> Builder:
    """Any component of the result may depend on any component of an operand.

    A matrix is given and returned as one array, whose first axis is its columns. A struct is
    returned as a tuple.
    """

    def build(context: Context, instruction: Instruction) -> Step:
        registers, kind = context.registers, context.types[instruction.type]

        def step(machine: Machine) -> Any:
            values = [registers[each] for each in instruction.operands]
            data = [_as_array(value) for value in values]
            taints = [machine.undefined(t(*data), what, instruction.frame) for t, what in hazards]
            return _as_value(kind, operation(*data), [lane_taint(values), *taints])

        return step

    return build


def _as_array(value: Any) -> Array:
    return stacked([column.data for column in value]) if type(value) is list else value.data


def _as_value(kind: Type, data: Any, taints: list[Array | None]) -> Any:
    if kind.kind is TypeKind.STRUCT:
        return [_as_value(*pair, taints) for pair in zip(kind.parts, data, strict=True)]
    if kind.kind is TypeKind.ARRAY:
        return [_as_value(kind.parts[0], column, taints) for column in data]
    return derived(data.astype(kind.dtype, copy=False), *taints)


def on_signed(operation: Operation) -> Operation:
    """An operation that reads its integer operands as signed."""

    def apply(*operands: Array) -> Array:
        result: Array = operation(*map(signed, operands))
        return unsigned(result) if result.dtype.kind == "i" else result

    return apply
