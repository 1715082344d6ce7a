"""The values of a module's constants, once its specialization constants are set."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Mapping
from typing import Any

from shadergen.dtypes import fits
from shadergen.pack.manifest import Constant
from shadergen.spirv.enums import Decoration, Op
from shadergen.spirv.module import Module


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


# The operations on specialization constants, by how they read their integer operands.
_UNSIGNED: dict[int, Callable[..., Any]] = {
    Op.UConvert: int,
    Op.UDiv: _quotient,
    Op.UMod: lambda a, b: a % b if b else 0,
    Op.UGreaterThan: operator.gt,
    Op.UGreaterThanEqual: operator.ge,
    Op.ULessThan: operator.lt,
    Op.ULessThanEqual: operator.le,
    Op.ShiftRightLogical: lambda a, b: a >> b % 64,
    Op.ShiftLeftLogical: lambda a, b: a << b % 64,
    Op.IAdd: operator.add,
    Op.ISub: operator.sub,
    Op.IMul: operator.mul,
    Op.Not: operator.invert,
    Op.BitwiseXor: operator.xor,
    Op.LogicalNot: operator.not_,
    Op.FConvert: float,
    Op.Select: lambda test, then, otherwise: then if test else otherwise,
    **dict.fromkeys((Op.IEqual, Op.LogicalEqual), operator.eq),
    **dict.fromkeys((Op.INotEqual, Op.LogicalNotEqual), operator.ne),
    **dict.fromkeys((Op.BitwiseOr, Op.LogicalOr), operator.or_),
    **dict.fromkeys((Op.BitwiseAnd, Op.LogicalAnd), operator.and_),
}
_SIGNED: dict[int, Callable[..., Any]] = {
    Op.SConvert: int,
    Op.SNegate: operator.neg,
    Op.SDiv: _quotient,
    Op.SRem: lambda a, b: a - b * _quotient(a, b) if b else 0,
    Op.SMod: lambda a, b: a % b if b else 0,
    Op.SGreaterThan: operator.gt,
    Op.SGreaterThanEqual: operator.ge,
    Op.SLessThan: operator.lt,
    Op.SLessThanEqual: operator.le,
    Op.ShiftRightArithmetic: lambda a, b: a >> b % 64,
}
_CONSTANT = Op.Constant.value
_FLOATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
_SETTABLE = ("i32", "u32", "f32", "bool")


def specialize(module: Module, given: Mapping[str, float]) -> tuple[dict[int, Any], list[Constant]]:
    """Each constant's value by id, and the specialization constants.

    `given` is by name or id. A value that does not fit is left for the caller to report. A vector,
    array or struct is a list. A constant that cannot be evaluated is left out.
    """
    found = _specialization_constants(module, given)
    values: dict[int, Any] = {}
    for identifier, (opcode, (kind, *operands)) in module.constants.items():
        if opcode == _CONSTANT:
            values[identifier] = _literal(opcode, module.scalar_name(kind), operands)
        elif (number := module.decoration(identifier, Decoration.SpecId)) in found:
            values[identifier] = found[number].value
        elif opcode in (Op.ConstantComposite, Op.SpecConstantComposite):
            values[identifier] = [values.get(part, 0) for part in operands]
        elif opcode != Op.SpecConstantOp:
            values[identifier] = _literal(opcode, module.scalar_name(kind), operands)
        elif (value := _evaluate(module, values, kind, operands[0], operands[1:])) is not None:
            values[identifier] = value
    return values, [found[number] for number in sorted(found)]


def _specialization_constants(module: Module, given: Mapping[str, float]) -> dict[int, Constant]:
    found = {}
    for identifier, (opcode, operands) in module.constants.items():
        number = None if opcode == _CONSTANT else module.decoration(identifier, Decoration.SpecId)
        if number is None:
            continue
        scalar: Any = module.scalar_name(operands[0])
        name = module.names.get((identifier, None), "")
        keys = (name, *module.aliases.get(identifier, ()), str(number))
        value: Any = next((given[key] for key in keys if key in given), None)
        if scalar in _SETTABLE and (name or number not in found):
            value = value if fits(value, scalar) else _literal(opcode, scalar, operands[1:])
            found[number] = Constant(number, name, scalar, value)
    return found


def _evaluate(
    module: Module, values: dict[int, Any], kind: int, opcode: int, operands: list[int]
) -> Any:
    if opcode == Op.CompositeExtract:
        value = values.get(operands[0])
        for index in operands[1:]:
            value = value[index] if isinstance(value, list) else value
        return value
    if opcode == Op.VectorShuffle and {*operands[:2]} <= values.keys():
        both = values[operands[0]] + values[operands[1]]
        return [both[index] for index in operands[2:]]
    operation = _UNSIGNED.get(opcode) or _SIGNED.get(opcode)
    if operation is None or not {*operands} <= values.keys():
        return None
    sign = "i" if opcode in _SIGNED else "u"
    arguments = []
    for each in operands:
        scalar = module.component_name(module.type_of(each))
        arguments.append(_wrap(values[each], sign + scalar[1:] if scalar[0] in "iu" else scalar))
    return _wrap(_apply(operation, arguments), module.component_name(kind))


def _wrap(value: Any, scalar: str) -> Any:
    """The value as an integer type of that name holds it. Other types leave it as it is."""
    if isinstance(value, list):
        return [_wrap(each, scalar) for each in value]
    if scalar[0] not in "iu":
        return value
    span = 1 << int(scalar[1:])
    least = -span // 2 if scalar[0] == "i" else 0
    return (int(value) - least) % span + least


def _apply(operation: Callable[..., Any], arguments: list[Any]) -> Any:
    """Vectors are taken a component at a time, and a scalar among them is repeated."""
    if widths := [len(each) for each in arguments if isinstance(each, list)]:
        columns = [each if isinstance(each, list) else [each] * widths[0] for each in arguments]
        return [operation(*row) for row in zip(*columns, strict=True)]
    return operation(*arguments)


def _literal(opcode: int, scalar: str, words: list[int]) -> Any:
    if not words:
        return opcode in (Op.ConstantTrue, Op.SpecConstantTrue)
    if scalar == "u32":
        return words[0]
    if scalar in _FLOATS:
        return struct.unpack_from(_FLOATS[scalar], struct.pack(f"<{len(words)}I", *words))[0]
    return _wrap(words[0] if len(words) == 1 else words[0] | words[1] << 32, scalar)
