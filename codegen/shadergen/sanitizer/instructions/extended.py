"""The extended instructions of GLSL.std.450: the built-in functions of GLSL and WGSL."""

from __future__ import annotations

from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.findings import NotSanitized
from shadergen.sanitizer.instructions.bits import recast
from shadergen.sanitizer.instructions.forms import Hazard, componentwise, mixing, on_signed
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import Array, derived, signed, unsigned
from shadergen.spirv.enums import Glsl, Op
from shadergen.spirv.grammar import name_of

_CROSSED = "`clamp` has a minimum above its maximum"
_CROSSED_BOUNDS: Hazard = (lambda x, low, high: low > high, _CROSSED)
_NEGATIVE_BASE: Hazard = (lambda x, y: x < 0, "`pow` has a negative base")


def _clamp(x: Array, low: Any, high: Any) -> Any:
    return np.fmin(np.fmax(x, low), high)


def _smoothstep(low: Array, high: Array, x: Array) -> Any:
    t = _clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _highest_bit(data: Array) -> Any:
    """The place of the highest bit that is set, or -1."""
    for shift in (1, 2, 4, 8, 16, 32):
        data = data | (data >> shift)
    return np.bitwise_count(data).astype(data.dtype) - 1


def _dot(a: Array, b: Array) -> Any:
    product = a * b
    return product.sum(0) if product.ndim > 1 else product


def _length(a: Array) -> Any:
    return np.sqrt(_dot(a, a))


def _refract(incident: Array, normal: Array, ratio: Array) -> Any:
    cosine = _dot(normal, incident)
    k = 1 - ratio * ratio * (1 - cosine * cosine)
    return np.where(k < 0, 0, ratio * incident - (ratio * cosine + np.sqrt(k)) * normal)


def _cross(a: Array, b: Array) -> Any:
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]


def _inverse(matrix: Array) -> Any:
    each = matrix.transpose(2, 0, 1).astype(np.float64)
    determinant = np.linalg.det(each)[:, None, None]
    regular = np.isfinite(determinant) & (determinant != 0)
    inverse = np.linalg.inv(np.where(regular, each, np.eye(len(matrix))))
    return np.where(regular, inverse, np.nan).transpose(1, 2, 0)


def _pack(dtype: str) -> Builder:
    top, low = np.iinfo(dtype).max, -1 if dtype[0] == "i" else 0
    return mixing(lambda v: recast(np.rint(_clamp(v, low, 1) * top).astype(dtype), np.uint32))


def _unpack(dtype: str) -> Builder:
    return mixing(lambda word: np.fmax(recast(word, dtype) / np.iinfo(dtype).max, -1))


def _with_pointer(operation: Any) -> Builder:
    """`modf` and `frexp` in their older form, which stores the second result through a pointer."""

    def build(context: Context, instruction: Instruction) -> Step:
        source, target = instruction.operands
        dtype = context.types[context.module.pointee(target).type].dtype

        def step(machine: Machine) -> Any:
            value, pointer = context.registers[source], context.registers[target]
            first, second = operation(value.data)
            stored = derived(second.astype(dtype), value.taint)
            pointer.variable.store(machine, pointer, stored, instruction.frame)
            return derived(first, value.taint)

        return step

    return build


