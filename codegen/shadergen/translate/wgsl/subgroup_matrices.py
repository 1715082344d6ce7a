"""The typing rules of subgroup matrices, as Dawn has them, and of what Vulkan adds to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import syntax, types
from shadergen.translate.wgsl.conversions import coerce, concretize
from shadergen.translate.wgsl.typed import WORKGROUP_BARRIER, Expr, Stage, node
from shadergen.translate.wgsl.types import SubgroupMatrix, Type

TYPES = {f"subgroup_matrix_{use}": use for use in ("left", "right", "result")}
ELEMENTS = (types.F16, types.F32, types.I32, types.U32)
SCALAR_OPERATORS = {
    "subgroupMatrixScalarAdd": "+",
    "subgroupMatrixScalarSubtract": "-",
    "subgroupMatrixScalarMultiply": "*",
}
FUNCTIONS = {
    *("subgroupMatrixLoad", "subgroupMatrixStore", *SCALAR_OPERATORS),
    *("subgroupMatrixMultiply", "subgroupMatrixMultiplyAccumulate"),
    # No WGSL compiler has these two.
    *("subgroupMatrixLength", "subgroupBarrier"),
}
_ORDERS = ("row_major", "col_major")


def call(
    callee: syntax.Name, arguments: Sequence[Expr], type_of: Callable[[syntax.Expression], Type]
) -> Expr:
    """A call of one of FUNCTIONS. A load's or a store's `text` ends with its order."""
    name, template, token = callee.name, callee.template, callee.token
    last = template[-1] if template else None
    order = last.name if isinstance(last, syntax.Name) and last.name in _ORDERS else ""
    given = [type_of(each) for each in (template[:-1] if order else template)]
    made = _on_memory(name, given, arguments, token) if order else None
    made = made if order else _on_values(name, given, arguments, token)
    if made is None:
        listed = ", ".join(str(argument.type) for argument in arguments[:16])
        raise SourceError(f"`{name}{'<...>' * bool(template)}` does not take ({listed})", token)
    made.text, made.stage = f"{name} {order}".strip(), Stage.RUNTIME
    return made


def _on_memory(name: str, given: list[Type], arguments: Sequence[Expr], token: int) -> Expr | None:
    match name, given, arguments:
        case "subgroupMatrixLoad", [SubgroupMatrix() as result], [pointer, offset, stride]:
            made = node("builtin", result, token, [pointer, *_counts(offset, stride)])
        case "subgroupMatrixStore", [], [pointer, offset, Expr(type=SubgroupMatrix()) as m, stride]:
            first, second = _counts(offset, stride)
            made = node("builtin", types.VOID, token, [pointer, first, m, second])
        case _:
            return None
    root, type = pointer.root, pointer.type
    if not root or not isinstance(type, types.Pointer) or not isinstance(type.target, types.Array):
        return None
    if made.type is types.VOID:
        made.writes |= {root.key}
    else:
        made.reads |= {root.key}
    return made


def _counts(*given: Expr) -> list[Expr]:
    return [each if each.type == types.I32 else coerce(each, types.U32) for each in given]


def _on_values(name: str, given: list[Type], arguments: Sequence[Expr], token: int) -> Expr | None:
    if name == "subgroupBarrier" and not given and not arguments:
        made = node("builtin", types.VOID, token, ())
        made.writes |= {WORKGROUP_BARRIER}
        return made
    match name, given, [each.type for each in arguments]:
        case "subgroupMatrixLength", [], [SubgroupMatrix()]:
            return node("builtin", types.U32, token, arguments)
        case _, [], [SubgroupMatrix() as type, _] if name in SCALAR_OPERATORS:
            return node("builtin", type, token, [arguments[0], coerce(arguments[1], type.element)])
        case "subgroupMatrixMultiply", [types.Scalar() as element], [left, right]:
            product = _product(left, right, element)
            return node("builtin", product, token, arguments) if product else None
        case "subgroupMatrixMultiplyAccumulate", [], [left, right, SubgroupMatrix() as sums]:
            fits = _product(left, right, sums.element) == sums
            return node("builtin", sums, token, arguments) if fits else None
    return None


def _product(left: Type, right: Type, element: types.Scalar) -> SubgroupMatrix | None:
    match left, right:
        case SubgroupMatrix("left", _, depth, rows), SubgroupMatrix("right", _, columns, same):
            return SubgroupMatrix("result", element, columns, rows) if depth == same else None
    return None


def filled(type: SubgroupMatrix, value: Expr, token: int) -> Expr:
    """The matrix that has this value in every place."""
    made = node("construct", type, token, [coerce(value, type.element)])
    made.stage = Stage.RUNTIME
    return made


def element(matrix: Expr, position: Expr) -> Expr:
    """One of the elements that this lane holds, which no WGSL compiler allows."""
    assert isinstance(matrix.type, SubgroupMatrix)
    made = node("index", matrix.type.element, matrix.token, (matrix, concretize(position)))
    made.root, made.stage = matrix.root, Stage.RUNTIME
    return made
