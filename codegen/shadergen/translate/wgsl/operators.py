"""The typing rules of operators, indexing and member access."""

from __future__ import annotations

import functools

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import constants, subgroup_matrices, types
from shadergen.translate.wgsl.conversions import (
    coerce,
    coerce_scalar,
    common_scalar,
    concretize,
    evaluate,
)
from shadergen.translate.wgsl.typed import Expr, literal, node
from shadergen.translate.wgsl.types import Matrix, Scalar, Type, Vector, scalar_of, width

ORDERINGS = ("<", ">", "<=", ">=")
COMPARISONS = (*ORDERINGS, "==", "!=")
_UNARY = {"-": types.NUMBERS - {types.U32}, "!": {types.BOOL}, "~": types.INTEGERS}
_BINARY = {
    **dict.fromkeys(("+", "-", "*", "/", "%", *ORDERINGS), types.NUMBERS),
    **dict.fromkeys(("==", "!="), types.SCALARS),
    **dict.fromkeys(("&", "|"), types.INTEGERS | {types.BOOL}),
    **dict.fromkeys(("&&", "||"), frozenset({types.BOOL})),
    "^": types.INTEGERS,
}


def unary(operator: str, operand: Expr, token: int) -> Expr:
    if not width(operand.type) or scalar_of(operand.type) not in _UNARY[operator]:
        raise SourceError(f"there is no `{operator}` for `{operand.type}`", token)
    made = node("unary", operand.type, token, (operand,), operator)
    if operand.value is not None:
        made.value = evaluate(token, constants.unary, operator, operand.value, made.type)
    return made


def binary(operator: str, left: Expr, right: Expr) -> Expr:
    token, type = right.token - 1, None
    if operator in ("<<", ">>"):
        if scalar_of(left.type) in types.INTEGERS and width(left.type):
            right = coerce(right, types.with_scalar(left.type, types.U32))
            left = concretize(left) if right.value is None else left
            type = left.type
    elif left.type == right.type:
        type = _result(operator, left.type, right.type)
    elif (scalar := common_scalar((left.type, right.type))) and scalar in _BINARY[operator]:
        if scalar == types.ABSTRACT_INT and Matrix in (left.type.__class__, right.type.__class__):
            scalar = types.ABSTRACT_FLOAT
        left, right = coerce_scalar(left, scalar), coerce_scalar(right, scalar)
        type = _result(operator, left.type, right.type)
    if type is None:
        raise SourceError(f"there is no `{operator}` for `{left.type}` and `{right.type}`", token)
    made = node("binary", type, left.token, (left, right), operator)
    if left.value is not None and right.value is not None:
        operands = (left.value, right.value, left.type, right.type)
        made.value = evaluate(token, constants.binary, operator, *operands, type)
        if operator in COMPARISONS and scalar_of(left.type) in types.ABSTRACT:
            return literal(type, left.token, made.value)
    return made


@functools.lru_cache(maxsize=1024)
def _result(operator: str, left: Type, right: Type) -> Type | None:
    """The type that an operator gives to operands of one scalar type, if it takes them."""
    if scalar_of(left) not in _BINARY[operator]:
        return None
    if left == right and width(left):
        if operator in COMPARISONS:
            return types.with_scalar(left, types.BOOL)
        return None if operator in ("&&", "||") and left != types.BOOL else left
    if operator not in ("+", "-", "*", "/", "%"):
        return None
    match left, right:
        case Vector(), Scalar():
            return left
        case Scalar(), Vector():
            return right
        case Matrix(), Matrix() if operator in "+-" and left == right:
            return left
    if operator != "*":
        return None
    match left, right:
        case Matrix(), Scalar():
            return left
        case Scalar(), Matrix():
            return right
        case Matrix(column, count), Vector(_, rows) if count == rows:
            return column
        case Vector(scalar, count), Matrix(column, columns) if count == column.count:
            return Vector(scalar, columns)
        case Matrix(column, count), Matrix(other, columns) if count == other.count:
            return Matrix(column, columns)
    return None


def index(base: Expr, position: Expr) -> Expr:
    if position.type not in types.INTEGERS:
        raise SourceError(f"an index must be an integer, not `{position.type}`", position.token)
    if isinstance(base.type, types.SubgroupMatrix):
        return subgroup_matrices.element(base, position)
    position = concretize(position)
    base = concretize(base) if position.value is None else base
    type = base.type
    if not isinstance(type, types.SEQUENCES):
        raise SourceError(f"`{type}` cannot be indexed", position.token)
    made = node("index", type.element, base.token, (base, position))
    made.root = base.root
    if position.value is not None:
        if position.value < 0 or 0 < type.count <= position.value:
            raise SourceError(f"index {position.value} is outside `{type}`", position.token)
        if base.value is not None:
            made.value = base.value[position.value]
    return made


def member(base: Expr, name: str, token: int) -> Expr:
    """A struct's member, or a swizzle."""
    type, places = _members(base.type).get(name) or _swizzle(base.type, name)
    if not places:
        raise SourceError(f"`{base.type}` has no member `{name}`", token)
    made = node("member", type, base.token, (base,), name)
    made.root = base.root
    if base.value is not None:
        picked = tuple([base.value[place] for place in places])
        made.value = picked if len(places) > 1 else picked[0]
    return made


@functools.lru_cache(maxsize=1024)
def _members(type: Type) -> dict[str, tuple[Type, list[int]]]:
    """The type and position of each member of a struct."""
    members = type.members if isinstance(type, types.Structure) else ()
    return {each.name: (each.type, [place]) for place, each in enumerate(members)}


@functools.lru_cache(maxsize=1024)
def _swizzle(type: Type, name: str) -> tuple[Type, list[int]]:
    """The type of a swizzle and the components that it picks, which are none if it is invalid."""
    if isinstance(type, Vector) and len(name) <= 4:
        for letters in ("xyzw"[: type.count], "rgba"[: type.count]):
            if set(name) <= set(letters):
                picked = Vector(type.element, len(name)) if len(name) > 1 else type.element
                return picked, [letters.index(letter) for letter in name]
    return type, []
