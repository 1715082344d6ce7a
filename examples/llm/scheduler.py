"""Answering several prompts together: which tokens each step reads."""

from __future__ import annotations

from collections import abc, deque
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .cache import Sequence
from .file import ModelError

if TYPE_CHECKING:
    from .model import Model


def check_prompt(tokens: abc.Sequence[int], room: int, vocabulary: int) -> None:
    """Refuse a prompt that is empty, has more than `room` tokens, or has an unknown one."""
    if not tokens:
        raise ModelError("the prompt is empty")
    if len(tokens) > room:
        raise ModelError(
            f"the prompt has {len(tokens)} tokens, and the context has room for {room}"
        )
    for token in tokens:
        if not 0 <= token < vocabulary:
            raise ModelError(f"the prompt has the id {token}, of {vocabulary} tokens")


class Scheduler:
    """Answers each prompt with up to `most` tokens, or until the model picks one of `ends`.

    A prompt starts once the cache has room for it, and frees that room when its answer ends.
    """

    def __init__(
        self,
        model: Model,
        prompts: abc.Sequence[abc.Sequence[int]],
        most: int,
        ends: abc.Container[int] = (),
    ) -> None:
        for prompt in prompts:
            check_prompt(prompt, model.context, model.checkpoint.vocabulary)
        self._model, self._prompts, self._most, self._ends = model, prompts, most, ends
        self._waiting = deque(enumerate(prompts))
        # The tokens that each running sequence has yet to read, other than those on the device.
        self._unread: dict[Sequence, list[int]] = {}

    def run(self) -> abc.Iterator[tuple[int, int | None]]:
        """Each token after its prompt's number, and then None for the end of that answer."""
        model, ahead = self._model, False
        try:
            while self._waiting or self._unread:
                if not ahead:
                    self._read_batch()
                    if any(each.length == len(self._prompts[each.number]) for each in model.rows):
                        model.logits()  # which checks them, once for each prompt
                rows, picked = model.rows, model.start_read()
                full = [each for each in rows if each.length == each.room]
                # A step finds its tokens on the device, so it can run while the host waits.
                ahead = not full and self._unread == {each: [] for each in rows}
                if ahead:
                    model.decode()
                for sequence, token in zip(rows, picked().tolist(), strict=True):
                    if self._unread.get(sequence) == []:  # it neither ended, nor is in its prompt
                        yield from self._take(sequence, token, ahead, sequence in full)
        finally:
            for sequence in list(self._unread):
                self._close(sequence)

    def logits(self) -> NDArray[np.float32]:
        """The logits after each prompt, in place of any answer."""
        found = {}
        while self._waiting or self._unread:
            self._read_batch()
            for sequence, logits in zip(self._model.rows, self._model.logits(), strict=True):
                if not self._unread[sequence]:
                    found[sequence.number] = logits
                    self._close(sequence)
        return np.stack([found[number] for number in sorted(found)])

    def _take(
        self, sequence: Sequence, token: int, is_read: bool, is_last: bool
    ) -> abc.Iterator[tuple[int, int | None]]:
        if token <= 0:  # which NaNs pick. They stay in the cache, so later logits tell.
            self._model.logits()
        if token not in self._ends:
            yield sequence.number, token
        if is_last or token in self._ends:
            self._close(sequence)
            yield sequence.number, None
        elif not is_read:
            self._unread[sequence] = [token]

    def _read_batch(self) -> None:
        """Start the prompts that fit, and queue a step. Those with least to read go first."""
        model = self._model
        while self._waiting:
            number, prompt = self._waiting[0]
            room = min(model.context, len(prompt) + self._most - 1)  # the last token is never read
            if self._unread and not model.cache.fits(room):
                break
            self._unread[model.cache.open(room, number)] = list(prompt)
            self._waiting.popleft()
        batch, left = {}, max(model.batch, len(self._unread))
        for sequence, unread in sorted(self._unread.items(), key=lambda each: len(each[1])):
            if count := min(len(unread), left, model.batch):
                batch[sequence], self._unread[sequence] = unread[:count], unread[count:]
                left -= count
        model.read(batch)

    def _close(self, sequence: Sequence) -> None:
        del self._unread[sequence]
        self._model.cache.close(sequence)
