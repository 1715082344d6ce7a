import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.int32]


def _rows(table: Floats, ids: Ids) -> Floats:
    """The table's rows, with a row of NaN for an id out of range."""
    padded = np.concatenate([table, np.full((1, table.shape[1]), np.nan)])
    return padded[np.where((ids >= 0) & (ids < len(table)), ids, len(table))]


def reference(
    input_ids: Ids,
    word_embedding: Floats,
    position_embedding: Floats,
    gamma: Floats,
    beta: Floats,
    segment_ids: Ids | None,
    segment_embedding: Floats | None,
    mask: Ids | None,
    position_ids: Ids | None,
    epsilon: float,
) -> dict[str, Floats | Ids]:
    batch, length = input_ids.shape
    positions = np.arange(length, dtype=np.int32) if position_ids is None else position_ids
    total = _rows(word_embedding, input_ids) + _rows(position_embedding, positions)
    if segment_ids is not None and segment_embedding is not None:
        total += _rows(segment_embedding, segment_ids)
    centred = total - total.mean(axis=-1, keepdims=True)
    y = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + epsilon) * gamma + beta
    outputs: dict[str, Floats | Ids] = {"y": y, "embedding_sum": total}
    if mask is not None:
        zeros = np.concatenate([mask == 0, np.ones((batch, 1), bool)], axis=1)
        outputs["mask_index"] = zeros.argmax(axis=1).astype(np.int32)
    return outputs
