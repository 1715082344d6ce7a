"""The references of the convolutions, which add up a window one tap at a time."""

from collections.abc import Iterator

import numpy as np
from activations import Floats, fused

Sizes = tuple[int, ...]


def _taps(
    window: Sizes, counts: Sizes, strides: Sizes, dilations: Sizes
) -> Iterator[tuple[int, tuple[slice, ...]]]:
    """Each tap's number, and the `counts` places of the larger image that it falls on."""
    for number, tap in enumerate(np.ndindex(*window)):
        axes = zip(tap, counts, strides, dilations, strict=True)
        yield number, (slice(None), *(slice(k * d, k * d + n * s, s) for k, n, s, d in axes))


def _product(x: Floats, w: Floats, tap: int, groups: int) -> Floats:
    channels = x.shape[-1] // groups
    filters = w[:, tap * channels : (tap + 1) * channels]
    filters = filters.reshape(groups, len(w) // groups, channels)
    pixels = x.reshape(int(np.prod(x.shape[:-1])), groups, channels).swapaxes(0, 1)
    return (pixels @ filters.swapaxes(1, 2)).swapaxes(0, 1).reshape(*x.shape[:-1], len(w))


def _padded(x: Floats, pads: Sizes) -> Floats:
    return np.pad(x, [(0, 0), *zip(pads[:3], pads[3:], strict=True), (0, 0)])


def conv_inputs(
    rng: np.random.Generator, filters: int, filterSize: int, windowValues: int
) -> dict[str, Floats]:
    """Filters whose products with x are near 1."""
    w = rng.uniform(-2, 2, (filters, filterSize)) / max(1, windowValues) ** 0.5
    w[:, windowValues:] = 0
    return {"w": w}


def conv(
    x: Floats,
    w: Floats,
    bias: Floats | None,
    residual: Floats | None,
    window: Sizes,
    strides: Sizes,
    dilations: Sizes,
    pads: Sizes,
    groups: int,
    activation: str,
    slope: float,
    OD: int,
    OH: int,
    OW: int,
) -> Floats:
    x, y = _padded(x, pads), np.zeros((len(x), OD, OH, OW, len(w)))
    for tap, places in _taps(window, (OD, OH, OW), strides, dilations) if y.size else ():
        y += _product(x[places], w, tap, groups)
    return fused(y, bias, residual, activation, slope)


def depthwise_conv(
    x: Floats,
    w: Floats,
    bias: Floats | None,
    residual: Floats | None,
    strides: Sizes,
    dilations: Sizes,
    pads: Sizes,
    activation: str,
    slope: float,
    OD: int,
    OH: int,
    OW: int,
) -> Floats:
    x, y = _padded(x, pads), np.zeros((len(x), OD, OH, OW, w.shape[3]))
    for tap, places in _taps(w.shape[:3], (OD, OH, OW), strides, dilations) if y.size else ():
        y += x[places].repeat(w.shape[3] // x.shape[4], axis=4) * w.reshape(-1, w.shape[3])[tap]
    return fused(y, bias, residual, activation, slope)


def conv_transpose(
    x: Floats,
    w: Floats,
    bias: Floats | None,
    residual: Floats | None,
    window: Sizes,
    strides: Sizes,
    dilations: Sizes,
    pads: Sizes,
    groups: int,
    activation: str,
    slope: float,
    OD: int,
    OH: int,
    OW: int,
) -> Floats:
    kept = [slice(first, first + size) for first, size in zip(pads[:3], (OD, OH, OW), strict=True)]
    axes = zip(x.shape[1:4], strides, window, dilations, kept, strict=True)
    whole = np.zeros((len(x), *(max(n * s + k * d, own.stop) for n, s, k, d, own in axes), len(w)))
    for tap, places in _taps(window, x.shape[1:4], strides, dilations):
        whole[places] += _product(x, w, tap, groups)
    return fused(whole[:, *kept], bias, residual, activation, slope)


def winograd_conv(
    x: Floats,
    filters: Floats,
    bias: Floats | None,
    residual: Floats | None,
    pads: Sizes,
    activation: str,
    OH: int,
    OW: int,
) -> Floats:
    w, ones = filters.reshape(len(filters), 9 * x.shape[3]), (1, 1, 1)
    all_pads = (0, *pads[:2], 0, *pads[2:])
    sums = conv(x[:, None], w, None, None, (1, 3, 3), ones, ones, all_pads, 1, "none", 0, 1, OH, OW)
    return fused(sums[:, 0], bias, residual, activation)
