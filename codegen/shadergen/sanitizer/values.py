"""The values that instructions compute, for all lanes at once.

A scalar or a vector is a `Value`. A struct, an array or a matrix is a list of values. None of them
is ever changed in place, so they are shared freely.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadergen.sanitizer.findings import NotSanitized
from shadergen.sanitizer.limits import MOST_VALUE_BYTES
from shadergen.sanitizer.types import Type, TypeKind

Array = NDArray[Any]


class Value:
    """A scalar or vector, as each invocation that runs together holds it.

    The last axis of `data` is the lanes, and has length 1 where they all agree. A vector's
    components are the first axis.

    `taint` is None for a value that can be trusted. Otherwise it has the same leading axes, and is
    not 0 wherever the value came from a race, unwritten memory or an undefined operation. Its
    numbers are those of `taint.Causes`.
    """

    __slots__ = ("data", "taint")

    def __init__(self, data: Array, taint: Array | None = None) -> None:
        self.data = data
        self.taint = taint

    def __getitem__(self, component: Any) -> Value:
        return Value(self.data[component], None if self.taint is None else self.taint[component])

    def take(self, components: Array) -> Value:
        taint = None if self.taint is None else self.taint.take(components, 0)
        return Value(self.data.take(components, 0), taint)

    def splat(self, count: int) -> Value:
        """A vector whose every component is this scalar."""
        taint = None if self.taint is None else self.taint[None].repeat(count, 0)
        return Value(self.data[None].repeat(count, 0), taint)

    def full_taint(self) -> Array:
        """The taint as an array, even where there is none."""
        return np.zeros((*self.data.shape[:-1], 1), np.int64) if self.taint is None else self.taint


class Pointer(NamedTuple):
    """A variable, and the indices of an access chain into it. They are checked on access."""

    variable: Any
    indices: tuple[Value, ...] = ()


def derived(data: Array, *taints: Array | None) -> Value:
    """A value whose every component has the taints of the same component of its operands."""
    present = [taint for taint in taints if taint is not None]
    if not present:
        return Value(data)
    taint = functools.reduce(np.maximum, present)
    if not np.count_nonzero(taint):
        return Value(data)
    if taint.shape[:-1] != data.shape[:-1]:
        taint = np.broadcast_to(taint, (*data.shape[:-1], taint.shape[-1]))
    return Value(data, taint)


def lane_taint(values: Iterable[Any]) -> Array | None:
    """The taint of each lane, over every component of the values."""
    taints = [leaf.taint for leaf in leaves(values) if leaf.taint is not None]
    flat = [taint.reshape(-1, taint.shape[-1]).max(0) for taint in taints]
    return functools.reduce(np.maximum, flat) if flat else None


def leaves(values: Iterable[Any]) -> Iterator[Value]:
    for value in values:
        if isinstance(value, list):
            yield from leaves(value)
        else:
            yield value


def select(mask: Array, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of the mask, and `other` in the rest."""
    if chosen is other:
        return chosen
    if type(chosen) is Value:
        data = np.where(mask, chosen.data, other.data)
        if chosen.taint is None and other.taint is None:
            return Value(data)
        return derived(data, np.where(mask, chosen.full_taint(), other.full_taint()))
    if type(chosen) is list:
        return [select(mask, *pair) for pair in zip(chosen, other, strict=True)]
    if chosen.variable is not other.variable or len(chosen.indices) != len(other.indices):
        raise NotSanitized("a pointer that is chosen at run time")
    return Pointer(chosen.variable, (*select(mask, [*chosen.indices], [*other.indices]),))


def stacked(arrays: Sequence[Array]) -> Array:
    """Arrays of one shape but for their lanes, along a new first axis."""
    lanes = max([array.shape[-1] for array in arrays])
    result = np.empty((len(arrays), *arrays[0].shape[:-1], lanes), arrays[0].dtype)
    for index, array in enumerate(arrays):
        result[index] = array
    return result


def vector(components: Sequence[Value]) -> Value:
    data = stacked([each.data for each in components])
    if all(each.taint is None for each in components):
        return Value(data)
    return derived(data, stacked([each.full_taint() for each in components]))


def with_part(whole: Any, path: Sequence[int], part: Any) -> Any:
    """A copy of a composite, with the part at the end of a path of indices replaced."""
    if not path:
        return part
    if type(whole) is list:
        result = whole.copy()
        result[path[0]] = with_part(whole[path[0]], path[1:], part)
        return result
    data = _with_row(whole.data, path[0], part.data)
    if whole.taint is None and part.taint is None:
        return Value(data)
    return derived(data, _with_row(whole.full_taint(), path[0], part.full_taint()))


def _with_row(rows: Array, index: int, row: Array) -> Array:
    result = rows.repeat(len(row), 1) if len(row) > rows.shape[1] else rows.copy()
    result[index] = row
    return result


def require_holdable(kind: Type) -> None:
    """Refuse a type that is too large to hold as a value, with an object for each element."""
    if max(kind.size, kind.count) > MOST_VALUE_BYTES:
        raise NotSanitized(f"a variable or value of over {MOST_VALUE_BYTES >> 10} KiB")


def zero(kind: Type, taint: int = 0) -> Any:
    """The null value of a type, or with a taint, its undefined value."""
    require_holdable(kind)
    if kind.kind is TypeKind.STRUCT:
        return [zero(part, taint) for part in kind.parts]
    if kind.kind is TypeKind.ARRAY:
        return [zero(kind.parts[0], taint)] * kind.count
    shape = (*kind.shape, 1)
    return Value(np.zeros(shape, kind.dtype), np.full(shape, taint) if taint else None)


_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def largest(data: Array) -> Any:
    """As `data.max()`, which costs several times as much on the small arrays here."""
    return data.item(data.argmax())


def signed(data: Array) -> Array:
    return data.view(_SIGNED[data.itemsize])


def unsigned(data: Array) -> Array:
    return data.view(_UNSIGNED[data.itemsize])
