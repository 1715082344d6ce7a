"""What the two back ends have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from shadergen.diagnostics import ShadergenError
from shadergen.dtypes import DTYPES
from shadergen.pack.plan import Launch, Target
from shadergen.pack.reader import Pack

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(dtype.packing) for name, dtype in DTYPES.items()
}


class DeviceError(ShadergenError):
    """The driver refused or failed."""


@dataclass(frozen=True)
class Memory:
    """A storage buffer on the device. It is always bound whole."""

    handle: Any
    size: int


class Device(Protocol):
    name: str
    driver: str
    is_cpu: bool
    target: Target

    def allocate(self, size: int) -> Memory: ...

    def free(self, memory: Memory) -> None: ...

    def write(self, memory: Memory, data: Bytes) -> None:
        """Fill a buffer, all of it."""

    def read(self, memory: Memory) -> Bytes: ...

    def run(
        self,
        pack: Pack,
        launches: Sequence[Launch],
        memories: Mapping[str, Memory],
        repeats: int | None = None,
    ) -> float:
        """Run launches in order. With `repeats`, wait, and return the seconds of a round."""

    def close(self) -> None: ...


def choose(found: Sequence[tuple[str, str]], wanted: str | None, backend: str) -> int:
    """The index of the device to use, among (name, kind) pairs. A GPU is preferred."""
    ranks = {"discrete": 0, "integrated": 1, "cpu": 3}
    matching = [
        index
        for index, (name, kind) in enumerate(found)
        if wanted is None or wanted.lower() == kind or wanted.lower() in name.lower()
    ]
    if not matching:
        notes = [f"there is: {name}" for name, _ in found]
        raise DeviceError(
            f"no {backend} device" + (f" matches `{wanted}`" if wanted and found else ""),
            notes=notes or ["`shadergen toolchain install` gets one that runs on the CPU"],
        )
    return min(matching, key=lambda index: ranks.get(found[index][1], 2))
