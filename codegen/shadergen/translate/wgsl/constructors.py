"""The typing rules of value constructors, conversions and `bitcast`."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import constants, subgroup_matrices, types
from shadergen.translate.wgsl.conversions import (
    coerce,
    coerce_scalar,
    common_scalar,
    concretize,
    converts,
    evaluate,
)
from shadergen.translate.wgsl.typed import Expr, Value, literal, node
from shadergen.translate.wgsl.types import Array, Matrix, Scalar, Type, Vector, scalar_of, width


def infer(generator: str, arguments: Sequence[Expr], token: int) -> Type:
    """The type that `vec2(...)`, `mat2x2(...)` or `array(...)` makes of these arguments."""
    scalar = common_scalar(each.type for each in arguments) if arguments else types.ABSTRACT_INT
    if scalar and generator == "array" and arguments:
        return Array(types.with_scalar(arguments[0].type, scalar), len(arguments))
    if scalar and generator.startswith("vec") and scalar in types.SCALARS:
        return Vector(scalar, int(generator[3]))
    if scalar and generator.startswith("mat") and scalar in {*types.FLOATS, types.ABSTRACT_INT}:
        scalar = scalar if scalar in types.FLOATS else types.ABSTRACT_FLOAT
        return Matrix(Vector(scalar, int(generator[5])), int(generator[3]))
    raise _mismatch(generator, arguments, token)


def construct(type: Type, arguments: Sequence[Expr], token: int) -> Expr:
    if not types.is_constructible(type):
        raise SourceError(f"`{type}` has no constructor", token)
    if types.scalar_count(type) > limits.CONSTANT_SCALARS:
        message = f"a constructed value may hold at most {limits.CONSTANT_SCALARS:,} scalars"
        raise SourceError(message, token)
    if not arguments:
        return literal(type, token, constants.zero(type))
    if isinstance(type, types.SubgroupMatrix) and len(arguments) == 1:
        return subgroup_matrices.filled(type, arguments[0], token)
    scalar = scalar_of(type)
    if isinstance(type, Scalar | Vector | Matrix):
        if len(arguments) == 1 and types.with_scalar(arguments[0].type, scalar) == type:
            return _convert(arguments[0], type, token)
        operands = [coerce_scalar(argument, scalar) for argument in arguments]
        if not _fills(type, [width(operand.type) for operand in operands]):
            raise _mismatch(str(type), arguments, token)
    else:
        wanted = [type.element] * type.count if isinstance(type, Array) else types.parts(type)
        if len(wanted) != len(arguments):
            raise _mismatch(str(type), arguments, token)
        operands = [coerce(*pair) for pair in zip(arguments, wanted, strict=True)]
    made = node("construct", type, token, operands)
    if all(operand.value is not None for operand in operands):
        made.value = _assemble(type, tuple([operand.value for operand in operands]))
    return made


def _fills(type: Type, widths: list[int]) -> bool:
    if isinstance(type, Matrix):
        rows = type.element.count
        return widths in ([rows] * type.count, [1] * rows * type.count)
    return isinstance(type, Vector) and all(widths) and sum(widths) in (1, type.count)


def _assemble(type: Type, values: Value) -> Value:
    if not isinstance(type, Vector | Matrix):
        return values
    flat = tuple(constants.flatten(values))
    if isinstance(type, Vector):
        return flat * (type.count // len(flat))
    rows = type.element.count
    return tuple([flat[start : start + rows] for start in range(0, len(flat), rows)])


def _convert(operand: Expr, type: Type, token: int) -> Expr:
    source, target = scalar_of(operand.type), scalar_of(type)
    if converts(source, target):
        operand = coerce(operand, type)
        made = node("convert", type, token, (operand,))
        made.value = operand.value
        return made
    made = node("convert", type, token, (operand,))
    if operand.value is not None:
        made.value = evaluate(token, constants.convert, operand.value, source, target)
    return literal(type, token, made.value) if source in types.ABSTRACT else made


def bitcast(type: Type, arguments: Sequence[Expr], token: int) -> Expr:
    if len(arguments) != 1:
        raise _mismatch(f"bitcast<{type}>", arguments, token)
    operand = arguments[0]
    whole = scalar_of(operand.type) == types.ABSTRACT_INT
    if whole and max(constants.flatten(operand.value)) >= 2**31:
        operand = coerce_scalar(operand, types.U32)
    operand = concretize(operand)
    numeric = all(width(each) and scalar_of(each) in types.NUMBERS for each in (type, operand.type))
    if not numeric or types.layout(type)[0] != types.layout(operand.type)[0]:
        raise _mismatch(f"bitcast<{type}>", arguments, token)
    made = node("bitcast", type, token, (operand,))
    if operand.value is not None:
        made.value = constants.bitcast(operand.value, operand.type, type)
    return made


def _mismatch(name: str, arguments: Sequence[Expr], token: int) -> SourceError:
    given = ", ".join(str(argument.type) for argument in arguments[:16])
    return SourceError(f"`{name}` cannot be made from ({given})", token)
