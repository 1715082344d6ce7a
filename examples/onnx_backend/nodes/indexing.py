"""Nodes that pick or place elements by index."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from shadergen.runtime import Tensor

from ..recorder import Value, moved, part, size
from ..table import NUMBERS, Ints, handles
from ..tracer import Tracer


def count_to(t: Tracer, count: int, dtype: str) -> Tensor:
    return t.call("arange", count=count, start=t.scalar(0, dtype), delta=t.scalar(1, dtype))


@handles("Gather")
def gather(t: Tracer, x: Tensor, indices: Value, *, axis: int = 0) -> Tensor:
    axis = range(len(x.shape))[axis]
    if isinstance(indices, np.ndarray) and size(indices) == 1:
        picked = part(x, axis, int(indices.item()))
        return picked.reshape(*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    rows = t.reshape(x, [math.prod(before), 1, x.shape[axis], math.prod(after)])
    flat = t.reshape(t.device(indices), [size(indices), 1, 1])
    picked = t.call("gather", x=moved(rows, 2, -1), indices=flat)
    return picked.reshape(*before, *indices.shape, *after)


def _beside(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """x with `axis` last, and its other axes cut to those of the indices."""
    cuts = [slice(n) for n in indices.shape]
    cuts[axis] = slice(None)
    return moved(x[tuple(cuts)], axis, -1)


@handles("GatherElements")
def gather_elements(t: Tracer, x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = range(len(x.shape))[axis]
    outer, inner = math.prod(indices.shape[:axis]), math.prod(indices.shape[axis + 1 :])
    rows = t.reshape(_beside(x, indices, axis), [outer, 1, inner, x.shape[axis]])
    places = t.reshape(indices, [outer, indices.shape[axis], inner, 1])
    return t.call("gather", x=rows, indices=places).reshape(indices.shape)


def _split(sizes: Sequence[int]) -> list[int]:
    return [*sizes[1:], *[1] * (5 - len(sizes))]


@handles("GatherND")
def gather_nd(t: Tracer, x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    k, batch = indices.shape[-1], math.prod(x.shape[:batch_dims])
    indexed, after = x.shape[batch_dims:][:k], x.shape[batch_dims + k :]
    rows = t.reshape(x, [batch, 1, math.prod(indexed), math.prod(after)])
    tuples = t.reshape(indices, [batch, math.prod(indices.shape[batch_dims:-1]), 1, k])
    picked = t.call("gather", x=moved(rows, 2, -1), indices=tuples, split=_split(indexed))
    return picked.reshape(*indices.shape[:-1], *after)


@handles("ScatterElements", "Scatter")
def scatter_elements(
    t: Tracer,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Tensor:
    y = t.clone(x)
    given = {"indices": moved(indices, axis, -1)[..., None], "updates": moved(updates, axis, -1)}
    t.call("scatter", y=_beside(y, indices, axis), reduction=reduction, **given)
    return y


@handles("ScatterND")
def scatter_nd(
    t: Tracer, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none"
) -> Tensor:
    k, count = indices.shape[-1], math.prod(indices.shape[:-1])
    y, width = t.copy(x, t.program.empty(x.shape, x.dtype)), math.prod(x.shape[k:])
    t.call(
        "scatter",
        y=y.reshape(math.prod(x.shape[:k]), width).transpose(),
        indices=t.reshape(indices, [count, k]),
        updates=t.reshape(updates, [count, width]).transpose(),
        split=_split(x.shape[:k]),
        reduction=reduction,
    )
    return y


@handles("TensorScatter")
def tensor_scatter(
    t: Tracer,
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Tensor:
    y, rows = t.clone(cache), moved(update, axis, -1)
    places = count_to(t, rows.shape[-1], "i64")
    if starts is not None:
        places = t.binary("add", starts.reshape(-1, *[1] * (len(y.shape) - 1)), places)
    if mode == "circular":
        places = t.binary("mod", places, cache.shape[axis])
    t.call("scatter", y=moved(y, axis, -1), indices=places[..., None], updates=rows)
    return y


def _true_places(t: Tracer, x: Tensor) -> Tensor:
    """The flat index of each element that is not zero. The host must read how many there are."""
    found = t.program.add("nonzero", x=t.dense(t.cast(x, "bool")).reshape(size(x)))
    return found["indices"][: int(t.host(found["count"]))]


@handles("NonZero")
def non_zero(t: Tracer, x: Tensor) -> Tensor:
    steps = [[math.prod(x.shape[axis + 1 :])] for axis in range(len(x.shape))]
    divisors, sizes = (
        t.device(np.array(each, np.int32).reshape(-1, 1)) for each in (steps, x.shape)
    )
    return t.cast(t.binary("mod", t.binary("div", _true_places(t, x), divisors), sizes), "i64")


@handles("Compress")
def compress(t: Tracer, x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    source = t.reshape(x, [size(x)]) if axis is None else x
    return gather(t, source, _true_places(t, condition), axis=axis or 0)


@handles("OneHot", types=NUMBERS)
def one_hot(t: Tracer, indices: Tensor, depth: Ints, values: Tensor, *, axis: int = -1) -> Tensor:
    own, places = t.cast(indices, "i64")[..., None], count_to(t, int(depth[0]), "i64")
    from_end = t.binary("equal", t.binary("add", own, int(depth[0])), places)
    is_hot = t.binary("or", t.binary("equal", own, places), from_end)
    return moved(t.map("where", condition=is_hot, a=values[1], b=values[0]), -1, axis)
