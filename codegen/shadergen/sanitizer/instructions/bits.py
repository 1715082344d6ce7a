"""Bitwise operations, bit casts and integer dot products."""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.instructions.forms import (
    Hazard,
    Operation,
    componentwise,
    mixing,
    on_signed,
)
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import Array, Value, signed
from shadergen.spirv.enums import Op

_LONG_SHIFT: Hazard = (
    lambda a, count: count >= 8 * a.itemsize,
    "a shift is by as many bits as its operand has, or more",
)
_LONG_FIELD: Hazard = (
    lambda a, *rest: rest[-2].astype(np.uint64) + rest[-1] > 8 * a.itemsize,
    "a bit field reaches past the end of its integer",
)
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def recast(data: Array, dtype: Any) -> Array:
    """The same bits, as components of another size. The first component has the lowest bits."""
    rows = np.ascontiguousarray(data.reshape(-1, data.shape[-1]).T).view(dtype).T
    result: Array = rows[0] if len(rows) == 1 else rows
    return result


def _bitcast(context: Context, instruction: Instruction) -> Step:
    registers, kind = context.registers, context.types[instruction.type]
    (operand,) = instruction.operands

    def step(machine: Machine) -> Value:
        value = registers[operand]
        if value.data.itemsize == kind.dtype.itemsize:
            return Value(value.data.view(kind.dtype), value.taint)
        data = recast(value.data, kind.dtype)
        if value.taint is None:
            return Value(data)
        lanes = value.taint.shape[-1]
        by_byte = value.taint.reshape(-1, lanes).repeat(value.data.itemsize, 0)
        return Value(data, by_byte.reshape(*kind.shape, -1, lanes).max(-2))

    return step


def _shift(operation: Operation) -> Builder:
    """WGSL takes a shift's count modulo the width, and naga leaves that to the hardware."""
    checked = componentwise(lambda a, count: operation(a, count.astype(a.dtype)), _LONG_SHIFT)
    wrapped = componentwise(lambda a, count: operation(a, count.astype(a.dtype) % (8 * a.itemsize)))
    return lambda context, each: (wrapped if context.from_wgsl else checked)(context, each)


def _ones(like: Array, count: Array) -> Array:
    # NumPy gives 0 for a shift past the width, so a count of the whole width works too.
    result: Array = (like.dtype.type(1) << count.astype(like.dtype)) - like.dtype.type(1)
    return result


def _insert(base: Array, field: Array, offset: Array, count: Array) -> Array:
    shift = offset.astype(base.dtype)
    mask = _ones(base, count) << shift
    result: Array = (base & ~mask) | ((field << shift) & mask)
    return result


def _extract(base: Array, offset: Array, count: Array) -> Array:
    result: Array = (base >> offset.astype(base.dtype)) & _ones(base, count)
    return result


def _extract_signed(base: Array, offset: Array, count: Array) -> Array:
    sign = (base.dtype.type(1) << (count.astype(base.dtype) - 1)) * (count > 0)
    result: Array = (_extract(base, offset, count) ^ sign) - sign
    return result


def _reverse(data: Array) -> Array:
    return _REVERSED_BYTES[np.ascontiguousarray(data).view(np.uint8)].view(data.dtype).byteswap()


def _dot(left_signed: bool, right_signed: bool, saturating: bool = False) -> Builder:
    def widened(data: Array, is_signed: bool) -> Array:
        # A scalar operand is four packed bytes.
        parts = recast(data, np.uint8) if data.ndim == 1 else data
        return (signed(parts) if is_signed else parts).astype(
            object if parts.itemsize > 2 else "i8"
        )

    def compute(a: Array, b: Array, addend: Array | None = None) -> Array:
        total: Array = (widened(a, left_signed) * widened(b, right_signed)).sum(0)
        if addend is not None:
            start = signed(addend) if left_signed else addend
            limits = np.iinfo(start.dtype)
            exact = total.astype(object if start.itemsize > 4 else total.dtype)
            total = np.clip(exact + start.astype(exact.dtype), limits.min, limits.max)
        return (total % (1 << 64)).astype(np.uint64) if total.dtype == object else total

    def build(context: Context, instruction: Instruction) -> Step:
        values = instruction.operands[: 3 if saturating else 2]
        return mixing(compute)(context, instruction._replace(operands=values))

    return build


BUILDERS: dict[Op, Builder] = {
    Op.BitwiseOr: componentwise(np.bitwise_or),
    Op.BitwiseXor: componentwise(np.bitwise_xor),
    Op.Not: componentwise(np.invert),
    Op.ShiftLeftLogical: _shift(np.left_shift),
    Op.ShiftRightLogical: _shift(np.right_shift),
    Op.ShiftRightArithmetic: _shift(on_signed(np.right_shift)),
    Op.BitFieldInsert: componentwise(_insert, _LONG_FIELD),
    Op.BitFieldUExtract: componentwise(_extract, _LONG_FIELD),
    Op.BitFieldSExtract: componentwise(_extract_signed, _LONG_FIELD),
    Op.BitReverse: componentwise(_reverse),
    Op.BitCount: componentwise(lambda dtype, a: np.bitwise_count(a).astype(dtype), typed=True),
    Op.Bitcast: _bitcast,
    Op.SDot: _dot(True, True),
    Op.UDot: _dot(False, False),
    Op.SUDot: _dot(True, False),
    Op.SDotAccSat: _dot(True, True, saturating=True),
    Op.UDotAccSat: _dot(False, False, saturating=True),
    Op.SUDotAccSat: _dot(True, False, saturating=True),
}
