"""The public `Runtime`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from numpy.typing import DTypeLike

from shadergen.files import naming, write_whole
from shadergen.pack.reader import Pack
from shadergen.runtime.backends import open_device
from shadergen.runtime.calls.catalogue import Catalogue
from shadergen.runtime.calls.step import Binder
from shadergen.runtime.program import Program
from shadergen.runtime.shared.device import Array, DeviceError
from shadergen.runtime.shared.ownership import SharedDevice
from shadergen.runtime.tensor import Tensor, empty, upload


class Runtime:
    """A pack on a device. `device` is part of a device's name, or `cpu`; by default, a GPU.

    With `specs`, a variant that the pack lacks is built from those, into the cache.
    With `validate`, Vulkan runs under Khronos's validation layer, whose errors are raised.
    `binding_bytes` is the size of the largest tensor that an op can take on this device.
    """

    def __init__(
        self,
        pack: str | os.PathLike[str] | None = None,
        backend: str = "webgpu",
        device: str | None = None,
        *,
        validate: bool = False,
        specs: str | os.PathLike[str] | None = None,
    ) -> None:
        opened_pack = None if pack is None else Pack(Path(pack).absolute())
        catalogue = Catalogue(opened_pack, None if specs is None else Path(specs).absolute())
        opened = open_device(backend, device, validate)
        self._shared = SharedDevice(opened)
        self._binder = Binder(catalogue, self._shared)
        if opened.unvalidated:
            self.close()
            raise DeviceError(f"cannot validate: {opened.unvalidated}")
        self.device_name: str = opened.name
        self.features: frozenset[str] = opened.target.features
        self.binding_bytes: int = opened.target.binding_bytes

    def run(self, op: str, /, **arguments: Any) -> dict[str, Any]:
        """Run an op on its inputs, attributes and axes, and return its outputs by name.

        They are tensors if any argument is a tensor, and otherwise arrays.
        """
        program = self.program()
        outputs = program.add(op, **arguments)
        program.run()
        if any(isinstance(each, Tensor) for each in arguments.values()):
            return outputs
        return {name: tensor.read() for name, tensor in outputs.items()}

    def upload(self, array: Array) -> Tensor:
        """A tensor with an array's values. An encoded tensor is its bytes, as uint8."""
        return upload(self._shared, array)

    def empty(self, shape: int | Sequence[int], dtype: str | DTypeLike = "f32") -> Tensor:
        """A tensor of zeros. Its type is a name such as `f16`, or a NumPy type."""
        return empty(self._shared, shape, dtype)

    def program(self, *, reuse: bool = False) -> Program:
        """An empty program. With `reuse`, a dropped output leaves its memory to later ones."""
        with self._shared:
            return Program(self._binder, reuse)

    def save_calls(self, path: str | os.PathLike[str]) -> None:
        """Write each distinct call so far to a calls file, for `build --calls` and its like."""
        with naming(Path(path)):
            write_whole(Path(path), self._binder.calls.text().encode())

    def wait(self) -> None:
        """Wait for all the work that is queued, as reading a tensor does."""
        with self._shared as device:
            device.wait()

    def close(self) -> None:
        """Free everything on the device, tensors and programs included."""
        self._shared.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
