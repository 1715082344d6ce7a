"""Nodes that move elements about. Most are views, and copy nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from onnx import helper

from shadergen.runtime import Tensor

from ..graph import NUMPY_TYPES, Array
from ..recorder import Value, moved, part, size
from ..table import NUMBERS, Declined, Ints, handles
from ..tracer import Tracer


@handles("Identity")
def identity(t: Tracer, x: Tensor) -> Tensor:
    return x


@handles("Shape")
def shape_of(t: Tracer, x: Tensor, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@handles("Size")
def size_of(t: Tracer, x: Tensor) -> Array:
    return np.array(size(x), np.int64)


@handles("Reshape")
def reshape(t: Tracer, x: Tensor, shape: Ints, *, allowzero: int = 0) -> Tensor:
    return t.reshape(x, [n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape)])


@handles("Flatten")
def flatten(t: Tracer, x: Tensor, *, axis: int = 1) -> Tensor:
    return t.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@handles("Squeeze")
def squeeze(t: Tracer, x: Tensor, axes: Ints | None = None) -> Tensor:
    return x.reshape(_outline(x).squeeze(None if axes is None else tuple(axes)).shape)


@handles("Unsqueeze")
def unsqueeze(t: Tracer, x: Tensor, axes: Ints) -> Tensor:
    return x.reshape(np.expand_dims(_outline(x), tuple(axes)).shape)


def _outline(x: Tensor) -> Array:
    """An array of x's shape that takes no memory, for NumPy to work out another shape from."""
    return np.broadcast_to(False, x.shape)


@handles("Transpose")
def transpose(t: Tracer, x: Tensor, *, perm: Sequence[int] = ()) -> Tensor:
    return x.transpose(list(perm))


@handles("Expand")
def expand(t: Tracer, x: Tensor, shape: Ints) -> Tensor:
    return x.broadcast_to(np.broadcast_shapes(x.shape, tuple(shape)))


