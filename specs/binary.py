from typing import Any

import numpy as np
from numpy.typing import NDArray

RENAMED = {"sub": "subtract", "mul": "multiply", "div": "divide", "pow": "power"}
RENAMED |= {"min": "minimum", "max": "maximum"}
RENAMED |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}


def reference(a: NDArray[Any], b: NDArray[Any], op: str) -> Any:
    if op == "prelu":
        return np.where(a < 0, a * b, a)
    if a.dtype.kind == "i" and op == "div":
        return (a - np.fmod(a, b)) // b
    if a.dtype.kind == "i" and op == "pow":
        return np.where(b >= 0, a ** np.maximum(b, 0), np.where(abs(a) == 1, a ** (b % 2), 0))
    return getattr(np, RENAMED.get(op, op))(a, b)


def where(condition: NDArray[Any], a: NDArray[Any], b: NDArray[Any]) -> Any:
    return np.where(condition, a, b)


def clip(x: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> Any:
    return np.minimum(np.maximum(x, low), high)
