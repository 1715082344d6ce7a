"""Nodes that normalise."""

from __future__ import annotations

import functools
import math

from shadergen.runtime import Tensor

from ..recorder import moved
from ..table import FLOATS, handles
from ..tracer import Tracer
from .movement import pad
from .reductions import reduce


def row_norm(
    t: Tracer,
    op: str,
    x: Tensor,
    axis: int,
    epsilon: float,
    gamma: Tensor | None,
    beta: Tensor | None,
) -> Tensor:
    """layer_norm or rms_norm. Weights that differ from row to row are applied afterwards."""
    shape, given = x.shape[axis:], {"gamma": gamma, "beta": beta}
    weights = {name: each for name, each in given.items() if each is not None}
    if gamma is not None and all(
        len(w.shape) <= len(shape) and w.dtype == x.dtype for w in weights.values()
    ):
        flat = {
            name: t.dense(w.broadcast_to(shape)).reshape(math.prod(shape))
            for name, w in weights.items()
        }
        return t.call(op, x=t.rows(x, axis), epsilon=epsilon, **flat).reshape(x.shape)
    y = t.call(op, x=t.rows(x, axis), epsilon=epsilon).reshape(x.shape)
    for name, each in weights.items():
        y = t.binary("mul" if name == "gamma" else "add", t.cast(y, each.dtype), each)
    return y


@handles("LayerNormalization", types=FLOATS, stash_type=[1])
def layer_norm(
    t: Tracer,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Tensor]:
    y = row_norm(t, "layer_norm", x, axis, epsilon, gamma, beta)
    if len(t.node.outputs) == 1:
        return [y]
    wide, axes = t.cast(x, "f32"), range(len(x.shape))[axis:]
    centred = t.binary("sub", wide, mean := reduce(t, "mean", wide, axes))
    variance = reduce(t, "mean", t.binary("mul", centred, centred), axes)
    return [y, mean, t.unary("rsqrt", t.binary("add", variance, epsilon))]


@handles("RMSNormalization", types=FLOATS, stash_type=[1])
def rms_norm(
    t: Tracer,
    x: Tensor,
    gamma: Tensor,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Tensor:
    return row_norm(t, "rms_norm", x, axis, epsilon, gamma, None)


def group_norm(
    t: Tracer,
    x: Tensor,
    groups: int,
    epsilon: float,
    gamma: Tensor,
    beta: Tensor,
    activation: str = "none",
) -> Tensor:
    image = t.dense(moved(x, 1, -1))
    pixels = image.reshape(x.shape[0], math.prod(x.shape[2:]), x.shape[1])
    gamma, beta = (t.dense(t.cast(each, "f32")) for each in (gamma, beta))
    y = t.call(
        "group_norm_nhwc",
        x=pixels,
        gamma=gamma,
        beta=beta,
        groups=groups,
        epsilon=epsilon,
        activation=activation,
    )
    return moved(y.reshape(image.shape), -1, 1)


@handles("InstanceNormalization", "GroupNormalization", types=FLOATS, stash_type=[1])
def group_norm_node(
    t: Tracer,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    epsilon: float = 1e-5,
    num_groups: int = 0,
    stash_type: int = 1,
) -> Tensor:
    channels = x.shape[1]
    # Before opset 21, a group's channels share their weights.
    gamma, beta = (
        t.reshape(each[:, None].broadcast_to((len(each), channels // len(each))), [channels])
        for each in (gamma, beta)
    )
    return group_norm(t, x, num_groups or channels, epsilon, gamma, beta)


@handles("BatchNormalization", types=FLOATS, training_mode=[0])
def batch_norm(
    t: Tracer,
    x: Tensor,
    *statistics: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0,
    training_mode: int = 0,
) -> Tensor:
    shape = (-1, *[1] * (len(x.shape) - 2))
    gamma, beta, mean, variance = (t.cast(each, "f32").reshape(shape) for each in statistics)
    factor = t.binary("mul", gamma, t.unary("rsqrt", t.binary("add", variance, epsilon)))
    scaled = t.binary("mul", t.binary("sub", t.cast(x, "f32"), mean), factor)
    return t.cast(t.binary("add", scaled, beta), x.dtype)


@handles("LpNormalization", types=FLOATS, p=[1, 2])
def lp_norm(t: Tracer, x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    norm = reduce(t, f"l{p}", wide := t.cast(x, "f32"), [axis])
    divisor = t.map("where", condition=t.binary("equal", norm, 0), a=t.scalar(1, "f32"), b=norm)
    return t.cast(t.binary("div", wide, divisor), x.dtype)


@handles("LRN", types=FLOATS)
def local_response_norm(
    t: Tracer, x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Tensor:
    wide = t.cast(x, "f32")
    squares = pad(t, t.binary("mul", wide, wide), {1: ((size - 1) // 2, size // 2)})
    shifted = (squares[:, first : first + x.shape[1]] for first in range(size))
    total = functools.reduce(functools.partial(t.binary, "add"), shifted)
    base = t.binary("add", t.binary("mul", total, alpha / size), bias)
    return t.cast(t.binary("mul", wide, t.binary("pow", base, -beta)), x.dtype)