@handles("Slice")
def slice_(
    t: Tracer,
    x: Tensor,
    starts: Ints,
    ends: Ints,
    axes: Ints | None = None,
    steps: Ints | None = None,
) -> Tensor:
    for axis, start, end, step in zip(
        axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True
    ):
        # Going backwards, ONNX starts at the first element where Python would take nothing.
        x = part(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


@handles("Split")
def split_(
    t: Tracer, x: Tensor, split: Ints | None = None, *, axis: int = 0, num_outputs: int = 0
) -> list[Tensor]:
    count = len(t.node.outputs)
    if split and sum(split) != x.shape[axis]:
        raise ValueError(f"the parts {split} do not add up to the axis")
    edges = itertools.accumulate(split or [-(-x.shape[axis] // count)] * count, initial=0)
    return [part(x, axis, slice(*pair)) for pair in itertools.pairwise(edges)]


@handles("Concat")
def concat_node(t: Tracer, *inputs: Tensor, axis: int) -> Tensor:
    return concat(t, inputs, axis)


def concat(t: Tracer, inputs: Sequence[Tensor], axis: int) -> Tensor:
    largest = max(inputs, key=size)
    shape = list(largest.shape)
    shape[axis] = sum(each.shape[axis] for each in inputs)
    y, start = t.empty(shape, largest), 0
    for each in inputs:
        place = part(y, axis, slice(start, start := start + each.shape[axis]))
        if place.shape != each.shape:
            raise ValueError("the other axes must have the same sizes")
        t.copy(each, place)
    return y


@handles("Tile")
def tile(t: Tracer, x: Tensor, repeats: Ints) -> Tensor:
    for axis, count in zip(range(len(x.shape)), repeats, strict=True):
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        copies = part(x, axis, None).broadcast_to((*before, count, *x.shape[axis:]))
        x = t.reshape(copies, [*before, count * x.shape[axis], *after])
    return x


@handles("DepthToSpace")
def depth_to_space(t: Tracer, x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (batch, channels, height, width), n = x.shape, blocksize
    if mode == "DCR":
        blocks = t.reshape(x, [batch, n, n, channels // n**2, height, width]).transpose(
            0, 4, 1, 5, 2, 3
        )
    else:
        blocks = t.reshape(x, [batch, channels // n**2, n, n, height, width]).transpose(
            0, 4, 2, 5, 3, 1
        )
    return moved(t.reshape(blocks, [batch, height * n, width * n, channels // n**2]), 3, 1)


@handles("SpaceToDepth")
def space_to_depth(t: Tracer, x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    (batch, channels, height, width), n = x.shape, blocksize
    blocks = x.reshape(batch, channels, height // n, n, width // n, n)
    blocks = blocks.transpose((0, 2, 4, 3, 5, 1) if mode == "DCR" else (0, 2, 4, 1, 3, 5))
    return moved(t.reshape(blocks, [batch, height // n, width // n, channels * n**2]), 3, 1)


@handles("Pad")
def pad_node(
    t: Tracer,
    x: Tensor,
    pads: Ints,
    value: Tensor | None = None,
    axes: Ints | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    if t.node.opset < 11 and value is not None:
        raise Declined("a value, before opset 11")
    own = axes or range(len(x.shape))
    pairs = zip(own, pads[: len(own)], pads[len(own) :], strict=True)
    return pad(
        t, x, {range(len(x.shape))[axis]: (a, b) for axis, a, b in pairs if a or b}, mode, value
    )


def pad(
    t: Tracer,
    x: Tensor,
    pads: dict[int, tuple[int, int]],
    mode: str = "constant",
    value: Tensor | None = None,
) -> Tensor:
    for axis, (before, after) in pads.items() if mode != "constant" else ():
        rows = moved(x, axis, -1)[..., None, None, :]
        padded = t.call("pad", x=rows, mode=mode, pads=[0, 0, before, 0, 0, after])
        x = moved(padded[..., 0, 0, :], -1, axis)
    if mode != "constant" or not pads:
        return x
    filling = t.scalar(0, x.dtype) if value is None else value.reshape(())
    y = inner = t.empty([n + sum(pads.get(axis, ())) for axis, n in enumerate(x.shape)], x)
    for axis, (before, after) in pads.items():
        x = part(x, axis, slice(max(0, -before), max(0, x.shape[axis] + min(0, after))))
        start = max(0, before)
        for border in slice(start), slice(start + x.shape[axis], None):
            t.copy(filling, part(inner, axis, border))
        inner = part(inner, axis, slice(start, start + x.shape[axis]))
    t.copy(x, inner)
    return y


@handles("Trilu")
def trilu(t: Tracer, x: Tensor, k: Ints | None = None, *, upper: int = 1) -> Tensor:
    diagonal = max(-x.shape[-2], min(k[0] if k else 0, x.shape[-1]))
    return t.call("triangle", x=x, k=diagonal, upper=bool(upper))


@handles("ConstantOfShape")
def constant_of_shape(t: Tracer, shape: Ints, *, value: Array | None = None) -> Tensor:
    return (t.scalar(0, "f32") if value is None else t.device(value).reshape(())).broadcast_to(
        shape
    )


@handles("EyeLike")
def eye_like(t: Tracer, x: Tensor, *, dtype: int = 0, k: int = 0) -> Array:
    rows, columns = x.shape
    return np.eye(
        rows, columns, k, helper.tensor_dtype_to_np_dtype(dtype) if dtype else NUMPY_TYPES[x.dtype]
    )


@handles("Range", types=NUMBERS, stash_type=[1])
def range_(t: Tracer, start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Tensor:
    first, end, step = (t.host(each).item() for each in (start, limit, delta))
    ends = {
        "start": t.dense(t.device(start)).reshape(()),
        "delta": t.dense(t.device(delta)).reshape(()),
    }
    return t.call("arange", count=max(0, int(-((first - end) // step))), **ends)
