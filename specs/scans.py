from typing import Any

import numpy as np
from numpy.typing import NDArray


def cumsum(x: NDArray[Any], exclusive: bool, reverse: bool) -> Any:
    x = x[:, ::-1] if reverse else x
    if exclusive:
        x = np.concatenate([np.zeros_like(x[:, :1]), x[:, :-1]], axis=1)
    sums = x.cumsum(axis=1, dtype=x.dtype)
    return sums[:, ::-1] if reverse else sums


def nonzero(x: NDArray[np.bool_]) -> dict[str, Any]:
    found = np.flatnonzero(x)
    return {
        "indices": np.pad(found, (0, x.size - found.size), constant_values=-1),
        "count": found.size,
    }
