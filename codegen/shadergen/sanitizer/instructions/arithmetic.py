"""Arithmetic, comparisons, logic and conversions."""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.instructions.forms import Hazard, componentwise, mixing, on_signed
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import Array, Value, derived, select, signed, unsigned
from shadergen.spirv.enums import Op

_ZERO_DIVISOR: Hazard = (lambda a, b: b == 0, "an integer is divided by zero")
_OVERFLOW: Hazard = (
    on_signed(lambda a, b: (b == -1) & (a == np.iinfo(a.dtype).min)),
    "the most negative integer is divided by -1",
)
_NEGATIVE: Hazard = (
    on_signed(lambda a, b: (a < 0) | (b < 0)),
    "`%` has a negative operand, for which Vulkan defines no result",
)
_DOES_NOT_FIT = "a float is converted to an integer type that cannot hold it"


def _outside(data: Array, least: float, past: float) -> Array:
    whole = np.trunc(data.astype(np.float64))
    result: Array = ~((whole >= least) & (whole < past))
    return result


def _past_unsigned(dtype: np.dtype[Any], data: Array) -> Array:
    return _outside(data, 0, 2.0 ** (8 * dtype.itemsize))


def _past_signed(dtype: np.dtype[Any], data: Array) -> Array:
    half = 2.0 ** (8 * dtype.itemsize - 1)
    return _outside(data, -half, half)


def _convert(dtype: np.dtype[Any], data: Array) -> Array:
    return data.astype(dtype)


def _convert_signed(dtype: np.dtype[Any], data: Array) -> Array:
    return signed(data).astype(dtype)


def _quantize(data: Array) -> Array:
    half = data.astype(np.float16)
    return np.where(np.abs(half) < np.finfo(np.float16).tiny, 0, half).astype(data.dtype)


def _wide_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The low and the high half of a product. Python's integers hold that of any width."""
    bits = 8 * a.itemsize
    product = a.astype(object) * b.astype(object)
    return product % (1 << bits), (product >> bits) % (1 << bits)


def _short_circuit(operation: Any, decisive: int) -> Builder:
    """An operation that one operand can decide, such as `and`. That hides the other's taint."""

    def build(context: Context, instruction: Instruction) -> Step:
        registers, (left, right) = context.registers, instruction.operands

        def step(machine: Machine) -> Value:
            a, b = registers[left], registers[right]
            data = operation(a.data, b.data)
            if a.taint is None and b.taint is None:
                return Value(data)
            first, second = a.full_taint(), b.full_taint()
            decided = ((a.data == decisive) & (first == 0)) | ((b.data == decisive) & (second == 0))
            return derived(data, np.maximum(first, second) * ~decided)

        return step

    return build


def _select(context: Context, instruction: Instruction) -> Step:
    """The result has the taint of the condition and of the chosen side, but not of the other."""
    registers, (test, then, otherwise) = context.registers, instruction.operands

    def with_taint(value: Any, taint: Array) -> Any:
        if type(value) is list:
            return [with_taint(part, taint) for part in value]
        return derived(value.data, value.taint, taint)

    def step(machine: Machine) -> Any:
        condition = registers[test]
        result = select(condition.data, registers[then], registers[otherwise])
        return result if condition.taint is None else with_taint(result, condition.taint)

    return step


_PLAIN: dict[Op, Any] = {
    **dict.fromkeys((Op.IAdd, Op.FAdd), np.add),
    **dict.fromkeys((Op.ISub, Op.FSub), np.subtract),
    **dict.fromkeys((Op.FMul, Op.VectorTimesScalar), np.multiply),
    **dict.fromkeys((Op.SNegate, Op.FNegate), np.negative),
    Op.FDiv: np.divide,
    Op.FRem: np.fmod,
    Op.FMod: lambda a, b: a - b * np.floor(a / b),
    **dict.fromkeys((Op.IEqual, Op.FOrdEqual, Op.LogicalEqual), np.equal),
    **dict.fromkeys((Op.INotEqual, Op.FUnordNotEqual, Op.LogicalNotEqual), np.not_equal),
    **dict.fromkeys((Op.ULessThan, Op.FOrdLessThan), np.less),
    **dict.fromkeys((Op.ULessThanEqual, Op.FOrdLessThanEqual), np.less_equal),
    **dict.fromkeys((Op.UGreaterThan, Op.FOrdGreaterThan), np.greater),
    **dict.fromkeys((Op.UGreaterThanEqual, Op.FOrdGreaterThanEqual), np.greater_equal),
    Op.SLessThan: on_signed(np.less),
    Op.SLessThanEqual: on_signed(np.less_equal),
    Op.SGreaterThan: on_signed(np.greater),
    Op.SGreaterThanEqual: on_signed(np.greater_equal),
    Op.FOrdNotEqual: lambda a, b: (a < b) | (a > b),
    Op.FUnordEqual: lambda a, b: ~((a < b) | (a > b)),
    Op.FUnordLessThan: lambda a, b: ~(a >= b),
    Op.FUnordLessThanEqual: lambda a, b: ~(a > b),
    Op.FUnordGreaterThan: lambda a, b: ~(a <= b),
    Op.FUnordGreaterThanEqual: lambda a, b: ~(a < b),
    Op.LogicalNot: np.logical_not,
    Op.IsNan: np.isnan,
    Op.IsInf: np.isinf,
    Op.QuantizeToF16: _quantize,
}

BUILDERS: dict[Op, Builder] = {
    **{opcode: componentwise(operation) for opcode, operation in _PLAIN.items()},
    Op.UDiv: componentwise(np.floor_divide, _ZERO_DIVISOR),
    Op.UMod: componentwise(np.remainder, _ZERO_DIVISOR),
    Op.SDiv: componentwise(
        on_signed(lambda a, b: (a - np.fmod(a, b)) // b), _ZERO_DIVISOR, _OVERFLOW
    ),
    Op.SRem: componentwise(on_signed(np.fmod), _ZERO_DIVISOR, _NEGATIVE),
    Op.SMod: componentwise(on_signed(np.remainder), _ZERO_DIVISOR, _NEGATIVE),
    Op.IAddCarry: mixing(lambda a, b: (a + b, a + b < a)),
    Op.ISubBorrow: mixing(lambda a, b: (a - b, a < b)),
    Op.UMulExtended: mixing(_wide_product),
    Op.SMulExtended: mixing(lambda a, b: _wide_product(signed(a), signed(b))),
    Op.IMul: _short_circuit(np.multiply, 0),
    Op.BitwiseAnd: _short_circuit(np.bitwise_and, 0),
    Op.LogicalAnd: _short_circuit(np.logical_and, False),
    Op.LogicalOr: _short_circuit(np.logical_or, True),
    Op.Any: mixing(lambda a: a.any(0)),
    Op.All: mixing(lambda a: a.all(0)),
    Op.Select: _select,
    **dict.fromkeys(
        (Op.UConvert, Op.FConvert, Op.ConvertUToF), componentwise(_convert, typed=True)
    ),
    **dict.fromkeys((Op.SConvert, Op.ConvertSToF), componentwise(_convert_signed, typed=True)),
    Op.ConvertFToU: componentwise(_convert, (_past_unsigned, _DOES_NOT_FIT), typed=True),
    Op.ConvertFToS: componentwise(
        lambda dtype, data: unsigned(data.astype(f"i{dtype.itemsize}")),
        (_past_signed, _DOES_NOT_FIT),
        typed=True,
    ),
}
