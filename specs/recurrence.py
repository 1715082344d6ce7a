"""What the ops that carry a state for each sequence share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]


def spans(token_ends: Integers, lengths: Integers, T: int) -> Iterator[tuple[int, slice, bool]]:
    """Each sequence that has new tokens: its slot, those tokens, and whether it had any before."""
    first = 0
    for slot, end in enumerate(np.minimum(token_ends.astype(np.uint32), T).tolist()):
        if end > first:
            yield slot, slice(first, end), bool(lengths[slot] > end - first)
        first = end


def inputs(rng: np.random.Generator, T: int, sequences: int) -> dict[str, Integers]:
    """Sequences of uneven sizes, of which every third is new. One token in eight is padding."""
    ends = np.sort(rng.integers(0, T - T // 8 + 1, sequences))
    ends[-1:] = T - T // 8
    if sequences == T:
        ends = np.arange(1, T + 1)
    lengths = np.diff(ends, prepend=0) + np.resize([5, 0, 1], sequences)
    return {"token_ends": ends.astype(np.int32), "lengths": lengths.astype(np.int32)}
