"""A plan's buffers, on a device."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shadergen.pack.plan import Plan
from shadergen.runtime.shared.device import Device, Memory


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
