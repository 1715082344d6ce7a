from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]


def reference(
    q: Floats,
    k_cache: Floats,
    v_cache: Floats,
    page_table: Integers,
    token_ends: Integers,
    lengths: Integers,
    sinks: Floats | None,
    scale: float,
    softCap: float,
    window: int,
) -> Floats:
    pages, page_size, kv_heads, _ = k_cache.shape
    y = np.zeros_like(q)
    ends = np.minimum(token_ends.astype(np.uint32), len(q)).astype(int)
    for first, end, length, table in zip([0, *ends], ends, lengths, page_table, strict=False):
        if not (y.size and pages and 0 < end - first <= length <= len(table) * page_size):
            continue
        positions = np.arange(length - (end - first), length)[:, None]
        keys = np.arange(max(0, positions[0, 0] + 1 - window) if window else 0, length)
        hidden = (keys > positions) | ((window > 0) & (keys <= positions - window))
        slots = np.minimum(table[keys // page_size].astype(np.uint32), pages - 1), keys % page_size
        k, v = k_cache[slots], v_cache[slots]
        for kv_head, group in enumerate(np.split(np.arange(q.shape[1]), kv_heads)):
            scores = scale * q[first:end, group].swapaxes(0, 1) @ k[:, kv_head].T
            if softCap > 0:
                scores = softCap * np.tanh(scores / softCap)
            scores[:, hidden] = -np.inf
            sink = -np.inf if sinks is None else sinks[group, None, None]
            peaks = np.maximum(scores.max(axis=-1, keepdims=True), sink)
            weights = np.exp(scores - peaks)
            totals = weights.sum(axis=-1, keepdims=True) + np.exp(sink - peaks)
            y[first:end, group] = (weights @ v[:, kv_head] / totals).swapaxes(0, 1)
    return y


def inputs(
    rng: np.random.Generator,
    T: int,
    sequences: int,
    tablePages: int,
    pages: int,
    pageSize: int,
    kvHeads: int,
    D: int,
    page_table: Integers | None,
    token_ends: Integers | None,
    lengths: Integers | None,
) -> dict[str, NDArray[Any]]:
    """Sequences of any lengths, on shuffled pages, and NaN wherever none of them has a key.

    With as many tokens as sequences, each has one.
    """
    capacity = tablePages * pageSize
    if token_ends is None:
        cuts = np.sort(rng.integers(T + 1, size=sequences))
        cuts[-1:] = T
        token_ends = (np.arange(1, T + 1) if sequences == T else cuts).astype(np.int32)
    if lengths is None:
        fewest = np.minimum(np.diff(token_ends, prepend=0), capacity)
        lengths = rng.integers(fewest, capacity + 1).astype(np.int32)
    if page_table is None:
        order = np.resize(rng.permutation(max(1, pages)), (sequences, tablePages))
        page_table = order.astype(np.int32)
    used = np.zeros((max(1, pages), pageSize), bool)
    for table, length in zip(page_table.astype(np.uint32), lengths, strict=True):
        keys = np.arange(min(length, capacity))
        used[np.minimum(table[keys // pageSize], len(used) - 1), keys % pageSize] = True
    caches = 2 * rng.random((2, pages, pageSize, kvHeads, D), np.float32) - 1
    caches[:, ~used[:pages]] = np.nan
    steps = {"page_table": page_table, "token_ends": token_ends, "lengths": lengths}
    return steps | {"k_cache": caches[0], "v_cache": caches[1]}
