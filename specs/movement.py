from typing import Any

import numpy as np
from numpy.typing import NDArray


def convert(x: NDArray[Any], to: str) -> Any:
    if to in ("f32", "f16", "bool"):
        return x.astype(bool if to == "bool" else np.float64)
    ends = np.iinfo(np.int32 if to == "i32" else np.int64)
    inside = x.astype(ends.dtype)
    if x.dtype.kind != "f":
        return inside
    return np.select([np.isnan(x), x >= ends.max, x <= ends.min], [0, ends.max, ends.min], inside)


def arange(start: NDArray[Any], delta: NDArray[Any], count: int) -> Any:
    return start + np.arange(count, dtype=start.dtype) * delta


def triangle(x: NDArray[Any], k: int, upper: bool) -> Any:
    return np.triu(x, k) if upper else np.tril(x, k)


def pad(x: NDArray[Any], pads: tuple[int, ...], mode: Any, value: float, dtype: str) -> Any:
    pairs = [(0, 0)] * (x.ndim - 3) + list(zip(pads[:3], pads[3:], strict=True))
    sized = list(zip(x.shape, pairs, strict=True))
    if 0 in (shape := [size + sum(pair) for size, pair in sized]):
        return np.zeros(shape)
    if mode == "constant":
        grown = np.pad(x, np.maximum(pairs, 0), constant_values=convert(np.array(value), dtype))
        starts = [max(0, -first) for first, _ in pairs]
        return grown[tuple(slice(at, at + size) for at, size in zip(starts, shape, strict=True))]
    kept = x[tuple(slice(max(0, -first), size + min(0, last)) for size, (first, last) in sized)]
    return np.pad(kept, np.maximum(pairs, 0), mode)
