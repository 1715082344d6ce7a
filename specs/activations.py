"""What a product does with its sums, in NumPy."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_erfc = np.vectorize(math.erfc, otypes=[np.float64])


def activate(x: Floats, activation: str, slope: float = 0) -> Floats:
    functions: dict[str, Callable[[], Floats]] = {
        "none": lambda: x,
        "relu": lambda: np.maximum(x, 0),
        "relu6": lambda: np.clip(x, 0, 6),
        "leaky_relu": lambda: np.where(x < 0, slope * x, x),
        "hard_swish": lambda: x * np.clip(x / 6 + 0.5, 0, 1),
        "silu": lambda: x / (1 + np.exp(-x)),
        "gelu": lambda: x * _erfc(-x / 2**0.5) / 2,
        "gelu_tanh": lambda: x / (1 + np.exp(-((8 / np.pi) ** 0.5) * (x + 0.044715 * x**3))),
    }
    return functions[activation]()


def fused(
    sums: Floats, bias: Floats | None, residual: Floats | None, activation: str, slope: float = 0
) -> Floats:
    total = sum((each for each in (bias, residual) if each is not None), sums)
    return activate(total, activation, slope)
