"""A plan's buffers, on a device."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from shadergen.pack.plan import Buffer, Plan
from shadergen.runtime.device import NUMPY_TYPES, Array, Bytes, Device, Memory


@contextlib.contextmanager
def allocated(device: Device, plan: Plan, extra: int = 0) -> Iterator[dict[str, Memory]]:
    """Memory for each tensor, `extra` bytes longer than planned. An alias shares its input's."""
    with contextlib.ExitStack() as cleanup:
        owners: dict[str, Memory] = {}
        for name, buffer in plan.buffers.items():
            if plan.storage_of(name) == name:
                owners[name] = device.allocate(buffer.size + extra)
                cleanup.callback(device.free, owners[name])
        yield {name: owners[plan.storage_of(name)] for name in plan.buffers}


def as_bytes(array: Array, buffer: Buffer) -> Bytes:
    return np.ascontiguousarray(array, NUMPY_TYPES[buffer.dtype]).reshape(-1).view(np.uint8)


def as_array(data: Bytes, buffer: Buffer) -> Array:
    return np.frombuffer(data, NUMPY_TYPES[buffer.dtype], math.prod(buffer.shape)).reshape(
        buffer.shape
    )
