from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(
    q: Floats,
    k: Floats,
    v: Floats,
    mask: NDArray[Any] | None,
    scale: float,
    softCap: float,
    causal: bool,
    offset: int,
) -> Floats:
    tokens, heads, keys = q.shape[1], q.shape[2], k.shape[1]
    if not q.size or not v.size:
        return np.zeros((*q.shape[:3], v.shape[3]))
    k, v = (np.repeat(x, heads // x.shape[2], axis=2) for x in (k, v))
    scores = scale * q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1)
    if softCap > 0:
        scores = softCap * np.tanh(scores / softCap)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == np.bool_ else scores + mask
    if causal:
        scores[..., np.arange(keys) > np.arange(tokens)[:, None] + offset] = -np.inf
    peaks = scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores - np.where(np.isneginf(peaks), 0, peaks))
    totals = weights.sum(axis=-1, keepdims=True)
    y: Floats = (weights / np.where(totals == 0, 1, totals)) @ v.swapaxes(1, 2)
    return y.swapaxes(1, 2)
