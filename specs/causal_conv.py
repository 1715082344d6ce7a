import numpy as np
from recurrence import Floats, Integers, spans


def reference(
    x: Floats, w: Floats, state: Floats, token_ends: Integers, lengths: Integers, activation: str
) -> dict[str, Floats]:
    # What stays masked must be left alone.
    y, kept = np.zeros_like(x), np.ma.masked_array(state, True, copy=True)
    for slot, tokens, has_past in spans(token_ends, lengths, len(x)):
        count = len(x[tokens])
        seen = np.concatenate([state[slot] if has_past else np.zeros_like(state[slot]), x[tokens]])
        for tap, weights in enumerate(w.T):
            y[tokens] += weights * seen[tap : tap + count]
        kept[slot] = seen[count:]
    if activation == "silu":
        y = y * np.exp(-np.logaddexp(0, -y))
    return {"y": y, "state": kept}
