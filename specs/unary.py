import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEFT_OUT = float(np.float32(3e38))
ALPHAS = {"leaky_relu": 0.01, "selu": 1.67326319, "shrink": 0.5, "hard_sigmoid": 0.2}
BETAS = {"selu": 1.05070102, "hard_sigmoid": 0.5}
RENAMED = {"neg": "negative", "not": "invert", "round": "rint"}
RENAMED |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}


def reference(x: NDArray[Any], op: str, alpha: float, beta: float) -> Any:
    alpha = ALPHAS.get(op, 1) if alpha >= LEFT_OUT else alpha
    beta = BETAS.get(op, 0) if beta >= LEFT_OUT else beta

    def sigmoid(z: Any) -> Any:
        return 1 / (1 + np.exp(-z))

    functions: dict[str, Callable[[], Any]] = {
        "relu": lambda: np.maximum(x, 0),
        "rsqrt": lambda: 1 / np.sqrt(x),
        "erf": lambda: np.vectorize(math.erf, "d")(x),
        "leaky_relu": lambda: np.where(x < 0, alpha * x, x),
        "thresholded_relu": lambda: np.where(x <= alpha, 0, x),
        "elu": lambda: np.where(x < 0, alpha * np.expm1(x), x),
        "celu": lambda: np.where(x < 0, alpha * np.expm1(x / alpha), x),
        "selu": lambda: beta * np.where(x < 0, alpha * np.expm1(x), x),
        "shrink": lambda: np.where(abs(x) <= alpha, 0, x - np.sign(x) * beta),
        "hard_sigmoid": lambda: np.clip(alpha * x + beta, 0, 1),
        "hard_swish": lambda: x * np.clip(x / 6 + 0.5, 0, 1),
        "softplus": lambda: np.logaddexp(x, 0),
        "softsign": lambda: np.where(np.isinf(x), np.sign(x), x / (1 + abs(x))),
        "mish": lambda: x * np.tanh(np.logaddexp(x, 0)),
        "sigmoid": lambda: sigmoid(x),
        "silu": lambda: x * sigmoid(alpha * x),
        "gelu": lambda: x * np.vectorize(math.erfc, "d")(-x / math.sqrt(2)) / 2,
        "gelu_tanh": lambda: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    }
    return functions[op]() if op in functions else getattr(np, RENAMED.get(op, op))(x)
