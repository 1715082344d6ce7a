"""Picking the next token from the logits, on the device."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shadergen.runtime import Program, Runtime, Tensor


@dataclass(frozen=True)
class Sampling:
    """A temperature of 0 picks the likeliest token. The other defaults rule nothing out."""

    temperature: float = 0
    top_k: int = 0
    top_p: float = 1
    min_p: float = 0
    seed: int | None = None


class Sampler:
    """Picks a token for each of up to `rows` sequences."""

    def __init__(self, gpu: Runtime, sampling: Sampling, rows: int) -> None:
        self._greedy = not sampling.temperature
        self._seed = np.random.SeedSequence(sampling.seed).entropy
        settings = sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p
        self._settings = gpu.upload(np.array([settings] * rows, np.float32))
        self._uniform = gpu.empty(rows)

    def record(self, program: Program, logits: Tensor, ids: Tensor) -> None:
        if self._greedy:
            program.add("top_k", x=logits, k=1, indices=ids.reshape(-1, 1))
        else:
            uniform, settings = self._uniform[: len(ids)], self._settings[: len(ids)]
            program.add("sample", logits=logits, draws=uniform, settings=settings, ids=ids)

    def draw(self, places: Iterable[tuple[int, int]]) -> None:
        """Give each row of the next step a random number, by its prompt's number and its position.

        So an answer depends neither on the size of a batch, nor on when the other answers end.
        """
        if not self._greedy:
            seeds = [np.random.SeedSequence(self._seed, spawn_key=place) for place in places]
            bits = np.array([seed.generate_state(1)[0] >> 8 for seed in seeds], np.float32)
            self._uniform[: len(bits)].write(bits / np.float32(2**24))
