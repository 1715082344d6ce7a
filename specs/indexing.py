import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

COMBINE = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def flat_indices(indices: NDArray[Any], n: int, split: tuple[int, ...]) -> tuple[Any, Any]:
    """Each element's place along n, and whether its indices are all in range."""
    sizes = np.array([n // math.prod(split), *split])[: indices.shape[-1]]
    valid = ((indices >= -sizes) & (indices < sizes)).all(axis=-1)
    steps = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    return np.where(valid, (indices % np.maximum(sizes, 1)) @ steps, 0), valid


def gather(x: NDArray[Any], indices: NDArray[Any], n: int, split: tuple[int, ...]) -> Any:
    flat, valid = flat_indices(indices, n, split)
    picked = np.take_along_axis(x, flat[..., None], axis=-1)[..., 0]
    return np.where(valid, picked, np.nan if x.dtype.kind == "f" else 0)


def scatter(
    y: NDArray[Any],
    indices: NDArray[Any],
    updates: NDArray[Any],
    n: int,
    split: tuple[int, ...],
    reduction: str,
) -> Any:
    flat, valid = flat_indices(indices, n, split)
    result = y.copy()
    places = (*np.nonzero(valid)[:-1], flat[valid])
    if reduction == "none":
        result[places] = updates[valid]
    elif reduction == "mean":
        counts = np.ones(y.shape, int)
        np.add.at(result, places, updates[valid])
        np.add.at(counts, places, 1)
        return result / counts if y.dtype.kind == "f" else result // counts
    else:
        COMBINE[reduction].at(result, places, updates[valid])
    return result
