import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(gate: Floats, up: Floats, activation: str) -> Floats:
    share: Floats
    if activation == "sigmoid":
        return np.asarray(up / (1 + np.exp(-gate)))
    if activation == "clamped_swiglu":
        capped = np.minimum(gate, 7)
        return np.asarray(capped / (1 + np.exp(-1.702 * capped)) * (np.clip(up, -7, 7) + 1))
    if activation == "gelu":
        share = np.fromiter(map(math.erfc, -gate / math.sqrt(2)), np.float64, len(gate)) / 2
    elif activation == "gelu_tanh":
        share = (1 + np.tanh(math.sqrt(2 / math.pi) * (gate + 0.044715 * gate * gate * gate))) / 2
    else:
        share = 1 / (1 + np.exp(-gate))
    return gate * share * up
