import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(
    x: Floats, cos: Floats, sin: Floats, position_ids: NDArray[np.int32], interleaved: bool
) -> Floats:
    positions, pairs = cos.shape
    left = slice(0, 2 * pairs, 2) if interleaved else slice(0, pairs)
    right = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    valid = (position_ids >= 0) & (position_ids < positions)
    cosine, sine = cos[position_ids[valid], None], sin[position_ids[valid], None]
    tokens = x[valid]
    a, b = tokens[..., left].copy(), tokens[..., right].copy()
    tokens[..., left] = a * cosine - b * sine
    tokens[..., right] = a * sine + b * cosine
    y = np.full_like(x, np.nan)
    y[valid] = tokens
    return y
