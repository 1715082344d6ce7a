"""Nodes that compute each element by itself."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import helper

from shadergen.runtime import Tensor

from ..graph import NUMPY_TYPES, TYPES, Array
from ..recorder import Value, type_of
from ..table import FLOATS, NUMBERS, Declined, handles
from ..tracer import Tracer

FUNCTIONS = """
    Reciprocal Sqrt Floor Ceil Round IsNaN Exp Expm1 Log Log1p Erf Sin Cos Tan Asin Acos Atan
    Sinh Cosh Tanh Asinh Acosh Atanh Softplus Softsign Mish Sigmoid Elu Celu Selu Shrink
"""
OPERATORS = "Add Sub Mul Div Min Max PRelu Equal Less Greater And Or Xor"
UNARY = {name: name.lower() for name in FUNCTIONS.split()} | {
    "LeakyRelu": "leaky_relu",
    "ThresholdedRelu": "thresholded_relu",
    "HardSigmoid": "hard_sigmoid",
    "HardSwish": "hard_swish",
    "Swish": "silu",
}
BINARY = {name: name.lower() for name in OPERATORS.split()} | {
    "Sum": "add",
    "LessOrEqual": "less_equal",
    "GreaterOrEqual": "greater_equal",
    "BitwiseAnd": "and",
    "BitwiseOr": "or",
    "BitwiseXor": "xor",
}


@handles(*UNARY, types=FLOATS)
def function(t: Tracer, x: Tensor, **attributes: float) -> Tensor:
    names = {"gamma": "beta", "lambd": "alpha", "bias": "beta"}
    return t.unary(UNARY[t.node.op], x, **{names.get(k, k): v for k, v in attributes.items()})


@handles("Abs", "Neg", "Sign", "Relu", "Not", "BitwiseNot")
def exact_function(t: Tracer, x: Tensor) -> Tensor:
    return t.unary(t.node.op.removeprefix("Bitwise").lower(), x)


@handles("Gelu", types=FLOATS)
def gelu(t: Tracer, x: Tensor, *, approximate: str = "none") -> Tensor:
    return t.unary("gelu_tanh" if approximate == "tanh" else "gelu", x)


@handles("IsInf", types=FLOATS)
def is_inf(t: Tracer, x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    if detect_negative and detect_positive:
        return t.unary("isinf", x)
    return t.binary(
        "equal", x, -np.inf if detect_negative else np.inf if detect_positive else np.nan
    )


@handles(*BINARY)
def combine(t: Tracer, *inputs: Tensor) -> Tensor:
    return functools.reduce(functools.partial(t.binary, BINARY[t.node.op]), inputs)


@handles("Mean", types=FLOATS)
def mean(t: Tracer, *inputs: Tensor) -> Tensor:
    wide = [t.cast(each, "f32") for each in inputs]
    total = functools.reduce(functools.partial(t.binary, "add"), wide)
    return t.cast(t.binary("div", total, len(inputs)), inputs[0].dtype)


@handles("Mod", types=NUMBERS)
def mod(t: Tracer, a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    return t.binary("fmod" if fmod else "mod", a, b)


@handles("Pow", types=NUMBERS)
def power(t: Tracer, a: Tensor, exponent: Value) -> Tensor:
    if isinstance(exponent, np.ndarray) and exponent.shape == () and exponent == 2:
        return t.binary("mul", a, a)
    b = t.device(exponent)
    if a.dtype == b.dtype:
        return t.binary("pow", a, b)
    common = "f32" if a.dtype in FLOATS or b.dtype in FLOATS else "i64"
    return t.cast(t.binary("pow", t.cast(a, common), t.cast(b, common)), a.dtype)


@handles("Clip", types=NUMBERS)
def clip(t: Tracer, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    if low is not None and high is not None:
        return t.map("clip", x=x, low=low, high=high)
    return (
        t.binary("max", x, low)
        if low is not None
        else x
        if high is None
        else t.binary("min", x, high)
    )


@handles("Where")
def where(t: Tracer, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return t.map("where", a=a, b=b, condition=condition)


# The other attributes concern types of 8 bits.
@handles("Cast", to=[helper.np_dtype_to_tensor_dtype(each) for each in TYPES])
def cast(t: Tracer, x: Tensor, *, to: int, **_: Any) -> Tensor:
    return t.cast(x, TYPES[helper.tensor_dtype_to_np_dtype(to)])


@handles("CastLike", types=[*TYPES.values(), "float64"])
def cast_like(t: Tracer, x: Value, like: Value, **_: Any) -> Value:
    if isinstance(x, np.ndarray):
        return x.astype(NUMPY_TYPES[type_of(like)])
    return t.cast(x, type_of(like))


@handles("Dropout", types=FLOATS)
def dropout(
    t: Tracer,
    x: Tensor,
    ratio: Array | float | None = None,
    training: Array | None = None,
    *,
    seed: int = 0,
) -> list[Tensor]:
    if training is not None and training and (ratio is None or ratio):
        raise Declined("training_mode")
    return [x, t.scalar(True, "bool").broadcast_to(x.shape)]


@handles("RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike", dtype=[1, 10])
def noise(
    t: Tracer,
    like: Value | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int = 0,
    seed: float | None = None,
    **range_: float,
) -> Tensor:
    """Noise depends on no input, so the host draws it."""
    own = "f32" if like is None else type_of(like)
    kind = helper.tensor_dtype_to_np_dtype(dtype) if dtype else NUMPY_TYPES[own]
    sizes = tuple(shape) if like is None else like.shape
    rng = t.constants.get(
        t.node, [], lambda: np.random.default_rng(None if seed is None else abs(hash(seed)))
    )

    def draw() -> Array:
        if "Normal" in node.op:
            return np.asarray(
                rng.normal(range_.get("mean", 0), range_.get("scale", 1), sizes), kind
            )
        return np.asarray(rng.uniform(range_.get("low", 0), range_.get("high", 1), sizes), kind)

    node = t.node
    t.recording.noise.append((tensor := t.gpu.upload(draw()), draw))
    return tensor
