"""The choice of experts, in NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _softmax(x: Floats) -> Floats:
    powers = np.exp(x - x.max(axis=1, keepdims=True, initial=-np.inf))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def reference(
    logits: Floats, bias: Floats | None, score: str, k: int, renormalise: bool, scale: float
) -> dict[str, NDArray[Any]]:
    logarithms = logits if score == "softmax" else -np.logaddexp(0, -logits)
    scores = _softmax(logits) if score == "softmax" else np.exp(logarithms)
    merits = logits if bias is None else (scores + bias).astype(np.float32)
    ids = np.argsort(-merits, axis=1, kind="stable")[:, :k]
    if renormalise:
        weights = _softmax(np.take_along_axis(logarithms, ids, axis=1))
    else:
        weights = np.take_along_axis(scores, ids, axis=1)
    return {"ids": ids.astype(np.int32), "weights": scale * weights}
