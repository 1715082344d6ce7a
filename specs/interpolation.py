"""The references of resize and grid_sample."""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
RADIUS = {"linear": 1, "cubic": 2}


def _weight(distance: Array, mode: str, a: float = -0.75) -> Any:
    t = np.abs(distance)
    if mode == "linear":
        return np.maximum(1 - t, 0)
    near, far = (a + 2) * t**3 - (a + 3) * t**2 + 1, a * (t**3 - 5 * t**2 + 8 * t - 4)
    return np.select([t <= 1, t < 2], [near, far], 0)


def _line(
    coordinates: str, size: int, count: int, scale: Fraction, start: Fraction, end: Fraction
) -> tuple[Fraction, Fraction]:
    """Where the first of `count` outputs lies among `size` inputs, and the step to the next."""
    if coordinates == "tf_crop_and_resize":
        if count == 1:
            return (start + end) / 2 * (size - 1), Fraction()
        return start * (size - 1), (end - start) * (size - 1) / (count - 1)
    if coordinates == "align_corners":
        return Fraction(), Fraction(size - 1, max(count - 1, 1))
    if coordinates == "asymmetric" or (coordinates == "pytorch_half_pixel" and count == 1):
        return Fraction(), 1 / scale
    shift = (size - count / scale) / 2 if coordinates == "half_pixel_symmetric" else 0
    return shift + (1 / scale - 1) / 2, 1 / scale


def _positions(first: Fraction, step: Fraction, count: int) -> tuple[Array, Array]:
    """Whole parts and fractions. Python's integers keep ties exact."""
    denominator = math.lcm(first.denominator, step.denominator)
    numerators = np.arange(count, dtype=object) * int(step * denominator) + int(first * denominator)
    fractions = numerators % denominator / denominator
    return (numerators // denominator).astype(int), fractions.astype(float)


def resize(
    x: Array,
    mode: str,
    coordinates: str,
    rounding: str,
    sizes: tuple[int, ...],
    scales: tuple[float, ...],
    cubicCoefficient: float,
    excludeOutside: bool,
    antialias: bool,
    roi: tuple[float, ...],
    extrapolation: float,
) -> Array:
    outside = np.zeros((len(x), *sizes, x.shape[-1]), bool)
    if outside.size == 0:
        return np.zeros(outside.shape)
    crops = coordinates == "tf_crop_and_resize"
    for axis, count in enumerate(sizes):
        size, given = x.shape[axis + 1], float(np.float32(scales[axis]))
        scale = Fraction(given) if given > 0 else Fraction(count, size)
        start, end = (Fraction(float(np.float32(each))) for each in roi[axis::3])
        if count == size and scale == 1 and (not crops or (start == 0 and end == 1)):
            continue
        whole, fraction = _positions(*_line(coordinates, size, count, scale, start, end), count)
        if crops:
            np.moveaxis(outside, axis + 1, -1)[..., (whole < 0) | (whole + fraction > size - 1)] = 1
        rows = np.moveaxis(x, axis + 1, -1)
        if mode == "nearest":
            is_up = {
                "round_prefer_floor": fraction > 0.5,
                "round_prefer_ceil": fraction >= 0.5,
                "floor": False,
                "ceil": fraction > 0,
            }[rounding]
            rows = rows[..., np.clip(whole + is_up, 0, size - 1)]
        else:
            squeeze = min(float(scale), 1) if antialias else 1
            reach = math.ceil(RADIUS[mode] / squeeze)
            offsets = np.arange(1 - reach, 1 + reach)
            taps = whole[:, None] + offsets
            weights = _weight((offsets - fraction[:, None]) * squeeze, mode, cubicCoefficient)
            if excludeOutside:
                weights *= (taps >= 0) & (taps < size)
            totals = weights.sum(axis=-1, keepdims=True)
            weights /= np.where(totals == 0, 1, totals)
            rows = np.sum(rows[..., np.clip(taps, 0, size - 1)] * weights, axis=-1)
        x = np.moveaxis(rows, -1, axis + 1)
    return np.where(outside, extrapolation, x)


def _grid_taps(
    coordinate: Array, size: int, mode: str, padding: str, aligned: bool
) -> list[tuple[Array, Array]]:
    """The index and the weight of each tap along one axis."""
    place = (coordinate + 1) / 2 * (size - 1) if aligned else ((coordinate + 1) * size - 1) / 2
    place = np.clip(np.nan_to_num(place, nan=-(2.0**30)), -(2**30), 2**30)
    if padding == "border":
        is_past = np.abs(place - (size - 1) / 2) > (size - aligned) / 2
        place = np.where(is_past, np.clip(place, 0, size - 1), place)
    if mode == "nearest":
        taps = [(np.rint(place), np.ones_like(place))]
    else:
        around = [np.floor(place) + k for k in range(1 - RADIUS[mode], 1 + RADIUS[mode])]
        taps = [(tap, _weight(tap - place, mode)) for tap in around]
    mirrored = np.r_[0:size, size - 2 : 0 : -1] if aligned else np.r_[0:size, size - 1 : -1 : -1]
    found = []
    for tap, weight in taps:
        if padding == "reflection":
            found.append((mirrored[tap.astype(int) % len(mirrored)], weight))
        else:
            index = np.clip(tap, 0, size - 1).astype(int)
            found.append((index, weight * (index == tap) if padding == "zeros" else weight))
    return found


def grid_sample(x: Array, grid: Array, mode: str, padding: str, alignCorners: bool) -> Array:
    y = np.zeros((*grid.shape[:-1], x.shape[-1]))
    if y.size == 0:
        return y
    axes = [
        _grid_taps(grid[..., k], x.shape[3 - k], mode, padding, bool(alignCorners))
        for k in range(grid.shape[-1])
    ]
    batch = np.arange(len(x)).reshape(-1, 1, 1, 1)
    for taps in itertools.product(*axes):
        (w, h, *d), weights = zip(*taps, strict=True)
        y += np.prod(weights, axis=0)[..., None] * x[batch, d[0] if d else 0, h, w]
    return y
