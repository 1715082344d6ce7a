"""A Llama on the device: its weights, its caches, and the program that runs tokens through it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shadergen.runtime import Program, Runtime, Tensor

from .checkpoint import Checkpoint, ModelError, Weight

# `attention` chooses its kernel by the size of the cache that it is given, and needs one dispatch
# less for up to this many keys. So early tokens get a program that sees only that much of it.
SHORT_CONTEXT = 512


@dataclass(frozen=True)
class Piece:
    """Some rows of a matrix, all in one format and few enough for one binding."""

    rows: slice
    format: str
    tensor: Tensor


Matrix = list[Piece]


@dataclass(frozen=True)
class Layer:
    attention_norm: Tensor
    qkv: Matrix
    output: Matrix
    feed_forward_norm: Tensor
    gate: Matrix
    up: Matrix
    down: Matrix
    k_cache: Tensor
    v_cache: Tensor


def upload_matrix(gpu: Runtime, weights: Sequence[Weight], binding_bytes: int) -> Matrix:
    """Stack weights into one matrix, cut only where the format changes or a binding is full."""
    pieces, first = [], 0
    for format, group in itertools.groupby(weights, lambda each: each.format):
        parts = [each.data for each in group]
        data = np.concatenate(parts) if len(parts) > 1 else parts[0]
        most = binding_bytes // data[0].nbytes
        for rows in np.split(data, range(most, len(data), most)):
            pieces.append(Piece(slice(first, first + len(rows)), format, gpu.upload(rows)))
            first += len(rows)
    return pieces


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
        weights, size = checkpoint.weights, checkpoint.head_size

        def matrix(*names: str) -> Matrix:
            limit = binding_bytes or gpu.binding_bytes
            return upload_matrix(gpu, [weights[name] for name in names], limit)

        def layer(prefix: str) -> Layer:
            return Layer(
                attention_norm=gpu.upload(weights[f"{prefix}.attn_norm"].as_f32()),
                qkv=matrix(f"{prefix}.attn_q", f"{prefix}.attn_k", f"{prefix}.attn_v"),
                output=matrix(f"{prefix}.attn_output"),
                feed_forward_norm=gpu.upload(weights[f"{prefix}.ffn_norm"].as_f32()),
                gate=matrix(f"{prefix}.ffn_gate"),
                up=matrix(f"{prefix}.ffn_up"),
                down=matrix(f"{prefix}.ffn_down"),
                k_cache=gpu.empty((context, checkpoint.kv_heads, size), "f16"),
                v_cache=gpu.empty((context, checkpoint.kv_heads, size), "f16"),
            )

        self._embedding = matrix("token_embd")
        self._layers = [layer(f"blk.{index}") for index in range(checkpoint.layers)]
        self._output_norm = gpu.upload(weights["output_norm"].as_f32())
        self._output = matrix("output") if "output" in weights else self._embedding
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
        yield self.prefill(prompt)
        while self.position < self.context:
            yield self.decode()

    def prefill(self, tokens: Sequence[int]) -> int:
        """Read tokens in batches, and return the likeliest one to follow them."""
        check_prompt(tokens, self.context - self.position)
        for first in range(0, len(tokens), self.batch):
            ids = np.array(tokens[first : first + self.batch], np.int32)
            self._ids[: len(ids)].write(ids)
            self._run(len(ids))
        return self._picked()

    def decode(self) -> int:
        """Read the token that was picked last, which is still on the device, and pick the next."""
        self._run(1)
        return self._picked()

    def reach(self, end: int) -> int:
        """How much of the caches a program sees, if its last token comes just before `end`."""
        return min(self.context, SHORT_CONTEXT) if end <= SHORT_CONTEXT else self.context

    def _run(self, count: int) -> None:
        self._start.write(np.array([self.position], np.int32))
        self.position += count
        self.program(count, self.reach(self.position)).run()

    def _picked(self) -> int:
        return int(self._ids[:1].read()[0])

    def _record(self, count: int, reach: int) -> Program:
        """The program that reads `count` ids, and replaces the first by the likeliest next one."""
        program, x = self.gpu.program(), self._x[:count]
        for piece in self._embedding:
            place = {"first": piece.rows.start, "total": self.checkpoint.vocabulary}
            ids = self._ids[:count]
            program.add("gather_rows", w=piece.tensor, weights=piece.format, ids=ids, y=x, **place)
        for layer in self._layers:
            attended = self._attend(program, layer, x, reach)
            if layer is self._layers[-1]:  # from here on, only the last token matters
                x, attended = x[-1:], attended[-1:]
            residual = self._residual[: len(x)]
            self._multiply(program, attended, layer.output, residual, residual=x)
            hidden = self._gated(program, layer, residual)
            self._multiply(program, hidden, layer.down, x, residual=residual)
        self._multiply(program, x, self._output, self.logits, gamma=self._output_norm)
        program.add("top_k", x=self.logits, k=1, indices=self._ids[:1].reshape(1, 1))
        return program

    def _attend(self, program: Program, layer: Layer, x: Tensor, reach: int) -> Tensor:
        count, heads, kv_heads = len(x), self.checkpoint.heads, self.checkpoint.kv_heads
        qkv, rotated, y = self._qkv[:count], self._q[:count], self._attended[:count]
        self._multiply(program, x, layer.qkv, qkv.reshape(count, -1), gamma=layer.attention_norm)
        q, k, v = qkv[:, :heads], qkv[:, heads:-kv_heads], qkv[:, -kv_heads:]
        caches = {"k_cache": layer.k_cache[:reach], "v_cache": layer.v_cache[:reach]}
        rotary = {"cos_sin": self._cos_sin, "interleaved": True}
        program.add("kv_append", q=q, k=k, v=v, start=self._start, y=rotated, **caches, **rotary)
        scale = self.checkpoint.head_size**-0.5
        program.add("attention", q=rotated, start=self._start, scale=scale, y=y, **caches)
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
                w=piece.tensor,
                weights=piece.format,
                w_up=None if up is None else up[index].tensor,
                residual=None if residual is None else residual[:, piece.rows],
                y=y[:, piece.rows],
            )


def check_prompt(tokens: Sequence[int], room: int) -> None:
    if not tokens:
        raise ModelError("the prompt is empty")
    if len(tokens) > room:
        raise ModelError(
            f"the prompt has {len(tokens)} tokens, and the context has room for {room}"
        )
