"""The typing rules of WGSL's built-in functions and values."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.conversions import coerce, common_scalar, evaluate
from shadergen.translate.wgsl.typed import (
    STORAGE_BARRIER,
    WORKGROUP_BARRIER,
    Expr,
    Stage,
    node,
)
from shadergen.translate.wgsl.types import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SCALARS,
    Matrix,
    Member,
    Scalar,
    Structure,
    Type,
    Vector,
    with_scalar,
)

# Each row has the scalars that `T` may hold, the signatures, and the functions that have them.
# T is a scalar or a vector, V a vector, M a matrix, and S their scalar. B and I have T's shape,
# filled with bool and i32. `int` is i32 or u32.
_TABLE: list[tuple[frozenset[Scalar], str, str]] = [
    (FLOATS, "T>T", "acos acosh asin asinh atan atanh ceil cos cosh degrees exp exp2 floor fract"),
    (FLOATS, "T>T", "inverseSqrt log log2 radians round saturate sin sinh sqrt tan tanh trunc"),
    (FLOATS, "T,T>T", "atan2 pow step"),
    (FLOATS, "T,T,T>T", "fma smoothstep"),
    (FLOATS, "T,T,T>T V,V,S>V", "mix"),
    (FLOATS, "T,I>T", "ldexp"),
    (FLOATS, "T>frexp", "frexp"),
    (FLOATS, "T>modf", "modf"),
    (FLOATS, "T>S", "length"),
    (FLOATS, "T,T>S", "distance"),
    (FLOATS, "V>V", "normalize"),
    (FLOATS, "V,V>V", "cross reflect"),
    (FLOATS, "V,V,V>V", "faceForward"),
    (FLOATS, "V,V,S>V", "refract"),
    (FLOATS, "M>S", "determinant"),
    (FLOATS, "M>transpose", "transpose"),
    (FLOATS - {types.F16}, "T>T", "quantizeToF16"),
    (NUMBERS, "T>T", "abs"),
    (NUMBERS - {types.U32}, "T>T", "sign"),
    (NUMBERS, "T,T>T", "min max"),
    (NUMBERS, "T,T,T>T", "clamp"),
    (NUMBERS, "V,V>S", "dot"),
    (SCALARS, "T,T,bool>T V,V,B>V", "select"),
    (frozenset({types.BOOL}), "T>S", "all any"),
    (INTEGERS, "T>T", "countLeadingZeros countOneBits countTrailingZeros reverseBits"),
    (INTEGERS, "T>T", "firstLeadingBit firstTrailingBit"),
    (INTEGERS, "T,u32,u32>T", "extractBits"),
    (INTEGERS, "T,T,u32,u32>T", "insertBits"),
    (SCALARS, "u32,u32>u32", "dot4U8Packed"),
    (SCALARS, "u32,u32>i32", "dot4I8Packed"),
    (SCALARS, "vec4f>u32", "pack4x8snorm pack4x8unorm"),
    (SCALARS, "vec2f>u32", "pack2x16snorm pack2x16unorm pack2x16float"),
    (SCALARS, "vec4i>u32", "pack4xI8 pack4xI8Clamp"),
    (SCALARS, "vec4u>u32", "pack4xU8 pack4xU8Clamp"),
    (SCALARS, "u32>vec4f", "unpack4x8snorm unpack4x8unorm"),
    (SCALARS, "u32>vec2f", "unpack2x16snorm unpack2x16unorm unpack2x16float"),
    (SCALARS, "u32>vec4i", "unpack4xI8"),
    (SCALARS, "u32>vec4u", "unpack4xU8"),
    (NUMBERS, "T>T", "subgroupAdd subgroupExclusiveAdd subgroupInclusiveAdd subgroupMin"),
    (NUMBERS, "T>T", "subgroupMul subgroupExclusiveMul subgroupInclusiveMul subgroupMax"),
    (NUMBERS, "T>T", "subgroupBroadcastFirst quadSwapX quadSwapY quadSwapDiagonal"),
    (INTEGERS, "T>T", "subgroupAnd subgroupOr subgroupXor"),
    (NUMBERS, "T,int>T", "subgroupBroadcast subgroupShuffle quadBroadcast"),
    (NUMBERS, "T,u32>T", "subgroupShuffleXor subgroupShuffleUp subgroupShuffleDown"),
    (SCALARS, "bool>bool", "subgroupAll subgroupAny"),
    (SCALARS, "bool>vec4u", "subgroupBallot"),
    (SCALARS, ">bool", "subgroupElect"),
    (SCALARS, ">void", "workgroupBarrier storageBarrier"),
]
_SIGNATURES = {name: (row[0], row[1].split()) for row in _TABLE for name in row[2].split()}
_ATOMIC_UPDATES = ("Add", "Sub", "Max", "Min", "And", "Or", "Xor", "Exchange", "Store")
# The functions whose first argument is a pointer, with the number of arguments after it.
_POINTER_FUNCTIONS = {
    **{"arrayLength": 0, "workgroupUniformLoad": 0},
    **{"atomicLoad": 0, "atomicCompareExchangeWeak": 2},
    **{f"atomic{name}": 1 for name in _ATOMIC_UPDATES},
}
FUNCTIONS = frozenset({*_SIGNATURES, *_POINTER_FUNCTIONS})
VALUES: dict[str, Type] = {
    **dict.fromkeys(("local_invocation_id", "global_invocation_id"), Vector(types.U32, 3)),
    **dict.fromkeys(("workgroup_id", "num_workgroups"), Vector(types.U32, 3)),
    **dict.fromkeys(("local_invocation_index", "subgroup_invocation_id"), types.U32),
    **dict.fromkeys(("subgroup_size", "subgroup_id", "num_subgroups"), types.U32),
}


def call(name: str, arguments: Sequence[Expr], token: int) -> Expr:
    if name in _POINTER_FUNCTIONS:
        made = _call_on_pointer(name, arguments, token)
    else:
        made = _call_on_values(name, arguments, token)
    if made is None:
        given = ", ".join(str(argument.type) for argument in arguments[:16])
        raise SourceError(f"`{name}` does not take ({given})", token)
    if name.startswith(("subgroup", "quad")) or name.endswith("Barrier"):
        made.stage = Stage.RUNTIME
    if name in ("workgroupBarrier", "workgroupUniformLoad", "storageBarrier"):
        made.writes |= {STORAGE_BARRIER if name == "storageBarrier" else WORKGROUP_BARRIER}
    return made


def _call_on_values(name: str, arguments: Sequence[Expr], token: int) -> Expr | None:
    values = [each.value for each in arguments]
    known = name in constants.BUILTINS and None not in values
    overload = _overload(name, tuple([each.type for each in arguments]), known)
    if overload is None:
        return None
    operands = list(map(coerce, arguments, overload.parameters))
    made = node("builtin", overload.result, token, operands, name)
    if known:
        values = [operand.value for operand in operands]
        made.value = evaluate(token, constants.builtin, name, values, made.type)
    return made


class _Overload(NamedTuple):
    parameters: list[Type]
    result: Type


@functools.lru_cache(maxsize=1024)
def _overload(name: str, given: tuple[Type, ...], known: bool) -> _Overload | None:
    """The first signature that fits these arguments. If they are `known`, it may be abstract."""
    scalars, signatures = _SIGNATURES[name]
    return next(filter(None, (_match(scalars, each, given, known) for each in signatures)), None)


def _match(
    scalars: frozenset[Scalar], signature: str, given: tuple[Type, ...], known: bool
) -> _Overload | None:
    before, _, result = signature.partition(">")
    letters = before.split(",") if before else []
    if len(letters) != len(given):
        return None
    pairs = list(zip(letters, given, strict=True))
    generic: Type = types.VOID
    if before[:1].isupper():
        scalar = common_scalar(type for letter, type in pairs if letter in "TVMS")
        if scalar == types.ABSTRACT_INT and scalar not in scalars:
            scalar = types.ABSTRACT_FLOAT
        shapes = {"T": (Scalar, Vector), "V": (Vector,), "M": (Matrix,)}[before[0]]
        if scalar is None or scalar not in scalars or not isinstance(given[0], shapes):
            return None
        generic = with_scalar(given[0], scalar)
        # The bit-counting functions have no abstract form.
        generic = generic if known and scalars != INTEGERS else types.concrete(generic)
    parameters = []
    for letter, type in pairs:
        wanted = type if letter == "int" and type == types.I32 else _instantiate(letter, generic)
        if with_scalar(type, types.scalar_of(wanted)) != wanted:
            return None
        parameters.append(wanted)
    return _Overload(parameters, _instantiate(result, generic))


def _instantiate(letter: str, generic: Type) -> Type:
    match letter:
        case "T" | "V" | "M":
            return generic
        case "S":
            return types.scalar_of(generic)
        case "B" | "I":
            return with_scalar(generic, types.BOOL if letter == "B" else types.I32)
        case "frexp":
            return _result("frexp", fract=generic, exp=with_scalar(generic, types.I32))
        case "modf":
            return _result("modf", fract=generic, whole=generic)
        case "transpose" if isinstance(generic, Matrix):
            return Matrix(Vector(generic.element.element, generic.count), generic.element.count)
    return types.PREDECLARED.get("u32" if letter == "int" else letter, types.VOID)


def _result(function: str, **members: Type) -> Structure:
    """The struct that a built-in returns. As in the WGSL specification, `__` starts its name."""
    first = str(next(iter(members.values()))).replace("<", "_").removesuffix(">")
    return Structure(f"__{function}_result_{first}", tuple(Member(*m) for m in members.items()))


def _call_on_pointer(name: str, arguments: Sequence[Expr], token: int) -> Expr | None:
    if len(arguments) != 1 + _POINTER_FUNCTIONS[name]:
        return None
    pointer, *values = arguments
    if not isinstance(pointer.type, types.Pointer) or pointer.root is None:
        return None
    target = pointer.type.target
    type = target.element if isinstance(target, types.Atomic) else target
    if name == "arrayLength":
        if not isinstance(target, types.Array) or target.count or target.length:
            return None
        return node("builtin", types.U32, token, arguments, name)
    if name == "workgroupUniformLoad":
        if pointer.type.space != "workgroup" or not types.is_constructible(type):
            return None
    elif not isinstance(target, types.Atomic):
        return None
    operands = [pointer, *(coerce(value, type) for value in values)]
    if name == "atomicCompareExchangeWeak":
        type = _result("exchange", old_value=type, exchanged=types.BOOL)
    made = node("builtin", types.VOID if name == "atomicStore" else type, token, operands, name)
    made.reads |= {pointer.root.key}
    if values:
        made.writes |= {pointer.root.key}
    return made
