import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OPERATORS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def reference(a: Floats, b: Floats, op: str) -> Floats:
    y: Floats = OPERATORS[op](a, b[np.arange(len(a)) % max(1, len(b))])
    return y
