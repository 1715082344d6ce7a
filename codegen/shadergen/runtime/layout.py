"""Where a tensor's elements lie in its buffer, and what slicing and reshaping do to that."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shadergen.diagnostics import ShadergenError
from shadergen.pack.layouts import dense_strides


@dataclass(frozen=True)
class Layout:
    """A shape, with each axis's stride and the first element's offset, both in elements.

    A stride is negative on a flipped axis, and 0 on a broadcast one.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def dense(cls, shape: Sequence[int]) -> Layout:
        return cls(tuple(shape), dense_strides(shape))

    @functools.cached_property
    def is_dense(self) -> bool:
        """Whether its elements follow one another with no gaps."""
        return all(stride == 1 for _, stride in _runs(self.shape, self.strides))

    @functools.cached_property
    def extent(self) -> range:
        """The places in its buffer from its lowest element to its highest."""
        if 0 in self.shape:
            return range(self.offset, self.offset)
        steps = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        below, above = (sum(pick(step, 0) for step in steps) for pick in (min, max))
        return range(self.offset + below, self.offset + above + 1)

    def row_stride(self, axis: int) -> int | None:
        """The one stride of the rows that follow `axis`: 0 if dense, None if none describes it."""
        if self.is_dense:
            return 0
        rows = _runs(self.shape[: axis + 1], self.strides[: axis + 1])
        row = Layout(self.shape[axis + 1 :], self.strides[axis + 1 :])
        return rows[0][1] if len(rows) == 1 and rows[0][1] > 0 and row.is_dense else None

    def same_elements(self, other: Layout) -> bool:
        return (self.shape, self.offset, _runs(self.shape, self.strides)) == (
            other.shape,
            other.offset,
            _runs(other.shape, other.strides),
        )

    def sliced(self, key: Any) -> Layout:
        """As NumPy's indexing by integers, slices, `...` and None."""
        shape, strides, offset = [], [], self.offset
        axes = zip(self.shape, self.strides, strict=True)
        for part in _for_each_axis(key, len(self.shape)):
            size, stride = (1, 0) if part is None else next(axes)
            if part is None or isinstance(part, slice):
                taken = _taken(part or slice(None), size)
                shape.append(len(taken))
                strides.append(stride * taken.step if len(taken) > 1 else stride)
                offset += taken.start * stride
            elif -size <= (index := _integer(part)) < size:
                offset += index % size * stride
            else:
                raise ShadergenError(f"the index {index} is outside an axis of {size}")
        return Layout.dense(shape) if 0 in shape else Layout(tuple(shape), tuple(strides), offset)

    def transposed(self, order: Sequence[Any]) -> Layout:
        """The axes in another order, or with none given, reversed."""
        rank = len(self.shape)
        given = [_integer(axis) for axis in order] or list(reversed(range(rank)))
        axes = [axis + rank if axis < 0 else axis for axis in given]
        if sorted(axes) != list(range(rank)):
            raise ShadergenError(f"{given} is not an order of the axes of {list(self.shape)}")
        shape, strides = (tuple(each[axis] for axis in axes) for each in (self.shape, self.strides))
        return Layout(shape, strides, self.offset)

    def broadcast(self, sizes: Sequence[Any]) -> Layout:
        """The same elements, repeated along new leading axes and those of size 1."""
        shape = tuple(map(_integer, sizes))
        added = len(shape) - len(self.shape)
        pairs = list(zip((1,) * added + self.shape, shape, strict=False))
        if added < 0 or any(own not in (1, size) or size < 0 for own, size in pairs):
            raise ShadergenError(f"{list(self.shape)} does not broadcast to {list(shape)}")
        kept = zip((0,) * added + self.strides, pairs, strict=True)
        strides = tuple(stride if own == size else 0 for stride, (own, size) in kept)
        return Layout.dense(shape) if 0 in shape else Layout(shape, strides, self.offset)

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
    count = sum(part is not None for part in parts)
    if count > rank:
        raise ShadergenError(f"there are {count} indices for a tensor of rank {rank}")
    return parts[:place] + [slice(None)] * (rank - count) + parts[place:]


def _taken(part: slice, size: int) -> range:
    given = (part.start, part.stop, part.step)
    start, stop, step = (None if each is None else _integer(each) for each in given)
    if step == 0:
        raise ShadergenError("a slice's step cannot be 0")
    return range(size)[start:stop:step]


def _integer(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ShadergenError(f"an index or a size must be an integer, not {value!r:.40}") from None
