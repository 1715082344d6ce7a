import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(
    x: Floats, skip: Floats, gamma: Floats, bias: Floats | None, beta: Floats | None, epsilon: float
) -> dict[str, Floats]:
    total = x + skip + (0 if bias is None else bias)
    centred = total - total.mean(axis=-1, keepdims=True)
    y = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + epsilon) * gamma
    return {"y": y + (0 if beta is None else beta), "sum": total}
