from typing import Any

import numpy as np
from numpy.typing import NDArray


def reference(x: NDArray[Any], to: str) -> Any:
    if to in ("f32", "f16", "bool"):
        return x.astype(bool if to == "bool" else np.float64)
    ends = np.iinfo(np.int32 if to == "i32" else np.int64)
    inside = x.astype(ends.dtype)
    if x.dtype.kind != "f":
        return inside
    return np.select([np.isnan(x), x >= ends.max, x <= ends.min], [0, ends.max, ends.min], inside)
