"""What passes, as files in one folder, between `stats` and the process that holds the driver.

The process reads `REQUEST`, writes `DEVICE`, and then writes a `Compiled` for each job, named by
its index. So the first one that is missing is the one that the driver died on.
"""

from __future__ import annotations

import msgspec

from shadergen.pack.manifest import Pass
from shadergen.pack.plan import Target

REQUEST = "request"
DEVICE = "device"


class Job(msgspec.Struct):
    """A compute pipeline to compile."""

    code: bytes
    step: Pass
    entry_point: str = "main"


class Request(msgspec.Struct):
    """The jobs, and the device as `--device` names it."""

    device: str | None
    jobs: list[Job]


class Device(msgspec.Struct):
    """The device that was opened. Its bindings start at a multiple of `alignment`."""

    name: str
    driver: str
    target: Target
    alignment: int


class Compiled(msgspec.Struct):
    """A driver's statistics under its own names, or why there are none."""

    statistics: dict[str, int | float] = {}
    workgroup_bytes: int = 0
    failure: str | None = None
