"""WGSL's built-in functions and values in GLSL. A function not named here keeps its name."""

from __future__ import annotations

from shadergen.translate.glsl import cooperative_matrices
from shadergen.translate.glsl.code import PRIMARY, Code, call, conditional, infix, prefix, sequence
from shadergen.translate.glsl.context import Context
from shadergen.translate.glsl.helpers import helper
from shadergen.translate.glsl.ranges import upper_bound
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Expr
from shadergen.translate.wgsl.types import BOOL, F16, I32, U32, Vector, scalar_of, with_scalar

SUBGROUP_BASIC = "GL_KHR_shader_subgroup_basic"
# The first fence releases this invocation's writes, and the second acquires the others'.
STORAGE_BARRIER = ("memoryBarrierBuffer()", "barrier()", "memoryBarrierBuffer()")
VALUES = {
    "local_invocation_id": "gl_LocalInvocationID",
    "local_invocation_index": "gl_LocalInvocationIndex",
    "global_invocation_id": "gl_GlobalInvocationID",
    "workgroup_id": "gl_WorkGroupID",
    "num_workgroups": "gl_NumWorkGroups",
    "subgroup_invocation_id": "gl_SubgroupInvocationID",
    "subgroup_size": "gl_SubgroupSize",
    "subgroup_id": "gl_SubgroupID",
    "num_subgroups": "gl_NumSubgroups",
}
_RENAMED = {
    "atan2": "atan",
    "faceForward": "faceforward",
    "inverseSqrt": "inversesqrt",
    "reverseBits": "bitfieldReverse",
    "round": "roundEven",
    "workgroupBarrier": "barrier",
    "quadBroadcast": "subgroupQuadBroadcast",
    "quadSwapX": "subgroupQuadSwapHorizontal",
    "quadSwapY": "subgroupQuadSwapVertical",
    "quadSwapDiagonal": "subgroupQuadSwapDiagonal",
    **{
        f"{verb}{shape}{kind}": f"{verb}{'Half' if kind == 'float' else kind.title()}{shape}"
        for verb in ("pack", "unpack")
        for shape in ("4x8", "2x16")
        for kind in ("snorm", "unorm", "float")
    },
}
# The first prefix that fits gives a subgroup function's class. The rest are arithmetic.
_SUBGROUP_CLASSES = {
    "quad": "quad",
    "subgroupElect": "basic",
    **dict.fromkeys(("subgroupAll", "subgroupAny"), "vote"),
    **dict.fromkeys(("subgroupBallot", "subgroupBroadcast"), "ballot"),
    **dict.fromkeys(("subgroupShuffleUp", "subgroupShuffleDown"), "shuffle_relative"),
    "subgroupShuffle": "shuffle",
    "subgroup": "arithmetic",
}
_BIT_SEARCHES = {
    "countOneBits": "bitCount",
    "firstLeadingBit": "findMSB",
    "firstTrailingBit": "findLSB",
}
# These give one of their arguments, or its negation, so an f16 in a `float` stays exact.
_EXACT = ("abs", "clamp", "max", "min", "select", "workgroupUniformLoad")


def builtin(context: Context, made: Expr, arguments: list[Code]) -> Code:
    name = made.text
    if made.operands and name not in _EXACT and scalar_of(made.operands[0].type) == F16:
        context.computes(F16)
    if name.startswith(("subgroupMatrix", "subgroupBarrier")):
        return cooperative_matrices.builtin(context, made, arguments)
    if name.startswith(("subgroup", "quad")):
        return _subgroup(context, made, arguments)
    if made.operands and isinstance(made.operands[0].type, types.Pointer):
        return _on_pointer(context, made, arguments)
    if name == "storageBarrier":
        return sequence(list(STORAGE_BARRIER[:-1]), Code(STORAGE_BARRIER[-1]))
    if name in ("select", "min", "max", "clamp"):
        return _choice(context, made, arguments)
    special = made.operands and (
        _on_bits(context, made, arguments) or _on_numbers(context, made, arguments)
    )
    return special or call(_RENAMED.get(name, name), *arguments)


def _is_plain(expression: Expr) -> bool:
    """Whether an expression is a constant or a variable, or a member of one."""
    while expression.kind in ("load", "member"):
        expression = expression.operands[0]
    return expression.kind == "name" or expression.value is not None


def _rises(low: Expr, high: Expr, strictly: bool = False) -> bool:
    if low.value is None or high.value is None:
        return False
    gaps = constants.flatten(constants.each(lambda a, b: b - a, low.value, high.value))
    return bool(min(gaps) > 0 if strictly else min(gaps) >= 0)


def _choice(context: Context, made: Expr, arguments: list[Code]) -> Code:
    """An array's length may use `?:` on specialization constants, but may call no function."""
    name, operands = made.text, made.operands
    in_length = context.in_constant and made.type in types.INTEGERS
    if name == "select":
        otherwise, then, condition = arguments
        if operands[2].type == BOOL:
            # `?:` evaluates one side, and becomes a branch unless both are at hand.
            if in_length or (_is_plain(operands[0]) and _is_plain(operands[1])):
                return conditional(condition, then, otherwise)
            condition = context.cast(condition, BOOL, with_scalar(made.type, BOOL))
        return call("mix", otherwise, then, condition)

    def pick(function: str, a: Code, b: Code) -> Code:
        if in_length:
            return conditional(infix(a, "<" if function == "min" else ">", b), a, b)
        return call(function, a, b)

    if name != "clamp":
        return pick(name, *arguments)
    if not in_length and _rises(operands[1], operands[2]):
        return call("clamp", *arguments)
    return pick("min", pick("max", arguments[0], arguments[1]), arguments[2])


