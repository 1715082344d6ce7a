import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def reference(
    x: Floats,
    gamma: Floats | None,
    beta: Floats | None,
    groups: int,
    epsilon: float,
    activation: str,
) -> Floats:
    channels = x.shape[1]
    per_group = max(1, -(-channels // groups))
    y = np.empty_like(x)
    for first in range(0, channels, per_group):
        group = x[:, first : first + per_group]
        centred = group - group.mean(axis=(1, 2), keepdims=True)
        variance = (centred**2).mean(axis=(1, 2), keepdims=True)
        y[:, first : first + per_group] = centred / np.sqrt(variance + epsilon)
    if gamma is not None and beta is not None:
        y = y * gamma[:, None] + beta[:, None]
    return y / (1 + np.exp(-y)) if activation == "silu" else y


def channels_last(
    x: Floats, gamma: Floats, beta: Floats, groups: int, epsilon: float, activation: str
) -> Floats:
    return reference(x.swapaxes(1, 2), gamma, beta, groups, epsilon, activation).swapaxes(1, 2)
