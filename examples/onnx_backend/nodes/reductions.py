"""Nodes that work along an axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

from shadergen.runtime import Tensor

from ..recorder import memory_order, moved, undo
from ..table import FLOATS, NUMBERS, Ints, handles
from ..tracer import Tracer
from .indexing import count_to
from .movement import concat

# What two values fold to, and what none do, in the types that `reduce` lacks.
PAIRWISE = {
    ("i64", "sum"): ("add", 0),
    ("i64", "prod"): ("mul", 1),
    ("i64", "max"): ("max", -(2**63)),
    ("i64", "min"): ("min", 2**63 - 1),
    ("bool", "max"): ("or", False),
    ("bool", "min"): ("and", True),
}


def along(t: Tracer, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, list[int]]:
    """x as a dense `[outer, size, inner]` with `axes` in the middle, and its axes' order."""
    own, order = {range(len(x.shape))[axis] for axis in axes}, memory_order(x)
    places = [place for place, axis in enumerate(order) if axis in own] or [len(order)]
    before, after = order[: places[0]], order[places[-1] + 1 :]
    between = order[places[0] : places[-1] + 1]
    groups = [
        before + [a for a in between if a not in own],
        [a for a in between if a in own],
        after,
    ]
    order = [axis for group in groups for axis in group]
    sizes = [math.prod(x.shape[axis] for axis in group) for group in groups]
    return t.dense(x.transpose(order)).reshape(sizes), order


def _restored(y: Tensor, x: Tensor, order: Sequence[int], axes: Sequence[int], keep: int) -> Tensor:
    own = {range(len(x.shape))[axis] for axis in axes}
    y = undo(y.reshape([1 if axis in own else x.shape[axis] for axis in order]), order)
    return y if keep else y.reshape([n for axis, n in enumerate(x.shape) if axis not in own])


def reduce(t: Tracer, op: str, x: Tensor, axes: Sequence[int], keep: int = 1) -> Tensor:
    cube, order = along(t, x, axes)
    if x.dtype not in ("i64", "bool"):
        return _restored(t.call("reduce", x=cube, op=op), x, order, axes, keep)
    fold, empty = PAIRWISE[x.dtype, op]
    while (count := cube.shape[1]) != 1:
        if count % 2 or not count:
            filling = t.scalar(empty, x.dtype).broadcast_to((cube.shape[0], 1, cube.shape[2]))
            cube = concat(t, [cube, filling], 1)
        else:
            cube = t.binary(fold, cube[:, : count // 2], cube[:, count // 2 :])
    return _restored(t.dense(cube), x, order, axes, keep)


@handles("ReduceMax", "ReduceMin")
@handles("ReduceSum", "ReduceProd", types=NUMBERS)
@handles("ReduceL1", "ReduceSumSquare", types=(*FLOATS, "i32"))
@handles("ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", types=FLOATS)
def reduce_node(
    t: Tracer,
    x: Tensor,
    axes: Ints | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    own = axes or ([] if noop_with_empty_axes else range(len(x.shape)))
    return reduce(t, t.node.op.removeprefix("Reduce").lower(), x, own, keepdims)


@handles("GlobalAveragePool", "GlobalMaxPool", types=FLOATS)
def global_pool(t: Tracer, x: Tensor) -> Tensor:
    return reduce(t, "max" if "Max" in t.node.op else "mean", x, range(2, len(x.shape)))


@handles("GlobalLpPool", types=FLOATS)
def global_lp_pool(t: Tracer, x: Tensor, *, p: int = 2) -> Tensor:
    axes = range(2, len(x.shape))
    if p in (1, 2):
        return reduce(t, f"l{p}", x, axes)
    powers = t.binary("pow", t.unary("abs", t.cast(x, "f32")), p)
    return t.cast(t.binary("pow", reduce(t, "sum", powers, axes), 1 / p), x.dtype)


@handles("ArgMax", "ArgMin", types=(*FLOATS, "i32"))
def arg_node(
    t: Tracer, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    cube, order = along(t, x, [axis])
    places = t.call("argmax", x=cube, smallest=t.node.op == "ArgMin", last=bool(select_last_index))
    return _restored(t.cast(places, "i64"), x, order, [axis], keepdims)


@handles("CumSum", types=NUMBERS)
def cumulative_sum(
    t: Tracer, x: Tensor, axis: Ints, *, exclusive: int = 0, reverse: int = 0
) -> Tensor:
    cube, order = along(t, x, axis)
    sums = t.call("cumsum", x=cube, exclusive=bool(exclusive), reverse=bool(reverse))
    return _restored(sums, x, order, [], keep=1)


@handles("TopK", types=FLOATS)
def top_k(
    t: Tracer, x: Tensor, k: Ints, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> list[Tensor]:
    found = t.program.add("top_k", x=t.dense(moved(x, axis, -1)), k=k[0], smallest=not largest)
    return [moved(each, -1, axis) for each in (found["values"], t.cast(found["indices"], "i64"))]


@handles("Softmax", "LogSoftmax", "Hardmax", types=FLOATS)
def softmax(t: Tracer, x: Tensor, *, axis: int | None = None) -> Tensor:
    # Before opset 13, all the axes from `axis` on count as one.
    is_old, axis = t.node.opset < 13, (1 if t.node.opset < 13 else -1) if axis is None else axis
    rows = t.rows(x, axis) if is_old else t.dense(moved(x, axis, -1))
    if t.node.op == "Hardmax":
        is_peak = t.binary(
            "equal", t.call("argmax", x=rows[..., None]), count_to(t, rows.shape[-1], "i32")
        )
        y = t.cast(is_peak, x.dtype)
    else:
        y = t.call("softmax", x=rows, log=t.node.op == "LogSoftmax")
    return y.reshape(x.shape) if is_old else moved(y, -1, axis)
