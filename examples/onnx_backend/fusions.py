"""The groups of nodes that one call replaces. patterns.py explains the notation.

A fusion that finds the shapes or the constants unfit declines, and its nodes then run one by one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from shadergen.runtime import Tensor

from .graph import Array
from .nodes.attention import attend
from .nodes.convolutions import convolve
from .nodes.norms import group_norm, row_norm
from .nodes.products import linear
from .patterns import JOINT, Match, Pattern, fuses
from .recorder import moved, size
from .table import FLOATS, Declined
from .tracer import Tracer


def maybe(op: str, value: Pattern, *others: Pattern) -> Pattern:
    return [(op, value, *others), value]


def gelu(x: Pattern) -> Pattern:
    doubled = ("Add", ("Erf:gelu", [("Div", x, 2**0.5), ("Mul", x, 2**-0.5)]), 1.0)
    halved = [("Mul", ("Mul", x, doubled), 0.5), ("Mul", ("Mul", x, 0.5), doubled)]
    return [*halved, ("Mul", x, ("Mul", doubled, 0.5))]


def gelu_tanh(x: Pattern) -> Pattern:
    cube = [("Pow", x, 3.0), ("Mul", x, ("Mul", x, x))]
    inner = ("Mul", ("Add", x, ("Mul", cube, 0.044715)), (2 / math.pi) ** 0.5)
    doubled = ("Add", ("Tanh:gelu_tanh", inner), 1.0)
    return [("Mul", ("Mul", x, 0.5), doubled), ("Mul", ("Mul", x, doubled), 0.5)]


def silu(x: Pattern) -> Pattern:
    return ("Mul", x, ("Sigmoid:silu", x))


def activation_of(m: Match) -> str:
    if "Gelu" in m:
        return "gelu_tanh" if m.node("Gelu").attributes.get("approximate") == "tanh" else "gelu"
    names = ("relu", "relu6", "leaky_relu", "hard_swish", "silu", "gelu", "gelu_tanh")
    return next((name for name in names if name in m), "none")


def require(condition: object) -> None:
    if not condition:
        raise Declined


def floats(t: Tracer, m: Match, name: str) -> Tensor:
    require((x := t.device(m[name])).dtype in FLOATS)
    return x


def by_channel(array: Array, shape: Sequence[int], axis: int) -> Array:
    """A constant that is to broadcast against `shape`, as one f32 for each index of `axis`."""
    sizes = [1] * len(shape)
    sizes[axis] = shape[axis]
    return np.broadcast_to(array, sizes).reshape(-1).astype(np.float32)


# ---- Attention

SCORES = ("MatMul", maybe("Mul", "q", "=q_scale"), maybe("Mul", "k", "=k_scale"))
SCALED = [("Mul", SCORES, "=scale"), ("Div", SCORES, "=divisor"), SCORES]
SOFTMAX = ("Softmax:softmax", maybe("Cast:before", maybe("Add", SCALED, "mask")))
WEIGHTS = maybe("Cast:again", maybe("Cast:after", SOFTMAX))
# PyTorch gives zeros for a row that is wholly masked, as the op does.
SAFE_WEIGHTS = [("Where", ("IsNaN", WEIGHTS), 0.0, WEIGHTS), WEIGHTS]


@fuses(("MatMul", SAFE_WEIGHTS, "v"))
def attention(t: Tracer, m: Match) -> Tensor:
    q, k, v = (floats(t, m, name) for name in "qkv")
    softmax, rank = m.node("softmax"), len(q.shape)
    require(softmax.attributes.get("axis", 1 if softmax.opset < 13 else -1) in (-1, rank - 1))
    require(rank in (3, 4) and q.shape[:-2] == k.shape[:-2] == v.shape[:-2] and size(k))
    scale = m.number("q_scale") * m.number("k_scale") * m.number("scale")
    require(divisor := m.number("divisor"))
    heads = [x if rank == 4 else x[None] for x in (q, moved(k, -1, -2), v)]
    require(
        all(
            m.node(name).attributes["to"] in (1, 10)
            for name in ("before", "after", "again")
            if name in m
        )
    )
    masks = "mask" in m and (isinstance(own := m["mask"], Tensor) or own.any())
    mask = floats(t, m, "mask") if masks else None
    scores = (*q.shape[:-1], k.shape[-1])
    require("mask" not in m or np.broadcast_shapes(m["mask"].shape, scores) == scores)
    y = attend(t, heads[0], heads[1], heads[2], mask, scale=scale / divisor)
    return y if rank == 4 else y[0]


# ---- Norms

CENTRED = ("Sub:centred", "x", ("ReduceMean:mean", "x"))


def normalised(x: Pattern) -> Pattern:
    variance = ("ReduceMean:variance", [("Pow", x, 2.0), ("Mul", x, x)])
    root = ("Sqrt", ("Add", variance, "=epsilon"))
    return [("Div", x, root), ("Mul", x, [("Div", 1.0, root), ("Reciprocal", root)])]


@fuses(maybe("Add", maybe("Mul", [normalised(CENTRED), normalised("x")], "=gamma"), "=beta"))
def layer_norm(t: Tracer, m: Match) -> Tensor:
    x, reduced = floats(t, m, "x"), set()
    for name in filter(m.__contains__, ["mean", "variance"]):
        attributes, given = m.node(name).attributes, m.constant_input(name, 1)
        axes = attributes.get("axes", []) if given is None else given.tolist()
        require(attributes.get("keepdims", 1) and axes)
        reduced.add(tuple(sorted(range(len(x.shape))[axis] for axis in axes)))
    first = min(reduced)[0]
    require(reduced == {tuple(range(first, len(x.shape)))})
    gamma, beta = (t.device(m[name]) if name in m else None for name in ("gamma", "beta"))
    require(
        all(
            size(each) == math.prod(each.shape[first - len(x.shape) :])
            for each in (gamma, beta)
            if each is not None
        )
    )
    op = "layer_norm" if "mean" in m else "rms_norm"
    return row_norm(t, op, x, first, m.number("epsilon"), gamma, beta)


GROUPS = ("InstanceNormalization:norm", ("Reshape", "x", "=groups"), "=group_gamma", "=group_beta")
GROUP_NORM = ("Add", ("Mul", ("Reshape", GROUPS, "=shape"), "=gamma"), "=beta")


@fuses([silu(GROUP_NORM), GROUP_NORM])
def exported_group_norm(t: Tracer, m: Match) -> Tensor:
    x, sources = (
        floats(t, m, "x"),
        [m.array(name) for name in ("group_gamma", "group_beta", "gamma", "beta")],
    )
    groups = len(sources[0])
    require(m.array("groups").tolist() in ([0, groups, -1], [x.shape[0], groups, -1]))
    require(tuple(m.array("shape")) == x.shape and x.shape[1] % groups == 0)

    def weights() -> list[Tensor]:
        inner_gamma, inner_beta = (each.repeat(x.shape[1] // groups) for each in sources[:2])
        gamma, beta = (by_channel(each, x.shape, 1) for each in sources[2:])
        return [t.gpu.upload(gamma * inner_gamma), t.gpu.upload(beta + gamma * inner_beta)]

    gamma, beta = t.constants.get((m.nodes[0], x.shape[1], len(x.shape)), sources, weights)
    epsilon = m.node("norm").attributes.get("epsilon", 1e-5)
    return group_norm(t, x, groups, epsilon, gamma, beta, activation_of(m))


# ---- Products, with what follows them


def affine(product: Pattern) -> Pattern:
    """A product, and then what its weights and its bias can take in."""
    normed = maybe(
        "BatchNormalization:norm",
        maybe("Add", product, "=bias"),
        "=gamma",
        "=beta",
        "=mean",
        "=variance",
    )
    return maybe("Mul", normed, "=factor")


def folded(
    t: Tracer, m: Match, w: Array, own_bias: Array | None, shape: Sequence[int], axis: int
) -> tuple[Array, Array | None]:
    """Weights with the outputs first, and a bias, that do all that `affine` has met."""
    names = [name for name in ("bias", "gamma", "beta", "mean", "variance", "factor") if name in m]

    def fold() -> tuple[Array | None, Array | None]:
        factor, bias = np.ones(len(w), np.float32), np.zeros(len(w), np.float32)
        bias += 0 if own_bias is None else by_channel(own_bias, [len(w)], 0)
        bias += by_channel(m.array("bias"), shape, axis) if "bias" in m else 0
        if "norm" in m:
            require(axis % len(shape) == 1)
            gamma, beta, mean, variance = (
                m.array(name).astype(np.float32) for name in ("gamma", "beta", "mean", "variance")
            )
            factor = gamma / np.sqrt(variance + m.node("norm").attributes.get("epsilon", 1e-5))
            bias = (bias - mean) * factor + beta
        if "factor" in m:
            last = by_channel(m.array("factor"), shape, axis)
            factor, bias = factor * last, bias * last
        with np.errstate(over="ignore"):
            scaled = None if (factor == 1).all() else (w.T * factor).T.astype(w.dtype)
        require(scaled is None or np.isfinite(scaled).all())
        return scaled, bias.astype(np.float32) if bias.any() else None

    scaled, bias = t.constants.get(
        (m.nodes[0], len(shape)), [m.array("w"), own_bias, *map(m.array, names)], fold
    )
    return w if scaled is None else scaled, bias


CONV = maybe("Add", affine(("Conv:conv", "x", "=w")), "~residual")


@fuses(
    [
        *(gelu(CONV), silu(CONV), ("Gelu:Gelu", CONV), ("Relu:relu", CONV)),
        *(
            ("Clip:relu6", CONV, 0.0, 6.0),
            ("LeakyRelu:leaky_relu", CONV),
            ("HardSwish:hard_swish", CONV),
            CONV,
        ),
    ]
)
def conv(t: Tracer, m: Match) -> Tensor:
    x, w = floats(t, m, "x"), m.array("w")
    w, bias = folded(t, m, w, m.constant_input("conv", 2), [1, len(w), *w.shape[2:]], 1)
    residual = floats(t, m, "residual") if "residual" in m else None
    require(residual is None or len(residual.shape) == len(x.shape))
    slope = m.node("leaky_relu").attributes.get("alpha") if "leaky_relu" in m else None
    added = None if bias is None else t.device(bias)
    return convolve(t, x, w, added, residual, activation_of(m), slope, **m.node("conv").attributes)


LINEAR = affine([("MatMul", "x", "=w"), ("Gemm:gemm", "x", "=w")])
ACTIVATED = [gelu(LINEAR), gelu_tanh(LINEAR), ("Gelu:Gelu", LINEAR), ("Relu:relu", LINEAR)]


def layer_weights(t: Tracer, m: Match, x: Tensor) -> tuple[Array, Array | None]:
    """The rows and the bias of what `LINEAR` has met."""
    options = {"alpha": 1, "beta": 1, "transA": 0} | (
        m.node("gemm").attributes if "gemm" in m else {}
    )
    require(options["alpha"] == options["beta"] == 1 and not options["transA"])
    require((w := m.array("w")).ndim == 2)
    rows = (
        w
        if options.get("transB")
        else t.constants.get((m.nodes[0], "rows"), [w], lambda: w.T.copy())
    )
    own_bias = m.constant_input("gemm", 2) if "gemm" in m else None
    return folded(t, m, rows, own_bias, (*x.shape[:-1], len(rows)), -1)


@fuses([*ACTIVATED, ("Add", LINEAR, "~residual"), LINEAR])
def dense_layer(t: Tracer, m: Match) -> Tensor:
    rows, bias = layer_weights(t, m, x := floats(t, m, "x"))
    residual = floats(t, m, "residual") if "residual" in m else None
    require(residual is None or residual.shape == (*x.shape[:-1], len(rows)))
    added = None if bias is None else t.device(bias)
    return linear(t, x, t.device(rows), residual, bias=added, activation=activation_of(m))


def dense_layers(t: Tracer, m: Match) -> list[Tensor]:
    """Layers on one input, such as those of q, k and v, fill the device better as one product."""
    if any(activation_of(each) != "none" or "residual" in each for each in m.parts):
        return [dense_layer(t, each) for each in m.parts]
    x = floats(t, m, "x")
    layers = [layer_weights(t, each, x) for each in m.parts]

    def joined() -> list[Tensor]:
        biases = [np.zeros(len(w), np.float32) if b is None else b for w, b in layers]
        return [t.gpu.upload(np.concatenate(each)) for each in ([w for w, _ in layers], biases)]

    w, bias = t.constants.get("joined", [each for pair in layers for each in pair], joined)
    y, edges = (
        linear(t, x, w, bias=bias),
        itertools.accumulate((len(w) for w, _ in layers), initial=0),
    )
    return [y[..., start:end] for start, end in itertools.pairwise(edges)]


JOINT[dense_layer] = dense_layers


@fuses([gelu("x"), gelu_tanh("x"), silu("x")])
def exported_activation(t: Tracer, m: Match) -> Tensor:
    return t.unary(activation_of(m), floats(t, m, "x"))
