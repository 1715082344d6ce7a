"""A checkpoint's weights on the device."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shadergen.runtime import Runtime, Tensor

from .checkpoint import Checkpoint, Weight


@dataclass(frozen=True)
class Piece:
    """Some rows of a matrix, all in one format and few enough for one binding."""

    rows: slice
    format: str
    tensor: Tensor


Matrix = list[Piece]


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


@dataclass(frozen=True)
class Layer:
    """The weights of one transformer block."""

    attention_norm: Tensor
    qkv: Matrix
    output: Matrix
    feed_forward_norm: Tensor
    gate: Matrix
    up: Matrix
    down: Matrix


class Weights:
    """All of a checkpoint's weights, with no piece of a matrix larger than `binding_bytes`."""

    def __init__(self, gpu: Runtime, checkpoint: Checkpoint, binding_bytes: int) -> None:
        def matrix(*names: str) -> Matrix:
            return upload_matrix(gpu, [checkpoint.weights[name] for name in names], binding_bytes)

        def norm(name: str) -> Tensor:
            return gpu.upload(checkpoint.weights[name].as_f32())

        def layer(prefix: str) -> Layer:
            return Layer(
                attention_norm=norm(f"{prefix}.attn_norm"),
                qkv=matrix(f"{prefix}.attn_q", f"{prefix}.attn_k", f"{prefix}.attn_v"),
                output=matrix(f"{prefix}.attn_output"),
                feed_forward_norm=norm(f"{prefix}.ffn_norm"),
                gate=matrix(f"{prefix}.ffn_gate"),
                up=matrix(f"{prefix}.ffn_up"),
                down=matrix(f"{prefix}.ffn_down"),
            )

        self.embedding = matrix("token_embd")
        self.layers = [layer(f"blk.{index}") for index in range(checkpoint.layers)]
        self.output_norm = norm("output_norm")
        self.output = matrix("output") if "output" in checkpoint.weights else self.embedding
