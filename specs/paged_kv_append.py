from typing import Any

import numpy as np
from kv_append import Floats, rotated
from numpy.typing import NDArray

Integers = NDArray[np.int32]


def normalised(x: Floats, gamma: Floats | None, epsilon: float) -> Floats:
    if gamma is None or not x.size:
        return x
    y: Floats = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon) * gamma
    return y


def reference(
    q: Floats,
    k: Floats,
    v: Floats,
    cos_sin: Floats,
    places: Integers,
    q_gamma: Floats | None,
    k_gamma: Floats | None,
    k_cache: Floats,
    v_cache: Floats,
    epsilon: float,
    interleaved: bool,
) -> dict[str, Floats]:
    q, k = normalised(q, q_gamma, epsilon), normalised(k, k_gamma, epsilon)
    positions, pages = places.T
    valid = (positions >= 0) & (positions < len(cos_sin))
    y = np.full_like(q, np.nan)
    y[valid] = rotated(q[valid], cos_sin[positions[valid]], interleaved)
    stored = valid & (pages >= 0) & (pages < len(k_cache))
    slots = pages[stored], positions[stored] % k_cache.shape[1]
    # What stays masked must be left alone.
    keys, values = (np.ma.masked_array(cache, True, copy=True) for cache in (k_cache, v_cache))
    keys[slots] = rotated(k[stored], cos_sin[positions[stored]], interleaved)
    values[slots] = v[stored]
    return {"y": y, "k_cache": keys, "v_cache": values}


def inputs(
    rng: np.random.Generator, T: int, P: int, pages: int, pageSize: int
) -> dict[str, NDArray[Any]]:
    """A slot of its own for each token. Tokens for which there is no room get no page."""
    slots = rng.permutation(max(T, pages * pageSize))[:T]
    positions = slots % pageSize + pageSize * rng.integers(max(1, P // pageSize), size=T)
    return {"places": np.stack([positions, slots // pageSize], axis=1).astype(np.int32)}