def _on_numbers(context: Context, made: Expr, arguments: list[Code]) -> Code | None:
    name, type = made.text, made.operands[0].type
    scalar = scalar_of(type)
    if (name == "abs" and scalar == U32) or (name in ("all", "any") and type == BOOL):
        return arguments[0]
    if name == "saturate":
        return call("clamp", arguments[0], context.zero(scalar), context.constant(1.0, scalar))
    if (
        name in ("frexp", "modf", "quantizeToF16")
        or (name == "dot" and scalar in types.INTEGERS)
        or (name == "smoothstep" and not _rises(made.operands[0], made.operands[1], strictly=True))
    ):
        return helper(context, name, type, made.type, *arguments)
    return None


def _on_bits(context: Context, made: Expr, arguments: list[Code]) -> Code | None:
    name, type, first = made.text, made.operands[0].type, arguments[0]
    signed, unsigned = with_scalar(type, I32), with_scalar(type, U32)
    if name in _BIT_SEARCHES:
        return context.cast(call(_BIT_SEARCHES[name], first), signed, type)
    if name == "countLeadingZeros":
        highest = call("findMSB", context.cast(first, type, unsigned))
        return context.cast(infix(Code("31"), "-", highest), signed, type)
    if name == "countTrailingZeros":
        lowest = context.cast(call("findLSB", first), signed, unsigned)
        return context.cast(call("min", lowest, "32u"), unsigned, type)
    if name in ("extractBits", "insertBits"):
        if sum(upper_bound(each, context.lets) for each in made.operands[-2:]) > 32:
            return helper(context, name, type, type, *arguments)
        field = [
            Code(str(operand.value)) if operand.kind == "literal" else call("int", code)
            for operand, code in zip(made.operands[-2:], arguments[-2:], strict=True)
        ]
        return call(f"bitfield{name.removesuffix('Bits').title()}", *arguments[:-2], *field)
    if name.startswith(("pack4xI8", "pack4xU8")):
        if name.endswith("Clamp"):
            first = (
                call("clamp", first, "-128", "127") if "I8" in name else call("min", first, "255u")
            )
        return helper(context, "pack4x8", type, U32, first)
    if name in ("unpack4xI8", "unpack4xU8", "dot4I8Packed", "dot4U8Packed"):
        scalar = scalar_of(made.type)
        words = [context.cast(argument, U32, scalar) for argument in arguments]
        if len(words) == 2 and context.settings.native_packed_dot:
            context.extensions.add("GL_EXT_integer_dot_product")
            return call("dotPacked4x8EXT", *words)
        bytes = [helper(context, "unpack4x8", scalar, Vector(scalar, 4), word) for word in words]
        return helper(context, "dot", Vector(scalar, 4), scalar, *bytes) if bytes[1:] else bytes[0]
    return None


def _subgroup(context: Context, made: Expr, arguments: list[Code]) -> Code:
    name = made.text
    kind = next(kind for start, kind in _SUBGROUP_CLASSES.items() if name.startswith(start))
    context.extensions |= {SUBGROUP_BASIC, f"GL_KHR_shader_subgroup_{kind}"}
    if scalar_of(made.type) == F16:
        context.extensions.add("GL_EXT_shader_subgroup_extended_types_float16")
    if len(arguments) == 2:
        lane = made.operands[1]
        computed = lane.value is not None and name.endswith("Broadcast")
        arguments[1] = (
            Code(f"{lane.value}u") if computed else context.cast(arguments[1], lane.type, U32)
        )
    return call(_RENAMED.get(name, name), *arguments)


def _on_pointer(context: Context, made: Expr, arguments: list[Code]) -> Code:
    name, pointer = made.text, made.operands[0].type
    assert isinstance(pointer, types.Pointer)
    place, *values = arguments
    if name == "arrayLength":
        return call("uint", f"{place.at(PRIMARY)}.length()")
    if name == "workgroupUniformLoad":
        loaded = context.temporary(made.type, "uniform_value")
        return sequence(["barrier()", f"{loaded} = {place}", "barrier()"], Code(loaded))
    if name in ("atomicLoad", "atomicStore"):
        context.extensions.add("GL_KHR_memory_scope_semantics")
        scope = "gl_ScopeWorkgroup" if pointer.space == "workgroup" else "gl_ScopeDevice"
        return call(name, *arguments, scope, "gl_StorageSemanticsNone", "gl_SemanticsRelaxed")
    if name == "atomicSub":
        return call("atomicAdd", place, prefix("-", values[0]))
    if name == "atomicCompareExchangeWeak":
        compared, type = made.operands[1], made.operands[1].type
        expected = first = values[0]
        if compared.kind not in ("name", "literal"):
            expected = Code(context.temporary(type, "expected"))
            first = Code(f"{expected} = {first}")
        old = call("atomicCompSwap", place, first, values[1])
        return helper(context, "exchanged", type, made.type, old, expected)
    return call(name, *arguments)
