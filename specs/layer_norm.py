import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(x: Floats, gamma: Floats | None, beta: Floats | None, epsilon: float) -> Floats:
    centred = x - x.mean(axis=-1, keepdims=True)
    y: Floats = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + epsilon)
    return y * (1 if gamma is None else gamma) + (0 if beta is None else beta)
