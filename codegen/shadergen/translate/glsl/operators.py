"""Operators and conversions in GLSL, with the meaning that WGSL gives them."""

from __future__ import annotations

from shadergen.translate.glsl.code import Code, call, infix, prefix
from shadergen.translate.glsl.context import Context
from shadergen.translate.glsl.helpers import helper
from shadergen.translate.glsl.ranges import lower_bound, upper_bound
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Expr, Stage
from shadergen.translate.wgsl.types import BOOL, F16, F32, I32, U32, Vector, scalar_of, with_scalar

_VECTOR_COMPARISONS = {
    **{"<": "lessThan", "<=": "lessThanEqual", "==": "equal"},
    **{">": "greaterThan", ">=": "greaterThanEqual", "!=": "notEqual"},
}
_BITCASTS = {
    (F32, U32): "floatBitsToUint",
    (F32, I32): "floatBitsToInt",
    (U32, F32): "uintBitsToFloat",
    (I32, F32): "intBitsToFloat",
}


def unary(made: Expr, operand: Code) -> Code:
    if made.text == "!" and isinstance(made.type, Vector):
        return call("not", operand)
    return prefix(made.text, operand)


def helper_for(made: Expr) -> str:
    """The helper that a binary operator needs, if GLSL's own operator means something else."""
    if made.text not in "/%":
        return ""
    scalar, divisor = scalar_of(made.type), made.operands[1].value
    if made.text == "%":
        return "" if scalar == U32 else "mod" if scalar == I32 else "fmod"
    return "div" if scalar == I32 and (divisor is None or -1 in constants.flatten(divisor)) else ""


def right_operand(context: Context, made: Expr, right: Code) -> Code:
    """WGSL takes a shift's count modulo 32, and divides by 1 in place of 0. GLSL does neither."""
    operand = made.operands[1]
    if made.text in ("<<", ">>") and upper_bound(operand, context.lets) > 31:
        return infix(right, "&", Code("31u"))
    # A divisor of zero that is known before the shader runs is an error in WGSL.
    guarded = context.settings.guard_division and operand.stage is Stage.RUNTIME
    unsigned = made.text in ("/", "%") and scalar_of(made.type) == U32
    if guarded and unsigned and not lower_bound(operand, context.lets):
        return call("max", right, "1u")
    return right


def is_infix(made: Expr) -> bool:
    """Whether `binary` is sure to write an operator after its left operand."""
    if made.text in ("&&", "||"):
        return True
    return scalar_of(made.type) != BOOL and not helper_for(made)


def binary(context: Context, made: Expr, left: Code, right: Code, gap: str) -> Code:
    operator, type = made.text, made.type
    scalar = scalar_of(type)
    if scalar == F16:
        context.computes(type)
    if scalar == BOOL:
        if operator in _VECTOR_COMPARISONS and isinstance(type, Vector):
            return call(_VECTOR_COMPARISONS[operator], left, right)
        if operator in ("&", "|"):
            if type == BOOL and not _calls(made.operands[1]):
                return infix(left, operator * 2, right, gap)
            words = context.type(with_scalar(type, U32))
            return call(context.type(type), infix(call(words, left), operator, call(words, right)))
    elif name := helper_for(made):
        if context.in_constant and scalar == I32:
            quotient = infix(left, "/", right)
            return quotient if name == "div" else infix(left, "-", infix(quotient, "*", right))
        whole = [
            context.cast(code, operand.type, type)
            for code, operand in zip((left, right), made.operands, strict=True)
        ]
        return helper(context, name, type, type, *whole)
    return infix(left, operator, right_operand(context, made, right), gap)


def _calls(expression: Expr) -> bool:
    """Whether an expression calls a function, which `&&` and `||` might then skip."""
    waiting = [expression]
    while waiting:
        found = waiting.pop()
        if found.kind in ("call", "builtin"):
            return True
        waiting += found.operands
    return False


def convert(context: Context, made: Expr, operand: Code) -> Code:
    source, target = made.operands[0].type, made.type
    if limits := constants.SATURATION.get((scalar_of(source), scalar_of(target))):
        floats = context.cast(operand, source, with_scalar(source, F32))
        return call(context.type(target), call("clamp", floats, *(f"{x}.0" for x in limits)))
    operand = context.cast(operand, source, target)
    if context.widens(target) and scalar_of(source) not in (F16, BOOL):
        return round_to_f16(context, operand, target)
    return operand


def round_to_f16(context: Context, floats: Code, type: types.Type) -> Code:
    """Floats as f16. A driver may drop a conversion there and back, so held floats are packed."""
    if not context.widens(type):
        return call(context.type(type), floats)
    wide = with_scalar(type, F32)
    return helper(context, "quantizeToF16", wide, wide, floats)


def bitcast(context: Context, made: Expr, operand: Code) -> Code:
    source, target = made.operands[0].type, made.type
    if source == target:
        return operand
    if scalar_of(source) == F16:
        context.computes(source)
        words = with_scalar(target, U32)
        if words == U32:
            return _reinterpret(context, call("packFloat2x16", operand), words, target)
        packed = helper(context, "pack4xF16", source, words, operand)
        return _reinterpret(context, packed, words, target)
    if scalar_of(target) == F16:
        context.computes(target)
        words = with_scalar(source, U32)
        operand = _reinterpret(context, operand, source, words)
        if words == U32:
            return call("unpackFloat2x16", operand)
        return helper(context, "unpack4xF16", words, target, operand)
    return _reinterpret(context, operand, source, target)


def _reinterpret(context: Context, code: Code, source: types.Type, target: types.Type) -> Code:
    function = _BITCASTS.get((scalar_of(source), scalar_of(target)))
    return call(function, code) if function else context.cast(code, source, target)
