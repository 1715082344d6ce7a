"""Pooling and sampling images. The library's images are `[B, D, H, W, C]`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from shadergen.runtime import Tensor

from ..graph import Array
from ..recorder import memory_order, moved, undo
from ..table import FLOATS, Declined, Ints, handles
from ..tracer import Tracer
from .indexing import count_to


def image(x: Tensor) -> Tensor:
    """A view of ONNX's `[B, C, ...]` as the library's five axes."""
    if not 3 <= len(x.shape) <= 5:
        raise Declined("an image that has not 1, 2 or 3 dimensions")
    return moved(x, 1, -1)[(slice(None), *[None] * (5 - len(x.shape)))]


def unimage(y: Tensor, rank: int) -> Tensor:
    return moved(y[(slice(None), *[0] * (5 - rank))], -1, 1)


def three(values: Sequence[float], filling: float = 1) -> list[Any]:
    return [filling] * (3 - len(values)) + list(values)


def geometry(
    sizes: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
) -> dict[str, list[int]]:
    """The library's `strides`, `dilations` and `pads`, from ONNX's."""
    strides, dilations = three(strides), three(dilations)
    if auto_pad.startswith("SAME"):
        axes = zip(three(sizes), three(window), strides, dilations, strict=True)
        pads = shared_pads([max(0, (k - 1) * d - (n - 1) % s) for n, k, s, d in axes], auto_pad)
    pads = () if auto_pad == "VALID" else pads
    own = three(pads[: len(pads) // 2], 0) + three(pads[len(pads) // 2 :], 0)
    return {"strides": strides, "dilations": dilations, "pads": own}


def shared_pads(totals: Sequence[int], auto_pad: str) -> list[int]:
    small, large = [each // 2 for each in totals], [each - each // 2 for each in totals]
    return small + large if auto_pad == "SAME_UPPER" else large + small


@handles("MaxPool", "AveragePool", "LpPool", types=FLOATS, storage_order=[0])
def pool(
    t: Tracer,
    x: Tensor,
    *,
    kernel_shape: Ints,
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    p: int = 2,
    storage_order: int = 0,
    **placing: Any,
) -> list[Tensor]:
    own = geometry(x.shape[2:], kernel_shape, **placing)
    if ceil_mode and count_include_pad and max(own["dilations"]) > 1:
        raise Declined(
            "ceil_mode, count_include_pad and dilations, on which ONNX's runtimes differ"
        )
    found = t.program.add(
        "pool",
        x=image(x),
        op={"MaxPool": "max", "AveragePool": "mean", "LpPool": "lp"}[t.node.op],
        window=three(kernel_shape),
        ceilMode=bool(ceil_mode) and placing.get("auto_pad", "NOTSET") == "NOTSET",
        countIncludePad=bool(count_include_pad),
        p=p,
        hasIndices=len(t.node.outputs) > 1,
        **own,
    )
    y, *indices = (unimage(each, len(x.shape)) for each in found.values())
    if not indices:
        return [y]
    planes = count_to(t, x.shape[0] * x.shape[1], "i64").reshape(
        *x.shape[:2], *[1] * len(kernel_shape)
    )
    return [
        y,
        t.binary("add", t.cast(indices[0], "i64"), t.binary("mul", planes, math.prod(x.shape[2:]))),
    ]


@handles("GridSample", types=FLOATS)
def grid_sample(
    t: Tracer,
    x: Tensor,
    grid: Tensor,
    *,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: int = 0,
) -> Tensor:
    common = x.dtype if x.dtype == grid.dtype else "f32"
    y = t.call(
        "grid_sample",
        x=image(t.cast(x, common)),
        grid=t.cast(grid, common)[(slice(None), *[None] * (5 - len(x.shape)))],
        mode=mode.removeprefix("bi"),
        padding=padding_mode,
        alignCorners=bool(align_corners),
    )
    return t.cast(unimage(y, len(x.shape)), x.dtype)


COORDINATES = (
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
)


@handles("Resize", types=FLOATS, coordinate_transformation_mode=COORDINATES.split())
def resize(
    t: Tracer,
    x: Tensor,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Ints | None = None,
    *,
    axes: Sequence[int] = (),
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    keep_aspect_ratio_policy: str = "stretch",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    antialias: int = 0,
    extrapolation_value: float = 0,
) -> Tensor:
    if t.node.opset < 11:
        raise Declined("an opset before 11")
    own = [range(len(x.shape))[axis] for axis in axes or range(len(x.shape))]
    before = [x.shape[axis] for axis in own]
    crops = coordinate_transformation_mode == "tf_crop_and_resize" and roi is not None and roi.size
    regions = (
        np.reshape(roi, (2, -1)).T.tolist() if roi is not None and crops else [[0, 1]] * len(own)
    )
    if sizes and keep_aspect_ratio_policy != "stretch":
        pick = min if keep_aspect_ratio_policy == "not_larger" else max
        factors = [pick(new / old for new, old in zip(sizes, before, strict=True))] * len(own)
        sizes = [int(factors[0] * old + 0.5) for old in before]
    elif sizes:
        factors = [0.0] * len(own)
    else:
        factors = [] if scales is None else scales.tolist()
        sizes = [
            int(np.float32(factor) * np.float32(old))
            for factor, old in zip(factors, before, strict=True)
        ]
    # A factor of 0 is the exact ratio of the sizes.
    changes = {
        axis: (new, 0 if factor * old == new else factor, *region)
        for axis, old, new, factor, region in zip(own, before, sizes, factors, regions, strict=True)
        if new != old or factor not in (0, 1) or region != [0, 1]
    }
    if len(changes) > 3 or len(x.shape) > 5:
        raise Declined("more than three axes to resize, or five in all")
    # The innermost of the other axes stands for the channels.
    others = [axis for axis in memory_order(x) if axis not in changes]
    ends = others[:-1], others[-1:]
    order = [*ends[0], *changes, *ends[1]]
    batch, channels = (math.prod(x.shape[axis] for axis in group) for group in ends)
    lengths, factors, starts, stops = ([each[i] for each in changes.values()] for i in range(4))
    resized = dict(zip(own, sizes, strict=True))
    y = t.call(
        "resize",
        x=t.reshape(
            x.transpose(order), [batch, *three([x.shape[axis] for axis in changes]), channels]
        ),
        sizes=three(lengths),
        scales=three(factors, 0),
        roi=three(starts, 0) + three(stops),
        mode=mode,
        coordinates=coordinate_transformation_mode,
        rounding=nearest_mode if mode == "nearest" else None,
        cubicCoefficient=cubic_coeff_a,
        excludeOutside=bool(exclude_outside),
        antialias=bool(antialias),
        extrapolation=extrapolation_value,
    )
    return undo(y.reshape([resized.get(axis, x.shape[axis]) for axis in order]), order)
