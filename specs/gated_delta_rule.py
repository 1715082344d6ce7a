import numpy as np
from recurrence import Floats, Integers, spans


def sigmoid(x: Floats) -> Floats:
    y: Floats = np.exp(-np.logaddexp(0, -x))
    return y


def unit_heads(x: Floats, heads: int, epsilon: float) -> Floats:
    """Each value head's q or k, with a length of 1."""
    own = x[:, np.arange(heads) % max(1, x.shape[1])]
    y: Floats = own / np.maximum(np.linalg.norm(own, axis=-1, keepdims=True), epsilon)
    return y


def reference(
    q: Floats,
    k: Floats,
    v: Floats,
    alpha: Floats,
    beta: Floats,
    decay: Floats,
    alpha_bias: Floats,
    gate: Floats | None,
    gamma: Floats | None,
    state: Floats,
    token_ends: Integers,
    lengths: Integers,
    scale: float,
    epsilon: float,
) -> dict[str, Floats]:
    q, k = (unit_heads(x, len(decay), epsilon) for x in (q, k))
    with np.errstate(invalid="ignore"):
        retention, rate = np.exp(decay * np.logaddexp(0, alpha + alpha_bias)), sigmoid(beta)
    # What stays masked must be left alone.
    y, kept = np.zeros_like(v), np.ma.masked_array(state, True, copy=True)
    for slot, tokens, has_past in spans(token_ends, lengths, len(v)):
        memory = state[slot] if has_past else np.zeros_like(state[slot])
        for t in range(tokens.start, tokens.stop):
            memory = memory * retention[t, :, None, None]
            delta = rate[t, :, None] * (v[t] - np.einsum("hd,hdv->hv", k[t], memory))
            memory = memory + k[t, :, :, None] * delta[:, None]
            y[t] = scale * np.einsum("hd,hdv->hv", q[t], memory)
        kept[slot] = memory
        if gate is not None and gamma is not None:
            root = np.sqrt(np.mean(y[tokens] ** 2, axis=-1, keepdims=True) + epsilon)
            y[tokens] *= gamma * gate[tokens] * sigmoid(gate[tokens]) / root
    return {"y": y, "state": kept}
