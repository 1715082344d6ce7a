import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(
    x: Floats, skip: Floats, gamma: Floats, bias: Floats | None, epsilon: float
) -> dict[str, Floats]:
    total = x + skip + (0 if bias is None else bias)
    y = total / np.sqrt((total**2).mean(axis=-1, keepdims=True) + epsilon) * gamma
    return {"y": y, "sum": total}
