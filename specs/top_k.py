from typing import Any

import numpy as np
from numpy.typing import NDArray


def reference(x: NDArray[np.float64], k: int) -> dict[str, NDArray[Any]]:
    # The sort is stable, and its last key comes first: NaN, and then from the largest down.
    is_nan = np.isnan(x)
    indices = np.lexsort((np.where(is_nan, 0, -x), ~is_nan))[:, :k]
    return {"values": np.take_along_axis(x, indices, axis=1), "indices": indices}
