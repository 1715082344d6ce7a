import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def rotated(x: Floats, cos_sin: Floats, interleaved: bool) -> Floats:
    """Tokens' heads, each rotated by its token's row of `cos_sin`."""
    pairs = cos_sin.shape[1] // 2
    left = slice(0, 2 * pairs, 2) if interleaved else slice(0, pairs)
    right = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    cosine, sine = cos_sin[:, None, :pairs], cos_sin[:, None, pairs:]
    y = x.copy()
    y[..., left] = x[..., left] * cosine - x[..., right] * sine
    y[..., right] = x[..., left] * sine + x[..., right] * cosine
    return y


def reference(
    q: Floats,
    k: Floats,
    v: Floats,
    cos_sin: Floats,
    start: NDArray[np.int32],
    k_cache: Floats,
    v_cache: Floats,
    interleaved: bool,
) -> dict[str, Floats]:
    positions = int(start[0]) + np.arange(len(q))
    valid = (positions >= 0) & (positions < min(len(cos_sin), len(k_cache)))
    stored = positions[valid]
    y = np.full_like(q, np.nan)
    y[valid] = rotated(q[valid], cos_sin[stored], interleaved)
    # What stays masked must be left alone.
    keys, values = (np.ma.masked_array(cache, True, copy=True) for cache in (k_cache, v_cache))
    keys[stored] = rotated(k[valid], cos_sin[stored], interleaved)
    values[stored] = v[valid]
    return {"y": y, "k_cache": keys, "v_cache": values}
