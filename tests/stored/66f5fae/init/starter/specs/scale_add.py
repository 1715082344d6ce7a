import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(x: Floats, bias: Floats | None, scale: float) -> Floats:
    """Takes, by name, whichever tensors, attributes and axes it needs."""
    return x * scale if bias is None else x * scale + bias
