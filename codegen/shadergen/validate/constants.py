"""The values of a module's constants, once its specialization constants are set."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Mapping
from typing import Any

from shadergen.pack.manifest import Constant, fits
from shadergen.validate.spirv import Decoration, Module, Op

_VECTOR_SHUFFLE, _COMPOSITE_EXTRACT = 79, 81
# The operations by which a shader may size an array, by SPIR-V opcode.
_OPERATIONS: dict[int, Callable[..., Any]] = {
    **dict.fromkeys((113, 114), int),
    126: operator.neg,
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    **dict.fromkeys((134, 135), lambda a, b: int(a / b) if b else 0),
    **dict.fromkeys((137, 138, 139), lambda a, b: a % b if b else 0),
    **dict.fromkeys((164, 170), operator.eq),
    **dict.fromkeys((165, 171), operator.ne),
    **dict.fromkeys((166, 197), operator.or_),
    **dict.fromkeys((167, 199), operator.and_),
    168: operator.not_,
    169: lambda test, then, otherwise: then if test else otherwise,
    **dict.fromkeys((172, 173), operator.gt),
    **dict.fromkeys((174, 175), operator.ge),
    **dict.fromkeys((176, 177), operator.lt),
    **dict.fromkeys((178, 179), operator.le),
    **dict.fromkeys((194, 195), lambda a, b: a >> b % 64),
    196: lambda a, b: a << b % 64,
    198: operator.xor,
    200: operator.invert,
}
_PACKING = {"i32": "<i", "u32": "<I", "f32": "<f"}


def holds(kind: str, value: object) -> bool:
    """Whether a specialization constant of this type can take the value."""
    return value in (0, 1) if kind == "bool" else fits(value, kind)


def specialize(module: Module, given: Mapping[str, float]) -> tuple[dict[int, Any], list[Constant]]:
    """Each constant's value by id, and the specialization constants.

    `given` is by name or id. A value that does not fit is left for the caller to report.
    """
    found = {}
    for identifier, (opcode, (kind, *operands)) in module.constants.items():
        number = module.decoration(identifier, Decoration.SPEC_ID)
        scalar: Any = module.scalar_name(kind)
        if number is not None and scalar in (*_PACKING, "bool"):
            name = module.names.get((identifier, None), "")
            value: Any = given.get(name, given.get(str(number)))
            if not holds(scalar, value):
                value = _literal(opcode, scalar, operands)
            if name or number not in found:
                found[number] = Constant(number, name, scalar, value)
    values: dict[int, Any] = {}
    for identifier, (opcode, (kind, *operands)) in module.constants.items():
        scalar = module.scalar_name(kind)
        number = module.decoration(identifier, Decoration.SPEC_ID)
        if number in found:
            values[identifier] = found[number].value
        elif opcode in (Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE):
            values[identifier] = [values.get(part, 0) for part in operands]
        elif opcode != Op.SPEC_CONSTANT_OP:
            values[identifier] = _literal(opcode, scalar, operands)
        elif operands[0] == _COMPOSITE_EXTRACT and isinstance(values.get(operands[1]), list):
            values[identifier] = values[operands[1]][operands[2]]
        elif operands[0] == _VECTOR_SHUFFLE and {*operands[1:3]} <= values.keys():
            both = values[operands[1]] + values[operands[2]]
            values[identifier] = [both[index] for index in operands[3:]]
        elif operands[0] in _OPERATIONS and {*operands[1:]} <= values.keys():
            result = _apply(_OPERATIONS[operands[0]], [values[each] for each in operands[1:]])
            values[identifier] = result % 2**32 if scalar == "u32" else result
    return values, [found[number] for number in sorted(found)]


def _apply(operation: Callable[..., Any], arguments: list[Any]) -> Any:
    """Vectors are taken a component at a time, and a scalar among them is repeated."""
    if widths := [len(each) for each in arguments if isinstance(each, list)]:
        columns = [each if isinstance(each, list) else [each] * widths[0] for each in arguments]
        return [operation(*row) for row in zip(*columns, strict=True)]
    return operation(*arguments)


def _literal(opcode: int, scalar: str, words: list[int]) -> Any:
    if not words:
        return opcode in (Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_TRUE)
    return struct.unpack(_PACKING.get(scalar, "<I"), struct.pack("<I", words[0]))[0]
