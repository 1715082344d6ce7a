import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def reference(x: NDArray[Any], op: str) -> Any:
    # Integers keep their type, and so wrap.
    integers = x.dtype.kind == "i"
    lowest, highest = (-(2**31), 2**31 - 1) if integers else (-np.inf, np.inf)

    def total(terms: NDArray[Any]) -> Any:
        return terms.sum(axis=1, dtype=x.dtype)

    def logsumexp() -> Any:
        peak = np.where(np.isfinite(x), x, -1e300).max(axis=1, initial=-1e300)
        return peak + np.log(total(np.exp(x - peak[:, None])))

    return {
        "sum": lambda: total(x),
        "mean": lambda: total(x) / x.shape[1],
        "prod": lambda: x.prod(axis=1, dtype=x.dtype),
        "max": lambda: x.max(axis=1, initial=lowest),
        "min": lambda: x.min(axis=1, initial=highest),
        "l1": lambda: total(np.abs(x)),
        "l2": lambda: np.sqrt(total(x * x)),
        "sumsquare": lambda: total(x * x),
        "logsum": lambda: np.log(total(x)),
        "logsumexp": logsumexp,
    }[op]()


def reduce_axes(x: NDArray[Any], op: str) -> Any:
    kept = x.shape[:-3]
    return reference(x.reshape(math.prod(kept), math.prod(x.shape[-3:]), 1), op).reshape(kept)


def argmax(x: NDArray[Any], smallest: bool, last: bool) -> Any:
    if x.size == 0:
        return np.zeros((x.shape[0], x.shape[2]), int)
    find = np.argmin if smallest else np.argmax
    return x.shape[1] - 1 - find(x[:, ::-1], axis=1) if last else find(x, axis=1)
