from typing import Any

import numpy as np
from numpy.typing import NDArray


def pool(
    x: NDArray[Any],
    op: str,
    hasIndices: bool,
    window: tuple[int, ...],
    strides: tuple[int, ...],
    dilations: tuple[int, ...],
    pads: tuple[int, ...],
    countIncludePad: bool,
    p: float,
    OD: int,
    OH: int,
    OW: int,
) -> dict[str, Any]:
    batch, *sizes, channels = x.shape
    # Each has the axes [OD, OH, OW, the window's D, H, W].
    places, inside, padded = np.zeros((1,) * 6, int), np.ones((1,) * 6, bool), np.True_
    for axis, (size, count) in enumerate(zip(sizes, (OD, OH, OW), strict=True)):
        starts = np.arange(count) * strides[axis] - pads[axis]
        taps = starts[:, None] + np.arange(window[axis]) * dilations[axis]
        taps = np.expand_dims(taps, [each for each in range(6) if each % 3 != axis])
        places = places * size + taps
        inside = inside & (taps >= 0) & (taps < size)
        padded = padded & (taps < size + pads[axis + 3])
    shape = (OD, OH, OW, np.prod(window), 1)
    places = np.where(inside, places, -1).reshape(shape)

    # The place -1 holds what padding counts as.
    filling = np.full((batch, 1, channels), -np.inf if op == "max" else 0)
    pixels = np.concatenate([x.reshape(batch, np.prod(sizes), channels), filling], axis=1)
    values = pixels[:, places[..., 0]]
    if op == "lp":
        return {"y": np.sum(np.abs(values) ** p, axis=-2) ** (1 / p)}
    if op == "mean":
        counted = np.reshape(padded if countIncludePad else inside, shape)
        return {"y": values.sum(axis=-2) / counted.sum(axis=-2)}
    y = values.max(axis=-2)
    if not hasIndices:
        return {"y": y}
    is_best = ((values == y[..., None, :]) | np.isnan(values)) & (places >= 0)
    first = np.where(is_best, places, 2**31).min(axis=-2)
    return {"y": y, "indices": np.where(first == 2**31, -1, first)}
