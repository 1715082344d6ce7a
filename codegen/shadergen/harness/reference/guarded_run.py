"""Running a plan on a device, in poisoned and guarded memory."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from shadergen.harness.reference.contents import (
    ReferenceData,
    first_fault,
    initial_bytes,
)
from shadergen.pack.plan import Plan
from shadergen.runtime.shared.buffers import allocated
from shadergen.runtime.shared.device import Device, Memory

GUARD_BYTES = 1024


@dataclass(frozen=True)
class GuardedRun:
    """A plan with its buffers on a device, each followed by a guard that must stay as it is."""

    device: Device
    plan: Plan
    reference_data: ReferenceData
    memories: dict[str, Memory]

    def reset(self) -> None:
        """Write the inputs, and poison everything else."""
        for name, memory in self.memories.items():
            if self.plan.storage_of(name) == name:
                data = initial_bytes(self.plan, self.reference_data, name, memory.size)
                self.device.write(memory, data)

    def fault(self) -> str | None:
        """The first thing that the run did wrong, if any."""
        return first_fault(
            self.plan, self.reference_data, lambda name: self.device.read(self.memories[name])
        )


@contextlib.contextmanager
def guarded_run(device: Device, plan: Plan, reference_data: ReferenceData) -> Iterator[GuardedRun]:
    """The guard lies inside each binding, since WebGPU confines a stray write to that."""
    room = device.target.binding_bytes - max(buffer.size for buffer in plan.buffers.values())
    with allocated(device, plan, min(GUARD_BYTES, room // 16 * 16)) as memories:
        run = GuardedRun(device, plan, reference_data, memories)
        run.reset()
        yield run
