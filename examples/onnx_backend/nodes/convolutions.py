"""Convolutions. Their results have the channels last in memory, which later nodes keep."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shadergen.runtime import Tensor

from ..recorder import Value, has_vectors, moved
from ..table import FLOATS, handles
from ..tracer import Tracer
from .images import geometry, image, shared_pads, three, unimage
from .movement import pad


def _vector(x: Tensor) -> int:
    """The channels that the fastest kernels load at once."""
    return 8 if x.dtype == "f16" else 4


def _channels_last(t: Tracer, x: Tensor, channels: int) -> Tensor:
    """An image as the fast kernels take it, with zeros for any further channels."""
    if channels > x.shape[4]:
        # Only the first channels are ever written, so this memory is not shared.
        wide = t.gpu.empty((*x.shape[:4], channels), x.dtype)
        t.copy(x, wide[..., : x.shape[4]])
        return wide
    return x if has_vectors(x, 4) else t.dense(x)


def _arranged(t: Tracer, w: Value, purpose: Any, arrange: Callable[[Tensor], Tensor]) -> Tensor:
    """Filters in the library's order. Constant ones are arranged once, by their own program."""
    if isinstance(w, Tensor):
        return t.dense(arrange(w))

    def make() -> Tensor:
        running, t.program = t.program, t.gpu.program()
        try:
            arranged = t.dense(arrange(t.gpu.upload(w)))
            t.program.run()
            return arranged
        finally:
            t.program = running

    found: Tensor = t.constants.get(purpose, [w], make)
    return found


def _suits_winograd(
    t: Tracer, x: Tensor, filters: Sequence[int], placed: dict[str, list[int]], activation: str
) -> bool:
    """Whether it is the faster. It loses digits that f32 would show, and matrix units beat it."""
    if x.dtype != "f16" or any(name.startswith("matrix") for name in t.gpu.features):
        return False
    is_plain = tuple(filters[2:]) == (3, 3) and {*placed["strides"], *placed["dilations"]} == {1}
    patches = math.prod(-(-(n + 2 * max(placed["pads"]) - 2) // 4) for n in x.shape[2:4]) * len(x)
    fits = patches * 36 * 4 * max(filters[0], x.shape[4]) < min(t.gpu.binding_bytes, 2**31)
    pays = min(filters[:2]) >= 64 and patches >= 128
    return is_plain and fits and pays and activation in ("none", "relu", "silu")


def convolve(
    t: Tracer,
    x: Tensor,
    w: Value,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str = "none",
    slope: float | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    **placing: Any,
) -> Tensor:
    channels, window = x.shape[1], w.shape[2:]
    if w.shape[1] * group != channels or len(w.shape) != len(x.shape):
        raise ValueError(f"the filters do not fit the image's channels in {group} groups")
    placed = geometry(x.shape[2:], window, **placing)
    common = placed | {
        "bias": None if bias is None else t.dense(t.cast(bias, "f32")),
        "residual": None if residual is None else _channels_last(t, image(residual), 0),
        "activation": activation,
        "slope": slope,
    }
    if group == channels > 1:
        filters = _arranged(t, w, "depthwise", lambda own: moved(image(own)[..., 0], 0, -1))
        y = t.call("depthwise_conv", x=_channels_last(t, image(x), 0), w=filters, **common)
        return unimage(y, len(x.shape))
    added = -channels % _vector(x) if group == 1 else 0

    def arrange(own: Tensor) -> Tensor:
        rows = t.rows(pad(t, image(own), {4: (0, added)} if added else {}), 1)
        return pad(t, rows, {1: (0, short)} if (short := -rows.shape[1] % 8) else {})

    source, filters = (
        _channels_last(t, image(x), channels + added),
        _arranged(t, w, ("conv", added), arrange),
    )
    if group == 1 and _suits_winograd(t, source, w.shape, placed, activation):
        added_image = None if residual is None else t.dense(moved(residual, 1, -1))
        y = t.call(
            "winograd_conv",
            x=t.dense(source[:, 0]),
            filters=filters.reshape(len(filters), 9, -1),
            bias=common["bias"],
            residual=added_image,
            activation=activation,
            pads=[placed["pads"][index] for index in (1, 2, 4, 5)],
        )
        return moved(y, -1, 1)
    y = t.call("conv", x=source, w=filters, window=three(window), groups=group, **common)
    return unimage(y, len(x.shape))


@handles("Conv", types=FLOATS)
def conv(t: Tracer, x: Tensor, w: Value, bias: Tensor | None = None, **attributes: Any) -> Tensor:
    return convolve(t, x, w, bias, **attributes)


@handles("ConvTranspose", types=FLOATS)
def conv_transpose(
    t: Tracer,
    x: Tensor,
    w: Value,
    bias: Tensor | None = None,
    *,
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **placing: Any,
) -> Tensor:
    sizes, window, extra = three(x.shape[2:]), three(w.shape[2:]), three(output_padding, 0)
    own = geometry(sizes, window, auto_pad="VALID" if auto_pad == "VALID" else "NOTSET", **placing)
    if output_shape or auto_pad.startswith("SAME"):
        wanted = (
            three(output_shape[2 - len(x.shape) :])
            if output_shape
            else np.multiply(sizes, own["strides"])
        )
        axes = zip(sizes, own["strides"], window, own["dilations"], extra, wanted, strict=True)
        totals = [int((n - 1) * s + (k - 1) * d + 1 + more - out) for n, s, k, d, more, out in axes]
        own["pads"] = shared_pads([max(0, each) for each in totals], auto_pad)
        extra = [more - min(0, total) for more, total in zip(extra, totals, strict=True)]

    def arrange(filters: Tensor) -> Tensor:
        groups = t.reshape(filters, [group, w.shape[0] // group, w.shape[1], math.prod(window)])
        return t.rows(moved(groups, 1, -1), 2)

    y = t.call(
        "conv_transpose",
        x=_channels_last(t, image(x), 0),
        w=_arranged(t, w, ("conv_transpose", group), arrange),
        bias=None if bias is None else t.dense(t.cast(bias, "f32")),
        window=window,
        groups=group,
        outputPadding=extra,
        **own,
    )
    return unimage(y, len(x.shape))
