"""The public `Tensor`: an array that stays on the device."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.pack.layouts import overlaps
from shadergen.rounding import round_up
from shadergen.runtime.layout import Layout
from shadergen.runtime.shared.device import NUMPY_TYPES, Array, Bytes
from shadergen.runtime.shared.ownership import SharedDevice

# The type of an encoded tensor's blocks, which the host holds as bytes.
BYTES = "u8"
HOST_TYPES: dict[str, np.dtype[Any]] = {**NUMPY_TYPES, BYTES: np.dtype(np.uint8)}

_TYPE_NAMES = {(dtype.kind, dtype.itemsize): name for name, dtype in HOST_TYPES.items()}
# A shader binds whole vectors or structs, so its last one may reach past the tensor's end.
_PADDING = 256


def type_name(dtype: np.dtype[Any]) -> str:
    """A NumPy type as specs name it, in either byte order. Any other keeps NumPy's name."""
    return _TYPE_NAMES.get((dtype.kind, dtype.itemsize)) or dtype.name


def padded(size: int, at_least: int) -> int:
    """The bytes of the buffer for a tensor of `size` bytes."""
    return max(round_up(size, 16) + _PADDING, at_least)


class Storage:
    """The buffer behind a tensor and its views. It is freed when the last of them goes."""

    def __init__(self, shared: SharedDevice, size: int, at_least: int = 0) -> None:
        self.shared, self.size = shared, size
        with shared as device:
            self.memory = device.allocate(padded(size, at_least), zeroed=True)
            shared.own(self, functools.partial(device.free, self.memory))


class Tensor:
    """An array on the device, from `Runtime.upload`, `Runtime.empty` or an op.

    Indexing, `reshape`, `transpose` and `broadcast_to` give views, which share its memory. Reads,
    writes and runs take effect in the order of the calls.
    """

    def __init__(self, storage: Storage, dtype: str, layout: Layout) -> None:
        self._storage, self._dtype, self._layout = storage, dtype, layout

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> str:
        """f32, f16, i32, u32, i64, bool, or u8 for the bytes of an encoded tensor."""
        return self._dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """The distance in elements from one step along each axis to the next."""
        return self._layout.strides

    @property
    def offset(self) -> int:
        """How many elements of its buffer come before the one whose indices are all 0."""
        return self._layout.offset

    def __repr__(self) -> str:
        return f"<Tensor {self._dtype}{list(self.shape)}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))

    def __array__(self, *_: object, **__: object) -> Array:
        raise ShadergenError("a Tensor is on the device; `read()` gives it as a NumPy array")

    def __getitem__(self, key: Any) -> Tensor:
        return Tensor(self._storage, self._dtype, self._layout.sliced(key))

    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        """A view of the same elements in another shape, in which one size may be -1."""
        return Tensor(self._storage, self._dtype, self._layout.reshaped(_listed(shape)))

    def transpose(self, *axes: int | Sequence[int]) -> Tensor:
        """A view with the axes in this order, or with none given, reversed."""
        return Tensor(self._storage, self._dtype, self._layout.transposed(_listed(axes)))

    def broadcast_to(self, shape: int | Sequence[int]) -> Tensor:
        """A view that repeats the elements to fill a shape. It can be read, and not written."""
        return Tensor(self._storage, self._dtype, self._layout.broadcast(_listed([shape])))

    def read(self) -> Array:
        """Wait for the work that is queued, and return the values in a new array."""
        start, end = self._words()
        with self._storage.shared as device:
            data = device.read(self._storage.memory, start, end - start)
        found = self._inside(data, start)
        return found if self._layout.is_dense else found.copy()

    def start_read(self) -> Callable[[], Array]:
        """Queue a read of the values as they are now, and return a function that waits for them.

        That function does not wait for work that is queued later, so the device can stay busy.
        """
        start, end = self._words()
        shared = self._storage.shared
        with shared as device:
            fetch = device.start_read(self._storage.memory, start, end - start)

        def result() -> Array:
            with shared:
                return self._inside(fetch(), start).copy()

        return result

    def write(self, array: Array) -> None:
        """Replace the values by those of an array of the same type and shape."""
        if not isinstance(array, np.ndarray):
            raise ShadergenError(f"`write` takes a NumPy array, not a {type(array).__name__}")
        if (type_name(array.dtype), array.shape) != (self._dtype, self.shape):
            given = f"{type_name(array.dtype)}{list(array.shape)}"
            raise ShadergenError(
                f"cannot write {given} to a tensor of {self._dtype}{list(self.shape)}"
            )
        dtype, storage, layout = HOST_TYPES[self._dtype], self._storage, self._layout
        if 0 not in self.shape and overlaps(layout.shape, layout.strides):
            raise ShadergenError(f"cannot write to {self!r}, a view that repeats its elements")
        start, end = self._words()
        first = layout.offset * dtype.itemsize
        with storage.shared as device:
            if layout.is_dense and first == start and first + array.nbytes in (end, storage.size):
                data = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
                whole = len(data) // 4 * 4
                device.write(storage.memory, data[:whole], start)
                if tail := len(data) - whole:
                    device.write(storage.memory, np.pad(data[whole:], (0, 4 - tail)), start + whole)
            else:
                # The words that it spans also hold elements of other views.
                data = device.read(storage.memory, start, end - start)
                self._inside(data, start)[...] = array
                device.write(storage.memory, data, start)

    def _words(self) -> tuple[int, int]:
        """The bytes at which the whole words that it spans start and end."""
        size, extent = HOST_TYPES[self._dtype].itemsize, self._layout.extent
        return extent.start * size // 4 * 4, round_up(extent.stop * size, 4)

    def _inside(self, data: Bytes, start: int) -> Array:
        """Its elements, in a copy of its buffer's bytes from `start` on."""
        dtype, layout = HOST_TYPES[self._dtype], self._layout
        strides = None if layout.is_dense else [each * dtype.itemsize for each in layout.strides]
        return np.ndarray(self.shape, dtype, data, layout.offset * dtype.itemsize - start, strides)


