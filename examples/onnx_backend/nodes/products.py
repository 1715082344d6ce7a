"""Nodes that multiply matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shadergen.runtime import Tensor

from ..graph import NUMPY_TYPES
from ..recorder import Value
from ..table import FLOATS, Declined, Ints, handles
from ..tracer import Tracer
from .indexing import gather


def linear(t: Tracer, x: Tensor, w: Tensor, residual: Tensor | None = None, **fused: Any) -> Tensor:
    """x times the rows of w, with any of matmul's fusions."""
    added = None if residual is None else t.rows(residual)
    y = t.call("matmul", x=t.rows(x), w=t.dense(w), residual=added, **fused)
    return y.reshape(*x.shape[:-1], len(w))


def transposed(t: Tracer, matrix: Value) -> Tensor:
    """A matrix's columns as rows. The host lays out a constant's, once."""
    if isinstance(matrix, Tensor):
        return matrix.transpose()
    rows: Tensor = t.constants.get("transposed", [matrix], lambda: t.gpu.upload(matrix.T))
    return rows


@handles("MatMul", types=FLOATS)
def matmul(t: Tracer, a: Tensor, b: Value) -> Tensor:
    if isinstance(b, np.ndarray) and b.ndim == 2:
        return linear(t, a, transposed(t, b))
    right = t.device(b)
    left, is_row, is_column = a, len(a.shape) == 1, len(b.shape) == 1
    y = t.call(
        "batched_matmul", a=left[None] if is_row else left, b=right[:, None] if is_column else right
    )
    return y[..., 0 if is_row else slice(None), 0 if is_column else slice(None)]


@handles("Gemm", types=FLOATS)
def gemm(
    t: Tracer,
    a: Tensor,
    b: Value,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise Declined("batches")
    w = t.device(b) if transB else transposed(t, b)
    x = a.transpose() if transA else a
    if alpha == 1 and (c is None or (beta == 1 and c.shape == (len(w),))):
        return linear(t, x, w, bias=None if c is None else t.dense(t.cast(c, "f32")))
    # Neither term need be within f16's range.
    y = t.call("batched_matmul", a=t.cast(x, "f32"), b=t.cast(w, "f32").transpose(), scale=alpha)
    if c is not None and beta:
        y = t.binary("add", y, t.binary("mul", t.cast(c, "f32"), beta))
    return t.cast(y, a.dtype)


@handles("Einsum", types=FLOATS)
def einsum(t: Tracer, *inputs: Tensor, equation: str) -> Tensor:
    terms, arrow, wanted = equation.replace(" ", "").partition("->")
    # What `...` stands for is spelt with digits, from the last axis on.
    names = [
        term.replace("...", "543210"[6 - (len(x.shape) - len(term) + 3) :])
        for term, x in zip(terms.split(","), inputs, strict=True)
    ]
    joined = "".join(names)
    leading = "".join(sorted({each for each in joined if each.isdigit()}, reverse=True))
    once = "".join(sorted(each for each in joined if each.isalpha() and joined.count(each) == 1))
    wanted = wanted.replace("...", leading) if arrow else leading + once
    if any(len(set(each)) < len(each) for each in names):
        raise Declined("a diagonal")
    y, own = t.scalar(1, inputs[0].dtype), ""
    for index, (x, name) in enumerate(zip(inputs, names, strict=True)):
        later = wanted + "".join(names[index + 1 :])
        y, own = (x, name) if index == 0 < len(inputs) - 1 else _contract(t, y, own, x, name, later)
    return y.transpose([own.index(each) for each in wanted])


def _contract(
    t: Tracer, a: Tensor, left: str, b: Tensor, right: str, kept: str
) -> tuple[Tensor, str]:
    """The product of two tensors with named axes, summed over those that are not `kept`."""
    sizes: dict[str, int] = {}
    for name, count in zip(left + right, a.shape + b.shape, strict=True):
        sizes[name] = sizes.get(name, 1) if count == 1 else count
    batch = [each for each in left if each in right and each in kept]
    rows, columns = (
        [each for each in own if each in kept and each not in batch] for own in (left, right)
    )
    summed = [each for each in sizes if each not in kept]

    def matrices(x: Tensor, own: str, *groups: list[str]) -> Tensor:
        order = [each for group in groups for each in group]
        x = x.transpose([own.index(each) for each in order if each in own])
        x = x[tuple(slice(None) if each in own else None for each in order)]
        whole = x.broadcast_to([sizes[each] for each in order])
        return t.reshape(whole, [math.prod(sizes[each] for each in group) for group in groups])

    y = t.call(
        "batched_matmul",
        a=matrices(a, left, batch, rows, summed),
        b=matrices(b, right, batch, summed, columns),
    )
    return y.reshape([sizes[each] for each in batch + rows + columns]), "".join(
        batch + rows + columns
    )


@handles("com.microsoft.MatMulNBits", types=FLOATS, bits=[4, 8], block_size=[16, 32, 64, 128])
def matmul_nbits(
    t: Tracer,
    x: Tensor,
    w: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    groups: Value | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Tensor:
    if groups is not None or (zero_points is not None and zero_points.dtype != "u8"):
        raise Declined("g_idx, or zero points that are floats")
    y = t.call(
        "matmul_nbits",
        x=t.rows(x),
        w=w.reshape(N, -(-K // block_size), -1),
        scales=scales.reshape(N, -1),
        zero_points=None if zero_points is None else zero_points.reshape(N, -1),
        bias=bias,
        bits=bits,
        blockSize=block_size,
    )
    return y.reshape(*x.shape[:-1], N)


@handles("STFT", types=FLOATS)
def short_time_fourier(
    t: Tracer,
    signal: Tensor,
    step: Ints,
    window: Tensor | None = None,
    length: Ints | None = None,
    *,
    onesided: int = 1,
) -> Tensor:
    """Each frame times a matrix of cosines and sines."""
    count = length[0] if length else signal.shape[1] if window is None else len(window)
    if signal.shape[2:] not in ((), (1,)):
        raise Declined("a complex signal")
    places = np.arange(0, signal.shape[1] - count + 1, step[0])[:, None] + np.arange(count)
    frames = gather(t, signal.reshape(signal.shape[:2]), places.astype(np.int32), axis=1)
    turns = np.outer(np.arange(count // 2 + 1 if onesided else count), np.arange(count)) % count
    waves = np.stack(
        [np.cos(turns * 2 * np.pi / count), -np.sin(turns * 2 * np.pi / count)], axis=1
    )
    # Sines that are 0 must be so exactly, or the sign of a rounding would decide a phase.
    basis = t.device(waves.round(12).reshape(-1, count).astype(NUMPY_TYPES[signal.dtype]))
    y = linear(t, frames if window is None else t.binary("mul", frames, window), basis)
    return y.reshape(*frames.shape[:2], len(waves), 2)
