"""The tensors that tell a recorded program whose tokens it is reading."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from shadergen.runtime import Runtime

from .cache import PAGE_SIZE, Sequence

ALIGNMENT = 64  # in integers. Every device can bind a slice that starts at a multiple of this.


class Batch:
    """Up to `tokens` ids, sorted by their sequences' slots, and where each belongs.

    `token_ends` and `lengths` have an entry for each slot, and `places` a position and a page for
    each token. `last_tokens` has the place in the batch of each sequence's last token. The four
    are slices of one buffer, so that a step costs one write.
    """

    def __init__(self, gpu: Runtime, tokens: int, slots: int) -> None:
        self.ids = gpu.empty(tokens, "i32")
        self._slots, self._pitch = slots, -(-slots // ALIGNMENT) * ALIGNMENT
        self._all = gpu.empty(3 * self._pitch + 2 * tokens, "i32")
        self.token_ends, self.lengths, self.last_tokens = (
            self._all[part * self._pitch :][:slots] for part in range(3)
        )
        self.places = self._all[3 * self._pitch :].reshape(tokens, 2)

    def advance(self, counts: Mapping[Sequence, int], padded: int) -> None:
        """Add so many tokens to each sequence, and describe them. Padding gets no page."""
        new, lengths, last_tokens = ([0] * self._pitch for _ in range(3))
        places: list[int] = []
        for row, (sequence, count) in enumerate(counts.items()):
            for position in range(sequence.length, sequence.length + count):
                places += position, sequence.pages[position // PAGE_SIZE]
            sequence.length += count
            new[sequence.slot], lengths[sequence.slot] = count, sequence.length
            last_tokens[row] = len(places) // 2 - 1
        places += [0, -1] * (padded - len(places) // 2)
        values = np.array([*itertools.accumulate(new), *lengths, *last_tokens, *places], np.int32)
        self._all[: len(values)].write(values)
