"""What the two back ends have in common."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from shadergen.diagnostics import ShadergenError
from shadergen.dtypes import DTYPES
from shadergen.pack.manifest import Pass
from shadergen.pack.plan import Launch, Target
from shadergen.pack.reader import ShaderSource
from shadergen.rounding import round_up
from shadergen.toolchain.driver import advice_for_no_device

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(dtype.packing) for name, dtype in DTYPES.items()
}

# The most that crosses between the host and the device at once.
TRANSFER_BYTES = 32 << 20


class DeviceError(ShadergenError):
    """The driver refused or failed."""


class OutOfMemoryError(DeviceError):
    """The device has no room for something. It can still be used."""


def out_of_memory(size: int, cause: str) -> OutOfMemoryError:
    return OutOfMemoryError(f"out of device memory: cannot allocate {size:,} bytes", notes=[cause])


@dataclass(frozen=True, eq=False)
class Memory:
    """A buffer on the device."""

    handle: Any
    size: int

    @property
    def whole(self) -> Region:
        return Region(self, 0, self.size)


@dataclass(frozen=True)
class Region:
    """The bytes of a buffer that a shader is given. `offset` is a multiple of the alignment."""

    memory: Memory
    offset: int
    size: int


@dataclass(frozen=True, eq=False)
class Dispatch:
    """A launch with a region for each tensor. With `barrier`, it waits for all that came before.

    With `cut`, it starts a new submission.
    """

    launch: Launch
    regions: Mapping[str, Region]
    barrier: bool = True
    cut: bool = False


class Recording(Protocol):
    """Dispatches that are ready to be submitted any number of times."""

    def submit(self) -> None:
        """Queue the dispatches, and return without waiting for them."""

    def times(self) -> list[float]:
        """Wait, and give the seconds that each section of a timed recording last took."""

    def close(self) -> None: ...


class Device(ABC):
    """A device and its one queue. Transfers and submissions take effect in the order of the calls.

    Offsets and sizes are whole words. A region starts at a multiple of `alignment`. `unvalidated`
    is the reason, where validation was asked for and cannot be had.
    """

    name: str
    driver: str
    is_cpu: bool
    is_discrete: bool
    target: Target
    alignment: int
    unvalidated: str | None = None

    @abstractmethod
    def allocate(self, size: int, *, zeroed: bool = False) -> Memory: ...

    @abstractmethod
    def free(self, memory: Memory) -> None:
        """Free a buffer, once the work that is already queued has ended."""

    @abstractmethod
    def write(self, memory: Memory, data: Bytes, offset: int = 0) -> None: ...

    @abstractmethod
    def read(self, memory: Memory, offset: int = 0, size: int | None = None) -> Bytes: ...

    def start_read(self, memory: Memory, offset: int, size: int) -> Callable[[], Bytes]:
        """Queue a read, and return a function that waits for it. By default this reads at once."""
        data = self.read(memory, offset, size)
        return lambda: data

    @abstractmethod
    def copy(self, source: Memory, target: Memory) -> None:
        """Copy a buffer into another of its size."""

    @abstractmethod
    def record(
        self, pack: ShaderSource, sections: Sequence[Sequence[Dispatch]], *, timed: bool = False
    ) -> Recording:
        """Record dispatches in order. With `timed`, each section runs alone and is timed."""

    @abstractmethod
    def wait(self) -> None:
        """Wait for all the work that is queued."""

    @abstractmethod
    def close(self) -> None:
        """Close the device, whose buffers and recordings must be freed by now."""

    def run(
        self, pack: ShaderSource, launches: Sequence[Launch], memories: Mapping[str, Memory]
    ) -> None:
        """Run launches in order, and wait."""
        section = in_turn(launches, memories)
        with contextlib.closing(self.record(pack, [section], timed=False)) as recording:
            recording.submit()
            self.wait()


def in_turn(launches: Iterable[Launch], memories: Mapping[str, Memory]) -> list[Dispatch]:
    """Launches on whole buffers, each of which waits for the one before."""
    regions = {name: memory.whole for name, memory in memories.items()}
    return [Dispatch(launch, regions) for launch in launches]


def pack_params(
    dispatches: Iterable[Dispatch], alignment: int
) -> tuple[Bytes, dict[bytes, tuple[int, int]]]:
    """The dispatches' params as one uniform buffer, and the offset and size of each in it."""
    packed, places = bytearray(), {}
    for params in dict.fromkeys(each.launch.params for each in dispatches if each.launch.params):
        size = round_up(len(params), 16)
        places[params] = len(packed), size
        packed += params.ljust(round_up(size, alignment), b"\0")
    return np.frombuffer(packed, np.uint8), places


def require_timestamps(device: Device) -> None:
    if "timestamps" not in device.target.features:
        raise DeviceError(f"{device.name} has no timestamp queries, so it cannot be timed")


def check_workgroup_size(step: Pass, largest: Sequence[int]) -> None:
    """Refuse a workgroup that is too long on one side. The planner knows only of its volume."""
    for side, size, limit in zip("XYZ", step.workgroup_size or (), largest, strict=False):
        if size > limit:
            raise DeviceError(
                f"the pass `{step.name}` has workgroups of {size} in {side}, of {limit} allowed"
            )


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
            notes=notes or advice_for_no_device(),
        )
    return min(matching, key=lambda index: ranks.get(found[index][1], 2))
