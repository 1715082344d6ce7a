import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(x: Floats, mask: Floats | None, scale: float, log: bool, safe: bool) -> Floats:
    scores = x * scale
    if mask is not None:
        scores += mask[np.arange(len(x)) % max(1, len(mask))]
    shifted = scores - scores.max(axis=-1, keepdims=True, initial=-np.inf)
    y: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    if safe:
        y[np.isneginf(scores).all(axis=-1)] = -np.inf
    return y if log else np.exp(y)
