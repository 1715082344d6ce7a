"""Cooperative matrices, of any shape.

Each lane of a subgroup holds some of a matrix's elements, as a vector, so the ordinary instructions
work on it. Which elements is the driver's choice. Here they are dealt out along the rows, or with
shuffled subgroups, down the columns, so that a shader that counts on one layout fails.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.findings import Finding, Frame, NotSanitized
from shadergen.sanitizer.instructions.subgroups import by_subgroup
from shadergen.sanitizer.lanes import at_lane
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.paths import name_at
from shadergen.sanitizer.transfer import Transfer
from shadergen.sanitizer.types import Type
from shadergen.sanitizer.values import Array, Value, derived, signed
from shadergen.spirv.enums import CooperativeMatrixLayout, CooperativeMatrixOperands, Op

_SIGNED = (
    CooperativeMatrixOperands.MatrixASignedComponentsKHR,
    CooperativeMatrixOperands.MatrixBSignedComponentsKHR,
    CooperativeMatrixOperands.MatrixCSignedComponentsKHR,
)
# What a multiply-add costs, and what each of its elements does, in the units of `Machine.work`.
_WORK, _WORK_AN_ELEMENT = 100, 0.03


def _shape(kind: Type) -> tuple[int, int]:
    assert kind.matrix is not None
    return kind.matrix


def _held(machine: Machine, kind: Type) -> tuple[Array, ...]:
    """The row and the column of each element that each lane holds."""
    grid, (rows, columns) = machine.grid, _shape(kind)
    if rows * columns % grid.subgroups.size:
        raise NotSanitized(f"a {rows}x{columns} cooperative matrix in {grid.subgroups}")
    element = np.arange(kind.count)[:, None] * grid.subgroups.size + grid.subgroup_lane
    return (
        np.divmod(element, rows)[::-1] if grid.subgroups.shuffled else np.divmod(element, columns)
    )


def _require_whole_subgroups(machine: Machine, frame: Frame) -> None:
    grid = machine.grid
    if machine.lanes.is_all and grid.width % grid.subgroups.size == 0:
        return
    running = by_subgroup(machine, machine.lanes.mask, False)
    if (partial := np.asarray(running.any(1) & ~running.all(1))).any():
        lane = machine.lanes.first(machine.lanes.pick(partial[grid.subgroup]))
        message = "a cooperative matrix is used by only some invocations of a subgroup"
        raise Finding("undefined", message, machine.event(lane, "uses it", frame))


def _transfer(
    context: Context, machine: Machine, kind: Type, operands: list[int], verb: str, frame: Frame
) -> Transfer:
    """The access to a matrix in memory. `operands` are its pointer, its layout and its stride."""
    lanes, pointer = machine.lanes, context.registers[operands[0]]
    layout, stride = context.integer(operands[1]), context.registers[operands[2]]
    if layout > CooperativeMatrixLayout.ColumnMajorKHR:
        raise NotSanitized("a cooperative matrix in a blocked layout")
    _require_whole_subgroups(machine, frame)
    machine.require_clean(stride.taint, "uses that value as a stride", frame)
    place = pointer.variable.locate(machine, pointer, verb, frame)
    unit = place.parent.stride or place.type.size
    first = place.offset + np.zeros(len(lanes.indices), np.int64)
    pitch = lanes.pick(stride.data).astype(np.int64) * unit + 0 * first
    for each in (first, pitch):
        rows = each.reshape(-1, machine.grid.subgroups.size)
        if (differs := rows != rows[:, :1]).any():
            message = "the invocations of a subgroup give a cooperative matrix different addresses"
            lane = lanes.first(differs.ravel())
            raise Finding("undefined", message, machine.event(lane, "is one of them", frame))
    major, minor = _held(machine, kind)[:: -1 if layout else 1]
    offsets = first + lanes.pick(major) * pitch + lanes.pick(minor) * kind.grain
    end = pointer.variable.size
    if place.parent.count:
        end = np.minimum(end, place.start + place.parent.size)
    if (past := offsets + kind.grain > end).any():
        lane = lanes.first(past)
        index = (at_lane(lanes.spread(offsets - place.start), lane).max()) // unit
        array = name_at(pointer, lane, -1)
        message = f"a matrix at {name_at(pointer, lane)} reaches element {index:,}, outside {array}"
        raise Finding("out-of-bounds", message, machine.event(lane, f"{verb} it", frame))
    transfer: Transfer = pointer.variable.transfer(machine, pointer, offsets, kind, frame)
    transfer.name = lambda lane: f"the matrix at {name_at(pointer, lane)}"
    return transfer


def _load(context: Context, instruction: Instruction) -> Step:
    kind, (_, _, _, operands, frame) = context.types[instruction.type], instruction
    return lambda machine: _transfer(context, machine, kind, operands, "reads", frame).read()


def _store(context: Context, instruction: Instruction) -> Step:
    pointer, value, *rest = instruction.operands
    kind, operands, frame = context.type_of(value), [pointer, *rest], instruction.frame
    return lambda machine: _transfer(context, machine, kind, operands, "writes", frame).write(
        context.registers[value]
    )


def _as_matrices(machine: Machine, kind: Type, data: Array) -> Array:
    """The lanes' elements as one matrix for each subgroup."""
    flat = by_subgroup(machine, data, 0).swapaxes(0, 1)
    if machine.grid.subgroups.shuffled:
        return flat.reshape(-1, *_shape(kind)[::-1]).swapaxes(1, 2)
    return flat.reshape(-1, *_shape(kind))


def _multiply_add(context: Context, instruction: Instruction) -> Step:
    operands, flags = instruction.operands[:3], sum(instruction.operands[3:])
    kinds, result = [context.type_of(each) for each in operands], context.types[instruction.type]
    wide: Any = np.float64 if result.dtype.kind == "f" else np.int64

    def step(machine: Machine) -> Value:
        _require_whole_subgroups(machine, instruction.frame)
        place = (machine.grid.subgroup, *_held(machine, result))
        values = [context.registers[each] for each in operands]
        a, b, c = (
            _as_matrices(machine, kind, signed(v.data) if flags & sign else v.data).astype(wide)
            for kind, v, sign in zip(kinds, values, _SIGNED, strict=True)
        )
        machine.work += _WORK + _WORK_AN_ELEMENT * (a.size + b.size + c.size)
        total = a @ b + c
        if flags & CooperativeMatrixOperands.SaturatingAccumulationKHR:
            is_signed = flags & CooperativeMatrixOperands.MatrixResultSignedComponentsKHR
            limits = np.iinfo(f"{'i' if is_signed else 'u'}{result.grain}")
            total = np.clip(total, limits.min, limits.max)
        data = total.astype(result.dtype)[place]
        if all(value.taint is None for value in values):
            return Value(data)
        a, b, c = (
            _as_matrices(machine, k, v.full_taint()) for k, v in zip(kinds, values, strict=True)
        )
        factors = np.maximum(a.max(2, keepdims=True), b.max(1, keepdims=True))
        return derived(data, np.maximum(factors, c)[place])

    return step


def _length(context: Context, instruction: Instruction) -> Step:
    length = Value(np.array([context.types[instruction.operands[0]].count], np.uint32))
    return lambda machine: length


BUILDERS: dict[Op, Builder] = {
    Op.CooperativeMatrixLoadKHR: _load,
    Op.CooperativeMatrixStoreKHR: _store,
    Op.CooperativeMatrixMulAddKHR: _multiply_add,
    Op.CooperativeMatrixLengthKHR: _length,
}
