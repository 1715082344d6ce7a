"""GLSL functions for what WGSL defines and GLSL lacks. A shader gets only those that it calls."""

from __future__ import annotations

import textwrap
from string import Template

from shadergen.translate.glsl.code import Code, call
from shadergen.translate.glsl.spelling import Spelling
from shadergen.translate.wgsl import types

# $T is the type of the first argument, $S its scalar, and $I its shape filled with int. $R is the
# type of the result. `helper` fills in the other names.
_SOURCES = {
    "divisor": """
        // WGSL divides by 1 where GLSL is undefined: by zero, and the least integer by -1.
        $T $name($T a, $T b) {
            return mix(b, $T(1), $undefined);
        }""",
    "div": """
        $T $name($T a, $T b) {
            return a / wgsl_divisor(a, b);
        }""",
    "mod": """
        // WGSL's remainder has the sign of `a`. GLSL's is undefined for a negative operand.
        $T $name($T a, $T b) {
            $T divisor = wgsl_divisor(a, b);
            return a - divisor * (a / divisor);
        }""",
    "fmod": """
        // WGSL's remainder has the sign of `a`, and GLSL's `mod` has that of `b`.
        $T $name($T a, $T b) {
            return a - b * trunc(a / b);
        }""",
    "dot": """
        $S $name($T a, $T b) {
            $T products = a * b;
            return $sum;
        }""",
    "extractBits": """
        $T $name($T value, uint offset, uint count) {
            uint first = min(offset, 32u);
            return bitfieldExtract(value, int(first), int(min(count, 32u - first)));
        }""",
    "insertBits": """
        $T $name($T value, $T bits, uint offset, uint count) {
            uint first = min(offset, 32u);
            return bitfieldInsert(value, bits, int(first), int(min(count, 32u - first)));
        }""",
    "smoothstep": """
        // WGSL allows falling edges.
        $T $name($T low, $T high, $T x) {
            $T t = clamp((x - low) / (high - low), $S(0.0), $S(1.0));
            return t * t * ($S(3.0) - $S(2.0) * t);
        }""",
    "quantizeToF16": """
        $T $name($T value) {
            return $quantized;
        }""",
    "frexp": """
        $R $name($T value) {
            $I exponent;
            $T fraction = frexp(value, exponent);
            return $R(fraction, exponent);
        }""",
    "modf": """
        $R $name($T value) {
            $T whole = trunc(value);
            return $R(value - whole, whole);
        }""",
    "exchanged": """
        $R $name($T old, $T expected) {
            return $R(old, old == expected);
        }""",
    "at_run_time": """
        // glslang holds a constant index to the default length, which a pipeline may raise.
        $T $name($T index) {
            return index;
        }""",
    "pack4x8": """
        uint $name($T value) {
            uvec4 bytes = (uvec4(value) & 0xffu) << uvec4(0u, 8u, 16u, 24u);
            return bytes.x | bytes.y | bytes.z | bytes.w;
        }""",
    "unpack4x8": """
        $R $name($T word) {
            return ($R(word) << uvec4(24u, 16u, 8u, 0u)) >> 24u;
        }""",
    "pack4xF16": """
        uvec2 $name(f16vec4 value) {
            return uvec2(packFloat2x16(value.xy), packFloat2x16(value.zw));
        }""",
    "unpack4xF16": """
        f16vec4 $name(uvec2 words) {
            return f16vec4(unpackFloat2x16(words.x), unpackFloat2x16(words.y));
        }""",
}


def helper(
    spelling: Spelling, name: str, type: types.Type, result: types.Type, *arguments: Code
) -> Code:
    """A call of a helper, which is declared for this type of first argument and of result."""
    if name in ("div", "mod"):
        helper(spelling, "divisor", type, result)
    own = spelling.type(type)
    count = types.width(type)
    letters = [f".{letter}" for letter in "xyzw"[:count]] if count > 1 else [""]
    unsigned = spelling.type(types.with_scalar(type, types.U32)) if name == "divisor" else ""
    undefined = f"equal(min({unsigned}(b), {unsigned}((a ^ -2147483648) | ~b)), {unsigned}(0u))"
    quantized = ", ".join(f"unpackHalf2x16(packHalf2x16(vec2(value{x}))).x" for x in letters)
    text = Template(textwrap.dedent(_SOURCES[name]).lstrip()).substitute(
        name=f"wgsl_{name}",
        T=own,
        R=spelling.type(result),
        S=spelling.type(types.scalar_of(type)),
        I=spelling.type(types.with_scalar(type, types.I32)),
        undefined=undefined if count > 1 else "b == 0 || (a == -2147483648 && b == -1)",
        sum=" + ".join(f"products{letter}" for letter in letters),
        quantized=f"{own}({quantized})" if count > 1 else quantized,
    )
    spelling.helpers[text] = None
    return call(f"wgsl_{name}", *arguments)
