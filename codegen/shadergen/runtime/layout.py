"""Where a tensor's elements lie in its buffer, and what slicing and reshaping do to that."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shadergen.diagnostics import ShadergenError


@dataclass(frozen=True)
class Layout:
    """A shape, with each axis's stride and the first element's offset, both in elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def dense(cls, shape: Sequence[int]) -> Layout:
        strides = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return cls(tuple(shape), tuple(strides))

    @functools.cached_property
    def is_dense(self) -> bool:
        """Whether its elements follow one another with no gaps."""
        return all(stride == 1 for _, stride in _runs(self.shape, self.strides))

    @functools.cached_property
    def span(self) -> int:
        """The elements from its first to its last, gaps included."""
        steps = ((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else sum(steps) + 1

    def row_stride(self, axis: int) -> int | None:
        """The one stride of the rows that follow `axis`: 0 if dense, None if none describes it."""
        if self.is_dense:
            return 0
        rows = _runs(self.shape[: axis + 1], self.strides[: axis + 1])
        row = Layout(self.shape[axis + 1 :], self.strides[axis + 1 :])
        return rows[0][1] if len(rows) == 1 and row.is_dense else None

    def same_elements(self, other: Layout) -> bool:
        return (self.shape, self.offset, _runs(self.shape, self.strides)) == (
            other.shape,
            other.offset,
            _runs(other.shape, other.strides),
        )

    def sliced(self, key: Any) -> Layout:
        """As NumPy's indexing by integers, `...` and slices that have no step."""
        shape, strides, offset = [], [], self.offset
        parts = _for_each_axis(key, len(self.shape))
        for part, size, stride in zip(parts, self.shape, self.strides, strict=True):
            if isinstance(part, slice):
                start, stop = _bounds(part, size)
                shape.append(max(0, stop - start))
                strides.append(stride)
            elif not -size <= (start := _integer(part)) < size:
                raise ShadergenError(f"the index {start} is outside an axis of {size}")
            offset += (start + size if start < 0 else start) * stride
        return Layout.dense(shape) if 0 in shape else Layout(tuple(shape), tuple(strides), offset)

    def reshaped(self, sizes: Sequence[Any]) -> Layout:
        """The same elements in another shape, in which one size may be -1."""
        count, shape = math.prod(self.shape), [_integer(size) for size in sizes]
        if shape.count(-1) == 1 and (known := -math.prod(shape)) > 0 and count % known == 0:
            shape[shape.index(-1)] = count // known
        if math.prod(shape) != count or min(shape, default=0) < 0:
            raise ShadergenError(f"a tensor of {list(self.shape)} cannot take the shape {shape}")
        if count == 0:
            return Layout.dense(shape)
        runs, strides = _runs(self.shape, self.strides), []
        left, stride = 1, 1
        for size in reversed(shape):
            if left == 1 and runs:
                left, stride = runs.pop()
            if left % size:
                raise ShadergenError(
                    f"this view of {list(self.shape)} cannot take the shape {shape} without a copy",
                    notes=["an axis of the new shape would cross the gaps between its rows"],
                )
            strides.append(stride)
            left, stride = left // size, stride * size
        return Layout(tuple(shape), tuple(reversed(strides)), self.offset)


def _runs(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """The same elements in the fewest axes, as (size, stride)."""
    runs: list[tuple[int, int]] = []
    for size, stride in zip(shape, strides, strict=True) if 0 not in shape else ():
        if runs and runs[-1][1] == size * stride:
            runs[-1] = runs[-1][0] * size, stride
        elif size > 1:
            runs.append((size, stride))
    return runs


def _for_each_axis(key: Any, rank: int) -> list[Any]:
    parts = list(key) if isinstance(key, tuple) else [key]
    place = next((index for index, part in enumerate(parts) if part is Ellipsis), len(parts))
    del parts[place : place + 1]
    if len(parts) > rank:
        raise ShadergenError(f"there are {len(parts)} indices for a tensor of rank {rank}")
    return parts[:place] + [slice(None)] * (rank - len(parts)) + parts[place:]


def _bounds(part: slice, size: int) -> tuple[int, int]:
    given = (part.start, part.stop, part.step)
    start, stop, step = (None if each is None else _integer(each) for each in given)
    if step not in (None, 1):
        raise ShadergenError("a tensor's slice cannot have a step")
    return slice(start, stop).indices(size)[:2]


def _integer(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ShadergenError(f"an index or a size must be an integer, not {value!r:.40}") from None
