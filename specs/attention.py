from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]


def reference(
    q: Floats,
    k_cache: Floats,
    v_cache: Floats,
    start: Integers,
    scale: float,
    window: int,
    causal: bool,
) -> Floats:
    tokens, heads, _ = q.shape
    capacity, kv_heads, _ = k_cache.shape
    first = int(start[0])
    y = np.full_like(q, np.nan)
    if first < 0 or first + tokens > capacity or not y.size:
        return y
    keys = np.arange(first + tokens)
    positions = keys[first:, None]
    hidden = (causal & (keys > positions)) | ((window > 0) & (keys <= positions - window))
    for kv_head, group in enumerate(np.split(np.arange(heads), kv_heads)):
        scores = scale * q[:, group].swapaxes(0, 1) @ k_cache[keys, kv_head].T
        scores[:, hidden] = -np.inf
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        sums = weights @ v_cache[keys, kv_head]
        y[:, group] = (sums / weights.sum(axis=-1, keepdims=True)).swapaxes(0, 1)
    return y


def inputs(
    rng: np.random.Generator, T: int, capacity: int, kvHeads: int, D: int, start: Integers | None
) -> dict[str, NDArray[Any]]:
    """Tokens that end up to two places short of the capacity, and NaN in the caches after them."""
    if start is None:
        start = np.array([max(0, capacity - T - rng.integers(3))], np.int32)
    caches = 2 * rng.random((2, capacity, kvHeads, D), np.float32) - 1
    caches[:, max(0, int(start[0]) + T) :] = np.nan
    return {"start": start, "k_cache": caches[0], "v_cache": caches[1]}