_PLAIN: dict[Glsl, Any] = {
    **dict.fromkeys((Glsl.Round, Glsl.RoundEven), np.rint),
    Glsl.Trunc: np.trunc,
    Glsl.FAbs: np.abs,
    Glsl.SAbs: on_signed(np.abs),
    Glsl.FSign: np.sign,
    Glsl.SSign: on_signed(np.sign),
    Glsl.Floor: np.floor,
    Glsl.Ceil: np.ceil,
    Glsl.Fract: lambda x: x - np.floor(x),
    Glsl.Radians: np.radians,
    Glsl.Degrees: np.degrees,
    Glsl.Sin: np.sin,
    Glsl.Cos: np.cos,
    Glsl.Tan: np.tan,
    Glsl.Asin: np.arcsin,
    Glsl.Acos: np.arccos,
    Glsl.Atan: np.arctan,
    Glsl.Sinh: np.sinh,
    Glsl.Cosh: np.cosh,
    Glsl.Tanh: np.tanh,
    Glsl.Asinh: np.arcsinh,
    Glsl.Acosh: np.arccosh,
    Glsl.Atanh: np.arctanh,
    Glsl.Atan2: np.arctan2,
    Glsl.Exp: np.exp,
    Glsl.Log: np.log,
    Glsl.Exp2: np.exp2,
    Glsl.Log2: np.log2,
    Glsl.Sqrt: np.sqrt,
    Glsl.InverseSqrt: lambda x: 1 / np.sqrt(x),
    # GPUs pass over a NaN in `min` and `max`, whichever of the two instructions it is.
    **dict.fromkeys((Glsl.FMin, Glsl.NMin, Glsl.UMin), np.fmin),
    **dict.fromkeys((Glsl.FMax, Glsl.NMax, Glsl.UMax), np.fmax),
    Glsl.SMin: on_signed(np.minimum),
    Glsl.SMax: on_signed(np.maximum),
    Glsl.FMix: lambda x, y, a: x * (1 - a) + y * a,
    Glsl.Step: lambda edge, x: (~(x < edge)).astype(x.dtype),
    Glsl.SmoothStep: _smoothstep,
    # Vulkan lets a driver round the product, so no kernel may count on its being fused.
    Glsl.Fma: lambda a, b, c: a * b + c,
    Glsl.Ldexp: lambda x, exponent: np.ldexp(x, signed(exponent)),
    Glsl.FindILsb: lambda x: _highest_bit(x & -x),
    Glsl.FindUMsb: _highest_bit,
    Glsl.FindSMsb: lambda x: _highest_bit(x ^ unsigned(signed(x) >> (8 * x.itemsize - 1))),
}
_MIXING: dict[Glsl, Any] = {
    Glsl.Length: _length,
    Glsl.Distance: lambda a, b: _length(a - b),
    Glsl.Normalize: lambda a: a / _length(a),
    Glsl.Cross: _cross,
    Glsl.FaceForward: lambda n, incident, reference: np.where(_dot(reference, incident) < 0, n, -n),
    Glsl.Reflect: lambda incident, normal: incident - 2 * _dot(normal, incident) * normal,
    Glsl.Refract: _refract,
    Glsl.Determinant: lambda m: np.linalg.det(m.transpose(2, 0, 1).astype(np.float64)),
    Glsl.MatrixInverse: _inverse,
    Glsl.ModfStruct: np.modf,
    Glsl.FrexpStruct: np.frexp,
    Glsl.PackHalf2x16: lambda v: recast(v.astype(np.float16), np.uint32),
    Glsl.UnpackHalf2x16: lambda word: recast(word, np.float16),
    Glsl.PackDouble2x32: lambda v: recast(v, np.float64),
    Glsl.UnpackDouble2x32: lambda x: recast(x, np.uint32),
}
_FUNCTIONS: dict[int, Builder] = {
    **{number: componentwise(operation) for number, operation in _PLAIN.items()},
    **{number: mixing(operation) for number, operation in _MIXING.items()},
    **dict.fromkeys(
        (Glsl.FClamp, Glsl.NClamp, Glsl.UClamp), componentwise(_clamp, _CROSSED_BOUNDS)
    ),
    Glsl.SClamp: componentwise(on_signed(_clamp), (on_signed(_CROSSED_BOUNDS[0]), _CROSSED)),
    Glsl.Pow: componentwise(np.power, _NEGATIVE_BASE),
    Glsl.Modf: _with_pointer(np.modf),
    Glsl.Frexp: _with_pointer(np.frexp),
    Glsl.PackSnorm4x8: _pack("i1"),
    Glsl.PackUnorm4x8: _pack("u1"),
    Glsl.PackSnorm2x16: _pack("i2"),
    Glsl.PackUnorm2x16: _pack("u2"),
    Glsl.UnpackSnorm4x8: _unpack("i1"),
    Glsl.UnpackUnorm4x8: _unpack("u1"),
    Glsl.UnpackSnorm2x16: _unpack("i2"),
    Glsl.UnpackUnorm2x16: _unpack("u2"),
}


def _extended(context: Context, instruction: Instruction) -> Step:
    source, number, *operands = instruction.operands
    name = context.module.instruction_sets[source]
    if name.startswith("NonSemantic."):
        return lambda machine: None
    if name != "GLSL.std.450":
        raise NotSanitized(f"the instruction set {name}")
    if number not in _FUNCTIONS:
        raise NotSanitized(f"the instruction {name_of(Glsl, number)} of {name}")
    return _FUNCTIONS[number](context, instruction._replace(operands=operands))


BUILDERS: dict[Op, Builder] = {Op.ExtInst: _extended}
