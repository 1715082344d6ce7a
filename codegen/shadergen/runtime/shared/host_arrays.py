"""A planned buffer's bytes, seen as the NumPy array that a caller gives or gets."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shadergen.pack.plan import Buffer, Plan
from shadergen.runtime.shared.device import NUMPY_TYPES, Array, Bytes


def host_dtype(buffer: Buffer) -> np.dtype[Any]:
    """An encoded tensor is bytes to the host."""
    return np.dtype(np.uint8) if buffer.encoding else NUMPY_TYPES[buffer.dtype]


def in_bytes(buffer: Buffer, elements: int) -> int:
    """The size of so many of a tensor's elements, which are whole blocks if it is encoded."""
    if block := buffer.encoding:
        return elements // block.values * block.bytes
    return elements * host_dtype(buffer).itemsize


def host_shape(buffer: Buffer) -> tuple[int, ...]:
    """An encoded tensor's last axis counts the bytes of a row, and not its values."""
    if buffer.encoding is None:
        return buffer.shape
    return (*buffer.shape[:-1], in_bytes(buffer, buffer.shape[-1]))


def is_bound_as_words(plan: Plan, name: str) -> bool:
    """Whether shaders have a tensor as 32-bit words, each of which holds several elements."""
    buffer = plan.buffers[name]
    packed = buffer.dtype == "f16" and "f16" not in plan.variant.features
    return packed or bool(buffer.encoding) or buffer.dtype == "bool"


def is_written_by_words(plan: Plan, name: str) -> bool:
    """Whether shaders can write a dense tensor's last word only whole.

    They mask a bool's, except in the pass that `init` adds.
    """
    filled = any(step.name == f"init_{name}" for step in plan.variant.passes)
    return is_bound_as_words(plan, name) and (filled or plan.buffers[name].dtype != "bool")


def host_array(data: Bytes, buffer: Buffer) -> Array:
    """The tensor inside a buffer's bytes, with its view followed. Nothing is copied."""
    dtype, shape, view = host_dtype(buffer), host_shape(buffer), buffer.view
    if buffer.placement and 0 not in shape:
        steps = [stride * dtype.itemsize for stride in buffer.placement.strides]
        return np.ndarray(shape, dtype, data, buffer.placement.offset * dtype.itemsize, steps)
    if view is None or 0 in shape:
        return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)

    rows, row = shape[: view.axis + 1], shape[view.axis + 1 :]
    stride = in_bytes(buffer, view.stride)
    strides = [stride * math.prod(rows[axis + 1 :]) for axis in range(len(rows))]
    strides += [dtype.itemsize * math.prod(row[axis + 1 :]) for axis in range(len(row))]
    return np.ndarray(shape, dtype, data, in_bytes(buffer, view.offset), strides)
