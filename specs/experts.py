"""The products of a mixture of experts, in NumPy."""

from collections.abc import Iterator

import glu
import numpy as np
from numpy.typing import NDArray
from weights import Array, Floats, dequantize, random_matrix

Ids = NDArray[np.int32]


def inputs(
    rng: np.random.Generator,
    weights: str,
    gated: bool,
    T: int,
    chosen: int,
    first: int,
    E: int,
    N: int,
    K: int,
) -> dict[str, Array]:
    """Ids differ within a token, as far as there are experts enough."""
    order = rng.random((T, max(E, chosen))).argsort(axis=1)[:, :chosen]
    made = {"ids": (first + order % max(E, 1)).astype(np.int32)}
    for name in ("w", "w_up")[: 1 + gated]:
        rows = random_matrix(rng, weights, E * N, K)
        made[name] = rows.reshape(E, N, rows.shape[1])
    return made


def _by_expert(ids: Ids, first: int, experts: int) -> Iterator[tuple[int, Array, Array]]:
    """Each expert of w that has slots, with their tokens and their places in those."""
    places = ids.astype(np.int64) - first
    for expert in np.unique(places[(places >= 0) & (places < experts)]):
        tokens, slots = np.nonzero(places == expert)
        yield expert, tokens, slots


def _linear(x: Floats, w: Array, bias: Floats | None, expert: int, weights: str) -> Floats:
    return x @ dequantize(w[expert], weights).T + (0 if bias is None else bias[expert])


def up(
    x: Floats,
    ids: Ids,
    w: Array,
    w_up: Array,
    bias: Floats | None,
    bias_up: Floats | None,
    gamma: Floats | None,
    weights: str,
    activation: str,
    epsilon: float,
    first: int,
) -> Floats:
    if gamma is not None:
        x = x / np.sqrt((x * x).sum(axis=1, keepdims=True) / max(len(gamma), 1) + epsilon) * gamma
    y = np.zeros((*ids.shape, w.shape[1]))
    untouched = np.ones(y.shape, bool)
    for expert, tokens, slots in _by_expert(ids, first, len(w)):
        gate = _linear(x[tokens], w, bias, expert, weights)
        value = _linear(x[tokens], w_up, bias_up, expert, weights)
        y[tokens, slots] = glu.reference(gate, value, activation)
        untouched[tokens, slots] = False
    masked: Floats = np.ma.masked_array(y, untouched)
    return masked


def down(
    x: Floats,
    ids: Ids,
    scores: Floats,
    w: Array,
    bias: Floats | None,
    residual: Floats | None,
    weights: str,
    first: int,
) -> Floats:
    y = np.zeros((len(ids), w.shape[1])) if residual is None else residual.copy()
    for expert, tokens, slots in _by_expert(ids, first, len(w)):
        parts = _linear(x[tokens, slots], w, bias, expert, weights)
        np.add.at(y, tokens, scores[tokens, slots, None] * parts)
    return y
