"""The public `Program`: calls that are planned and recorded once, and run many times."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import DTypeLike

from shadergen.pack.reader import ShaderSource
from shadergen.runtime.calls.reuse import Pool
from shadergen.runtime.calls.schedule import schedule
from shadergen.runtime.calls.step import Allocate, Binder, Step
from shadergen.runtime.shared.device import Device, Memory
from shadergen.runtime.tensor import Storage, Tensor, empty


@dataclass(frozen=True)
class StepTime:
    """A step of a program, the variant that it got, and its time on the device."""

    op: str
    variant: str
    seconds: float


class _Recorded:
    """Steps as the device holds them. `release` frees that, and their scratch."""

    def __init__(
        self, device: Device, pack: ShaderSource, steps: Sequence[Step], timed: bool
    ) -> None:
        with contextlib.ExitStack() as cleanup:

            def allocate(size: int) -> Memory:
                memory = device.allocate(size)
                cleanup.callback(device.free, memory)
                return memory

            self.recording = device.record(
                pack, schedule(steps, allocate, device.is_discrete), timed=timed
            )
            cleanup.callback(self.recording.close)
            self.release = cleanup.pop_all().close


class Program:
    """A sequence of calls, from `Runtime.program`. It keeps their tensors alive."""

    def __init__(self, binder: Binder, reuse: bool) -> None:
        self._binder, self._shared = binder, binder.shared
        self._steps: list[Step] = []
        self._kept: set[Storage] = set()
        self._pool = Pool(binder.shared)
        self._allocate: Allocate = (
            self._pool.empty if reuse else functools.partial(empty, self._shared)
        )
        self._recorded: _Recorded | None = None

    def add(self, op: str, /, **arguments: Any) -> dict[str, Tensor]:
        """Append a call, with the arguments of `Runtime.run`, and return its outputs by name.

        Nothing runs yet. An array is uploaded now, and a refused call leaves the program as it was.
        """
        step, tensors = self._binder.bind(op, arguments, self._allocate)
        with self._shared:
            self._steps.append(step)
            self._kept.update(map(self._pool.to_keep, tensors.values()))
            self._recorded = None
        return {name: tensors[name] for name in step.plan.variant.outputs}

    def empty(self, shape: int | Sequence[int], dtype: str | DTypeLike = "f32") -> Tensor:
        """A tensor for later steps to write, allocated as their outputs are."""
        return self._allocate(shape, dtype, 0)

    def run(self) -> None:
        """Queue the steps and return at once. The first run after `add` records them."""
        with self._shared as device:
            if self._recorded is None:
                self._recorded = _Recorded(device, self._binder.catalogue, self._steps, timed=False)
                self._shared.own(self._recorded, self._recorded.release)
            self._recorded.recording.submit()

    def profile(self) -> list[StepTime]:
        """Run the steps once, each alone, and return their times in order."""
        with self._shared as device:
            timed = _Recorded(device, self._binder.catalogue, self._steps, timed=True)
            try:
                timed.recording.submit()
                times = zip(self._steps, timed.recording.times(), strict=True)
                return [StepTime(step.op, step.plan.variant.id, time) for step, time in times]
            finally:
                timed.release()
