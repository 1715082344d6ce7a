"""The public `Runtime`."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.expressions.tree import Refusal
from shadergen.pack.manifest import Value
from shadergen.pack.reader import Pack
from shadergen.runtime.backends import open_device
from shadergen.runtime.buffers import allocated, as_array, as_bytes
from shadergen.runtime.call import Shaped, choose_plan
from shadergen.runtime.device import NUMPY_TYPES, Array

_TYPE_NAMES = {dtype.name: name for name, dtype in NUMPY_TYPES.items()}


def shaped(array: Array) -> Shaped:
    return Shaped(_TYPE_NAMES.get(array.dtype.name, array.dtype.name), array.shape)


class Runtime:
    """A pack on a device. `device` is part of a device's name, or `cpu`; by default, a GPU."""

    def __init__(
        self, pack: str | os.PathLike[str], backend: str = "webgpu", device: str | None = None
    ) -> None:
        self._pack = Pack(Path(pack).absolute())
        self._device = open_device(backend, device)
        # A Vulkan device has one command buffer and one staging buffer, so calls take turns.
        self._turn = threading.Lock()
        self._close = weakref.finalize(self, self._device.close)

    def run(self, op: str, /, **arguments: Any) -> dict[str, Array]:
        """Run an op on its inputs, attributes and axes, and return its outputs by name."""
        with self._turn:
            return self._run(op, arguments)

    def _run(self, op: str, arguments: Mapping[str, Any]) -> dict[str, Array]:
        if not self._close.alive:
            raise ShadergenError("this Runtime is closed")
        device = self._device
        arrays, keywords = _split_arguments(arguments)
        tensors = {name: shaped(array) for name, array in arrays.items()}
        plan = choose_plan(op, self._pack.op(op), tensors, keywords, device.target).plan
        with allocated(device, plan) as memories:
            for name, array in arrays.items():
                data = as_bytes(array, plan.buffers[name])
                padding = memories[name].size - len(data)
                device.write(memories[name], np.pad(data, (0, padding)) if padding else data)
            device.run(self._pack, plan.launches, memories)
            return {
                name: as_array(device.read(memories[name]), plan.buffers[name])
                for name in plan.variant.outputs
            }

    def close(self) -> None:
        """Free everything on the device."""
        with self._turn:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _split_arguments(arguments: Mapping[str, Any]) -> tuple[dict[str, Array], dict[str, Value]]:
    """Tensors, and the rest. None stands for an argument that is left out."""
    arrays, keywords = {}, {}
    for name, given in arguments.items():
        value = given.item() if isinstance(given, np.generic) else given
        if isinstance(value, np.ndarray):
            arrays[name] = value
        elif isinstance(value, bool | int | float | str):
            keywords[name] = value
        elif value is not None:
            kind = type(value).__name__
            raise Refusal(f"`{name}` is a {kind}; give a NumPy array, a number or a string")
    return arrays, keywords
