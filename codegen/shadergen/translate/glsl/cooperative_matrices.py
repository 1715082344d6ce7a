"""The functions of subgroup matrices, as those of GL_KHR_cooperative_matrix."""

from __future__ import annotations

from shadergen.translate.glsl.code import PRIMARY, Code, call, infix, sequence
from shadergen.translate.glsl.context import Context
from shadergen.translate.wgsl.subgroup_matrices import SCALAR_OPERATORS
from shadergen.translate.wgsl.typed import Expr
from shadergen.translate.wgsl.types import U32

_LAYOUTS = {
    "row_major": "gl_CooperativeMatrixLayoutRowMajor",
    "col_major": "gl_CooperativeMatrixLayoutColumnMajor",
}


def is_load(made: Expr) -> bool:
    return made.kind == "builtin" and made.text.startswith("subgroupMatrixLoad")


def load_into(context: Context, target: str, made: Expr, arguments: list[Code]) -> str:
    """GLSL loads a matrix into a variable, by a statement."""
    return _transfer(context, "coopMatLoad", Code(target), made, arguments).text


def _transfer(
    context: Context, function: str, matrix: Code, made: Expr, arguments: list[Code]
) -> Code:
    offset, stride = (context.cast(arguments[i], made.operands[i].type, U32) for i in (1, -1))
    return call(function, matrix, arguments[0], offset, stride, _LAYOUTS[made.text.split()[1]])


def builtin(context: Context, made: Expr, arguments: list[Code]) -> Code:
    name = made.text.split()[0]
    if is_load(made):
        loaded = context.temporary(made.type, "loaded")
        return sequence([load_into(context, loaded, made, arguments)], Code(loaded))
    if name == "subgroupMatrixStore":
        return _transfer(context, "coopMatStore", arguments[2], made, arguments)
    if name == "subgroupMatrixLength":
        return call("uint", f"{arguments[0].at(PRIMARY)}.length()")
    if name == "subgroupBarrier":
        context.extensions.add("GL_KHR_memory_scope_semantics")
        semantics = ("gl_StorageSemanticsShared", "gl_SemanticsAcquireRelease")
        return call("controlBarrier", "gl_ScopeSubgroup", "gl_ScopeSubgroup", *semantics)
    if operator := SCALAR_OPERATORS.get(name):
        matrix, scalar = arguments
        other = scalar if operator == "*" else context.construct(made.type, [scalar])
        return infix(matrix, operator, other)
    return call("coopMatMulAdd", *[*arguments, context.zero(made.type)][:3])
