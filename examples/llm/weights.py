"""A checkpoint's weights on the device."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shadergen.runtime import Runtime, Tensor

from .file import ModelError, Weight


@dataclass(frozen=True)
class Piece:
    """Some rows of a matrix, or some experts, all in one format and few enough for one binding."""

    rows: range
    format: str
    tensor: Tensor


def upload_matrix(gpu: Runtime, weights: Sequence[Weight], binding_bytes: int) -> list[Piece]:
    """Stack weights on their first axis, cut only where the format changes or a binding is full."""
    pieces, first = [], 0
    for format, group in itertools.groupby(weights, lambda each: each.format):
        parts = [each.data for each in group]
        data = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if not (most := binding_bytes // data[0].nbytes):
            raise ModelError(f"an expert or a row is larger than a binding, of {binding_bytes} B")
        for rows in np.split(data, range(most, len(data), most)):
            pieces.append(Piece(range(first, first + len(rows)), format, gpu.upload(rows)))
            first += len(rows)
    return pieces


class Weights:
    """Uploads each weight when it is first asked for, in pieces of at most `binding_bytes`."""

    def __init__(self, gpu: Runtime, binding_bytes: int) -> None:
        @functools.cache
        def matrix(*weights: Weight) -> list[Piece]:
            return upload_matrix(gpu, weights, binding_bytes)

        @functools.cache
        def floats(weight: Weight, rows: range | None = None) -> Tensor:
            values = weight.as_f32()
            return gpu.upload(values if rows is None else values[rows.start : rows.stop])

        self.matrix, self.floats = matrix, floats
