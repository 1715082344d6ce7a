import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Temperature, top-k, top-p and min-p: every combination of filters, and k of every size.
SETTINGS = [
    (0.8, 40, 0.95, 0.05),
    (0, 40, 0.5, 0),
    (1.5, 0, 1, 0),
    (1, 2, 1, 0),
    (0.7, 0, 0.9, 0),
    (2, 0, 1, 0.02),
    (3, 200, 0.99, 0),
    (5, 7, 1, 0.01),
    (1.2, 0, 0.8, 0.1),
    (0.05, 0, 1, 0),
    (1, 1, 0.5, 0),
    (4, 10**6, 0.6, 0),
]


def probabilities(logits: Floats, settings: Floats) -> Floats:
    """The chance of each token of a row whose largest logit is a number or +infinity."""
    temperature, top_k, top_p, min_p = settings
    peak = logits.max()
    gaps = np.subtract(logits, peak, out=np.zeros_like(logits), where=logits != peak)
    kept = np.argsort(-logits, kind="stable")[: np.count_nonzero(logits > -np.inf)]
    if temperature <= 0:
        kept, temperature = kept[:1], 1
    if top_k >= 1:
        kept = kept[: int(min(top_k, len(kept)))]
    if top_p < 1:
        sums = np.cumsum(np.exp(gaps[kept]))
        kept = kept[: 1 + np.searchsorted(sums, top_p * sums[-1])]
    if min_p > 0:
        kept = kept[gaps[kept] >= np.log(min(min_p, 1))]
    weights = np.zeros_like(logits)
    weights[kept] = np.exp(gaps[kept] / temperature)
    chances: Floats = weights / weights.sum()
    return chances


def can_be_drawn(logits: Floats) -> bool:
    return bool(logits.max(initial=-np.inf) > -np.inf)


def reference(logits: Floats, draws: Floats, settings: Floats) -> NDArray[np.int32]:
    ids = np.full(len(logits), -1, np.int32)
    for index, row in enumerate(logits):
        if can_be_drawn(row):
            chances = probabilities(row, settings[index])
            possible = np.flatnonzero(chances)
            ends = np.cumsum(chances[possible])
            ids[index] = possible[np.searchsorted(ends[:-1], draws[index], side="right")]
    return ids


def inputs(
    rng: np.random.Generator, rows: int, width: int, settings: Floats | None
) -> dict[str, Floats]:
    """Logits with ties, and for each row a number in the middle of some token's share.

    Ids are compared exactly, and at the edge of a share f32 may rightly pick the neighbour.
    """
    logits = np.round(rng.normal(0, 3, (rows, width)) * 64) / 64
    settings = np.resize(np.array(SETTINGS if settings is None else settings, "f4"), (rows, 4))
    uniform = rng.random(rows)
    for index in range(rows if width else 0):
        chances = probabilities(logits[index], settings[index].astype(np.float64))
        likely = chances * (chances >= min(1e-4, chances.max()))
        token = rng.choice(width, p=likely / likely.sum())
        uniform[index] = chances[:token].sum() + chances[token] / 2
    return {"logits": logits, "draws": uniform, "settings": settings}
