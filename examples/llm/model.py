"""A model on the device: its cache, and the programs that run tokens through it."""

from __future__ import annotations

import functools
from collections import abc
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shadergen.runtime import Program, Runtime

from .batch import Batch
from .cache import Cache, Sequence, pages_for
from .checkpoint import Checkpoint
from .file import ModelError
from .rotary import head_size
from .sampling import Sampler, Sampling
from .scheduler import Scheduler
from .step import Step
from .weights import Weights

SPECS = Path(__file__).parents[2] / "specs"  # from which a runtime builds what its pack lacks
# Attention chooses its kernel by the size of the cache that it is given, and needs one dispatch
# less for up to this many keys, or half as many in heads above 128. So early tokens get a program
# that sees only that much of the cache.
SHORT_CONTEXT = 512


class Model:
    """A checkpoint on a device, for up to `sequences` at once, each of up to `context` tokens.

    They share `pages` of the cache, by default enough for all. The model reads up to `batch`
    tokens of prompts at once. `binding_bytes` lowers the size of a matrix's pieces. Models of
    one checkpoint may share their `weights`.
    """

    def __init__(
        self,
        gpu: Runtime,
        checkpoint: Checkpoint,
        context: int,
        batch: int = 512,
        binding_bytes: int | None = None,
        *,
        sequences: int = 1,
        pages: int | None = None,
        sampling: Sampling | None = None,
        weights: Weights | None = None,
    ) -> None:
        self.gpu, self.checkpoint, self.context, self.batch = gpu, checkpoint, context, batch
        self.cache = Cache(gpu, context, sequences, pages or sequences * pages_for(context))
        self.program = functools.lru_cache(maxsize=16)(self._record)
        self.rows: list[
            Sequence
        ] = []  # the sequences of the last step, in the order of its results
        self.last_program: Program | None = None
        self.weights = weights or Weights(gpu, binding_bytes or gpu.binding_bytes)
        self._sampler = Sampler(gpu, sampling or Sampling(), sequences)
        self._batch = Batch(gpu, max(min(batch, context * sequences), sequences), sequences)
        self._logits = gpu.empty((sequences, checkpoint.vocabulary))
        self._short = min(context, SHORT_CONTEXT // (2 if head_size(checkpoint) > 128 else 1))

    def generate(self, prompt: abc.Sequence[int]) -> abc.Iterator[int]:
        """The tokens after one prompt, until the context is full."""
        answers = Scheduler(self, [prompt], self.context).run()
        return (token for _, token in answers if token is not None)

    def read(self, tokens: abc.Mapping[Sequence, abc.Sequence[int]]) -> None:
        """Queue a step that reads some tokens of each sequence, and picks one to follow them."""
        rows = sorted(tokens, key=lambda each: each.slot)
        ids = np.array([token for each in rows for token in tokens[each]], np.int32)
        self._batch.ids[: len(ids)].write(ids)
        self._run({each: len(tokens[each]) for each in rows})

    def decode(self) -> None:
        """Queue a step that reads the tokens that the last one picked, which are on the device."""
        self._run(dict.fromkeys(self.rows, 1))

    def start_read(self) -> abc.Callable[[], NDArray[np.int32]]:
        """A function that waits for the last step so far, and gives the tokens that it picked."""
        return self._batch.ids[: len(self.rows)].start_read()

    def logits(self) -> NDArray[np.float32]:
        """Wait for the last step, and return the logits from which it picked."""
        logits = self._logits[: len(self.rows)].read()
        if not np.isfinite(logits).all():
            path = self.checkpoint.path
            raise ModelError(f"{path} gives logits that are not finite, so a weight is damaged")
        return logits

    def _run(self, counts: dict[Sequence, int]) -> None:
        if any(each.length + count > each.room for each, count in counts.items()):
            raise ModelError("the context is full")
        tokens, sequences = sum(counts.values()), len(counts)
        if tokens == sequences:  # with padding, a few programs serve any number of sequences
            tokens = sequences = min(1 << (tokens - 1).bit_length(), self.cache.slots)
        self.rows = list(counts)
        self._batch.advance(counts, tokens)
        self._sampler.draw((each.number, each.length) for each in counts)
        is_short = all(each.length <= self._short for each in counts)
        self.last_program = self.program(
            tokens, sequences, self._short if is_short else self.context
        )
        self.last_program.run()

    def _record(self, tokens: int, sequences: int, reach: int) -> Program:
        """The program that reads the batch, and leaves each sequence's next token in its ids."""
        program, logits = self.gpu.program(reuse=True), self._logits[:sequences]
        step = Step(program, self.weights, self.cache, self._batch, tokens, sequences, reach)
        self.checkpoint.network.record(step, logits)
        self._sampler.record(program, logits, self._batch.ids[:sequences])
        return program
