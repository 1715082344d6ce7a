"""`sample` against the exact distribution."""

import numpy as np
import pytest

from support.sampling import exact_chances

# Temperature, top-k, top-p and min-p.
SETTINGS = [
    (1.3, 0, 1, 0),
    (0.8, 40, 0.95, 0.05),
    (2, 2, 1, 0),
    (1.5, 0, 0.7, 0),
    (3, 0, 1, 0.1),
    (4, 150, 0.9, 0),
]


def draw(gpu, logits, uniform, settings):
    rows = {"logits": logits, "settings": np.float32(settings)}
    tiled = {name: np.tile(row, (len(uniform), 1)) for name, row in rows.items()}
    return gpu.run("sample", draws=np.float32(uniform), **tiled)["ids"]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_frequencies_match_the_exact_distribution(gpu, random, settings):
    logits, count = random.normal(0, 2, 300).astype("f4"), 1000
    logits[::7] = -np.inf
    chances = exact_chances(logits, *settings)
    # One random number in each of `count` equal steps, so a token's count is within 2 of its share.
    uniform = (np.arange(count) + random.random(count)) / count
    counts = np.bincount(draw(gpu, logits, uniform, settings), minlength=len(logits))
    assert not counts[chances == 0].any()
    assert np.abs(counts - count * chances).max() < 2
    assert np.abs(np.cumsum(counts - count * chances)).max() < 1.01


@pytest.mark.parametrize("settings", [*SETTINGS, (1, 5000, 0.9, 0)], ids=str)
def test_a_whole_vocabulary_is_drawn_from_exactly(gpu, random, settings):
    logits = random.normal(0, 3, 128256).astype("f4")
    chances = exact_chances(logits, *settings)
    uniform = np.float32([0, *random.random(4), 1 - 2**-24])
    ids = draw(gpu, logits, uniform, settings)
    ends = np.cumsum(chances)[ids]
    assert (chances[ids] > 0).all()
    assert (ends - chances[ids] - 1e-6 <= uniform).all() and (uniform <= ends + 1e-6).all()