def _listed(arguments: Sequence[Any]) -> Sequence[Any]:
    """Numbers that were given either one by one, or as one sequence."""
    whole = len(arguments) == 1 and isinstance(arguments[0], tuple | list)
    return list(arguments[0]) if whole else arguments


def parts_of(tensor: Tensor) -> tuple[Storage, Layout]:
    """A tensor's buffer and its place in it, which are not public."""
    return tensor._storage, tensor._layout


def empty(shared: SharedDevice, shape: Any, dtype: Any, at_least: int = 0) -> Tensor:
    """A dense tensor of zeros, in a buffer of `at_least` bytes."""
    return dense_tensor(shape, dtype, lambda size: Storage(shared, size, at_least))


def dense_tensor(shape: Any, dtype: Any, storage_for: Callable[[int], Storage]) -> Tensor:
    name = _known_type(dtype)
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise ShadergenError(f"a shape is integers that are not negative, and not {shape!r:.80}")
    layout = Layout.dense([int(size) for size in sizes])
    size = math.prod(layout.shape) * HOST_TYPES[name].itemsize
    return Tensor(storage_for(size), name, layout)


def upload(shared: SharedDevice, array: Array, at_least: int = 0) -> Tensor:
    if not isinstance(array, np.ndarray):
        raise ShadergenError(f"`upload` takes a NumPy array, not a {type(array).__name__}")
    tensor = empty(shared, array.shape, array.dtype, at_least)
    tensor.write(array)
    return tensor


def _known_type(dtype: Any) -> str:
    is_numpy = isinstance(dtype, np.dtype) or dtype in (bool, *np.sctypeDict.values())
    name = type_name(np.dtype(dtype)) if is_numpy else str(dtype)
    if name not in HOST_TYPES:
        types = ", ".join(f"{each} ({HOST_TYPES[each]})" for each in HOST_TYPES)
        # bf16 is an encoding, and no slip of the pen for f16.
        tail = "" if name == "bf16" else suggest(name, HOST_TYPES)
        raise ShadergenError(
            f"a tensor cannot hold `{name:.40}`{tail}",
            notes=[f"the types are {types}", f"an encoded tensor is its bytes, as {BYTES}"],
        )
    return name
