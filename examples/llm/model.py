"""A Llama on the device: its caches, and the program that runs tokens through it."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from shadergen.runtime import Program, Runtime, Tensor

from .checkpoint import Checkpoint, ModelError
from .weights import Layer, Matrix, Weights

# `attention` chooses its kernel by the size of the cache that it is given, and needs one dispatch
# less for up to this many keys. So early tokens get a program that sees only that much of it.
SHORT_CONTEXT = 512


class Model:
    """A checkpoint on a device, with room for `context` tokens, of which it has read `position`.

    It reads up to `batch` tokens at once. `binding_bytes` lowers the size of a matrix's pieces.
    """

    def __init__(
        self,
        gpu: Runtime,
        checkpoint: Checkpoint,
        context: int,
        batch: int = 512,
        binding_bytes: int | None = None,
    ) -> None:
        self.gpu, self.checkpoint, self.context, self.batch = gpu, checkpoint, context, batch
        self.position = 0
        self.program = functools.lru_cache(maxsize=8)(self._record)
        self._weights = Weights(gpu, checkpoint, binding_bytes or gpu.binding_bytes)
        size = checkpoint.head_size
        cache = (context, checkpoint.kv_heads, size)
        self._caches = [
            {"k_cache": gpu.empty(cache, "f16"), "v_cache": gpu.empty(cache, "f16")}
            for _ in self._weights.layers
        ]
        angles = np.outer(np.arange(context), checkpoint.frequencies)
        self._cos_sin = gpu.upload(np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float32))

        # All that changes between two runs of a program is in these tensors.
        self._ids, self._start = gpu.empty(batch, "i32"), gpu.empty(1, "i32")
        self.logits = gpu.empty((1, checkpoint.vocabulary))
        # Every layer of every program works in the same activations.
        self._x, self._residual = (gpu.empty((batch, checkpoint.width)) for _ in range(2))
        self._qkv = gpu.empty((batch, checkpoint.heads + 2 * checkpoint.kv_heads, size))
        self._q, self._attended = (gpu.empty((batch, checkpoint.heads, size)) for _ in range(2))
        self._hidden = gpu.empty((batch, checkpoint.hidden))
        self._gate, self._up = (gpu.empty((batch, checkpoint.hidden)) for _ in range(2))

    def generate(self, prompt: Sequence[int]) -> Iterator[int]:
        """The likeliest tokens after a prompt, one by one, until the context is full."""
        self.position = 0
        self.prefill(prompt)
        return self.stream()

    def stream(self) -> Iterator[int]:
        """The token that was picked last, and then those that follow it."""
        self._check_logits()
        while self.position < self.context:
            # A step finds its token on the device, so it can run while the host waits for that.
            token = self._ids[:1].start_read()
            self.decode()
            # A row of NaNs picks token 0, and stays in the caches, so the next logits have it too.
            if not (picked := int(token()[0])):
                self._check_logits()
            yield picked
        self._check_logits()
        yield self.picked()

    def _check_logits(self) -> None:
        if not np.isfinite(self.logits.read()).all():
            path = self.checkpoint.path
            raise ModelError(f"{path} gives logits that are not finite, so a weight is damaged")

    def prefill(self, tokens: Sequence[int]) -> None:
        """Queue programs that read tokens in batches, and pick the likeliest one to follow them."""
        check_prompt(tokens, self.context - self.position)
        for first in range(0, len(tokens), self.batch):
            ids = np.array(tokens[first : first + self.batch], np.int32)
            self._ids[: len(ids)].write(ids)
            self._run(len(ids))

    def decode(self) -> None:
        """Queue a step that reads the token that was picked last, and picks the next."""
        if self.position == self.context:
            raise ModelError("the context is full")
        self._run(1)

    def picked(self) -> int:
        """Wait for the device, and return the token that it picked last."""
        return int(self._ids[:1].read()[0])

    def reach(self, end: int) -> int:
        """How much of the caches a program sees, if its last token comes just before `end`."""
        return min(self.context, SHORT_CONTEXT) if end <= SHORT_CONTEXT else self.context

    def _run(self, count: int) -> None:
        self._start.write(np.array([self.position], np.int32))
        self.position += count
        self.program(count, self.reach(self.position)).run()

    def _record(self, count: int, reach: int) -> Program:
        """The program that reads `count` ids, and replaces the first by the likeliest next one."""
        program, weights, x = self.gpu.program(), self._weights, self._x[:count]
        for piece in weights.embedding:
            place = {"first": piece.rows.start, "total": self.checkpoint.vocabulary}
            ids = self._ids[:count]
            program.add("gather_rows", w=piece.tensor, weights=piece.format, ids=ids, y=x, **place)
        for layer, whole in zip(weights.layers, self._caches, strict=True):
            caches = {name: cache[:reach] for name, cache in whole.items()}
            attended = self._attend(program, layer, x, caches)
            if layer is weights.layers[-1]:  # from here on, only the last token matters
                x, attended = x[-1:], attended[-1:]
            residual = self._residual[: len(x)]
            self._multiply(program, attended, layer.output, residual, residual=x)
            hidden = self._gated(program, layer, residual)
            self._multiply(program, hidden, layer.down, x, residual=residual)
        self._multiply(program, x, weights.output, self.logits, gamma=weights.output_norm)
        program.add("top_k", x=self.logits, k=1, indices=self._ids[:1].reshape(1, 1))
        return program

    def _attend(
        self, program: Program, layer: Layer, x: Tensor, caches: dict[str, Tensor]
    ) -> Tensor:
        """Project x to q, k and v, add k and v to the caches, and attend to all that they hold."""
        count, heads, kv_heads = len(x), self.checkpoint.heads, self.checkpoint.kv_heads
        qkv, rotated, y = self._qkv[:count], self._q[:count], self._attended[:count]
        self._multiply(program, x, layer.qkv, qkv.reshape(count, -1), gamma=layer.attention_norm)
        q, k, v = qkv[:, :heads], qkv[:, heads:-kv_heads], qkv[:, -kv_heads:]
        rotary = {"cos_sin": self._cos_sin, "interleaved": True}
        program.add("kv_append", q=q, k=k, v=v, start=self._start, y=rotated, **caches, **rotary)
        how = {"scale": self.checkpoint.head_size**-0.5, "halfPrecision": True}
        program.add("attention", q=rotated, start=self._start, y=y, **caches, **how)
        return y.reshape(count, -1)

    def _gated(self, program: Program, layer: Layer, x: Tensor) -> Tensor:
        """`silu(gate) * up`, which is one call if the two matrices have one format."""
        y, gamma = self._hidden[: len(x)], layer.feed_forward_norm
        if layer.gate[0].format == layer.up[0].format:
            self._multiply(program, x, layer.gate, y, gamma=gamma, up=layer.up)
        else:
            gate, up = self._gate[: len(x)], self._up[: len(x)]
            self._multiply(program, x, layer.gate, gate, gamma=gamma)
            self._multiply(program, x, layer.up, up, gamma=gamma)
            program.add("glu", gate=gate.reshape(-1), up=up.reshape(-1), y=y.reshape(-1))
        return y

    def _multiply(
        self,
        program: Program,
        x: Tensor,
        w: Matrix,
        y: Tensor,
        *,
        gamma: Tensor | None = None,
        up: Matrix | None = None,
        residual: Tensor | None = None,
    ) -> None:
        """One `matmul` for each piece of w, which fills its own columns of y."""
        for index, piece in enumerate(w):
            program.add(
                "matmul",
                x=x,
                gamma=gamma,
                epsilon=self.checkpoint.epsilon,
                halfPrecision=True,
                w=piece.tensor,
                weights=piece.format,
                w_up=None if up is None else up[index].tensor,
                residual=None if residual is None else residual[:, piece.rows],
                y=y[:, piece.rows],
            )


def check_prompt(tokens: Sequence[int], room: int) -> None:
    """Refuse a prompt that is empty, or has more than `room` tokens."""
    if not tokens:
        raise ModelError("the prompt is empty")
    if len(tokens) > room:
        raise ModelError(
            f"the prompt has {len(tokens)} tokens, and the context has room for {room}"
        )
