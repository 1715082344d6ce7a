from typing import Any

import numpy as np
from numpy.typing import NDArray


def reference(x: NDArray[np.float64], k: int, smallest: bool) -> dict[str, NDArray[Any]]:
    # The sort is stable, and its last key comes first: whether it is NaN, and then the value.
    is_nan = np.isnan(x)
    keys = (np.where(is_nan, 0, x if smallest else -x), is_nan == smallest)
    indices = np.lexsort(keys)[:, :k]
    return {"values": np.take_along_axis(x, indices, axis=1), "indices": indices}
