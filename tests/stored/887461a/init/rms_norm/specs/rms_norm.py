import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(x: Floats, gamma: Floats | None, beta: Floats | None, epsilon: float) -> Floats:
    y: Floats = x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + epsilon)
    return y * (1 if gamma is None else gamma) + (0 if beta is None else beta)
