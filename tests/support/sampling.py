"""The exact distribution of a sampler, which shares no code with the reference of `sample`."""

import math

import numpy as np


def exact_chances(logits, temperature, top_k, top_p, min_p):
    """llama.cpp's chain of samplers, one token at a time."""
    logits = logits.tolist()
    tokens = sorted(range(len(logits)), key=lambda token: -logits[token])[: top_k or None]
    odds = {token: math.exp(logits[token] - logits[tokens[0]]) for token in tokens}
    total, reached, chances = math.fsum(odds.values()), 0, np.zeros(len(logits))
    for token in tokens:
        if odds[token] < min_p or (top_p < 1 and reached >= top_p * total):
            break
        reached += odds[token]
        chances[token] = odds[token] ** (1 / temperature)
    return chances / chances.sum()
