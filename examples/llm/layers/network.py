"""A whole model: an embedding, a stack of blocks, and the product that gives the logits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from shadergen.runtime import Tensor

from ..file import ModelFile, Weight
from ..step import Step
from .linear import Linear, Norm, Output


class Layer(Protocol):
    def record(self, step: Step, x: Tensor) -> Tensor: ...


class Mixer(Layer, Protocol):
    """A layer that looks at earlier tokens. Its result has yet to go through `output`."""

    output: Output


class Network:
    """Each block is a mixer, and then a layer that takes each token alone.

    The logits are divided by `logit_scale`. With a `logit_cap`, they then become
    `cap * tanh(logits / cap)`.
    """

    def __init__(
        self,
        file: ModelFile,
        blocks: Sequence[tuple[Mixer, Layer]],
        *,
        epsilon: float | None = None,
        embedding_scale: float = 1,
        logit_scale: float = 1,
        logit_cap: float = 0,
    ) -> None:
        self.blocks, self.embedding_scale, self.logit_cap = blocks, embedding_scale, logit_cap
        table = file.tensors.get("token_embd.weight")
        shape = len(table.data) if table else 0, file.width
        self.embedding = file.weight("token_embd", *shape)
        is_tied = "output.weight" not in file.tensors
        output = self.embedding if is_tied else file.weight("output", *shape)
        # The last norm's gamma can divide the logits at no cost.
        norm = Norm.read(file, "output_norm", epsilon)
        gamma = Weight("f32", norm.gamma.as_f32() / np.float32(logit_scale * (logit_cap or 1)))
        self.output = Linear((output,), Norm(gamma, norm.epsilon))

    def record(self, step: Step, logits: Tensor) -> None:
        """Add the calls that turn the batch's ids into the logits after each sequence."""
        x = self._embed(step)
        for mixer, feed_forward in self.blocks:
            mixed = mixer.record(step, x)
            if mixer is self.blocks[-1][0]:  # from here on, only a sequence's last token matters
                x, mixed = step.last_rows(x), step.last_rows(mixed)
            x = feed_forward.record(step, mixer.output.record(step, mixed, x))
        if self.logit_cap:
            capped = step.add("unary", op="tanh", x=self.output.record(step, x))
            step.add("binary", op="mul", a=capped, b=np.array([self.logit_cap], "f4"), y=logits)
        else:
            self.output.record(step, x, logits)

    def _embed(self, step: Step) -> Tensor:
        ids, total = step.batch.ids[: step.tokens], len(self.embedding.data)
        x = None
        for piece in step.weights.matrix(self.embedding):
            place = {"first": piece.rows.start, "total": total}
            x = step.add("gather_rows", w=piece.tensor, weights=piece.format, ids=ids, y=x, **place)
        assert x is not None
        if self.embedding_scale == 1:
            return x
        return step.add("binary", op="mul", a=x, b=np.array([self.embedding_scale], "f4"))
