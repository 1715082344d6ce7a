from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.signedinteger[Any]]


def reference(
    input_ids: Ids, multipliers: Ids, vocab_sizes: Ids, past_ids: Ids | None, pad_id: int
) -> dict[str, Ids]:
    batch, length = input_ids.shape
    lookback = len(multipliers) - 1
    past = np.full((batch, lookback), pad_id, input_ids.dtype) if past_ids is None else past_ids
    history = np.concatenate([past, input_ids], axis=1)
    divisors = np.maximum(vocab_sizes, 1).reshape(lookback, len(vocab_sizes) // lookback)
    mixed = input_ids * multipliers[0]
    hashes = []
    for back in range(1, lookback + 1):
        mixed = mixed ^ (history[:, lookback - back :][:, :length] * multipliers[back])
        hashes.append(mixed[..., None] % divisors[back - 1])
    return {"hash_ids": np.concatenate(hashes, axis=-1), "present_ids": history[:, length:]}
