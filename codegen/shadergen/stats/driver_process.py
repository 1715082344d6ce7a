"""The program that holds a driver, which may crash. `messages` has its input and output."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path

import msgspec

from shadergen.diagnostics import ShadergenError
from shadergen.runtime.backends import require_vulkan
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.stats.messages import DEVICE, REQUEST, Compiled, Device, Request


def _serve(request: Request, cleanup: contextlib.ExitStack) -> None:
    require_vulkan()
    from shadergen.runtime.vulkan.context import Checked, Context
    from shadergen.runtime.vulkan.pipeline import Pipeline
    from shadergen.runtime.vulkan.statistics import statistics

    with Checked():
        context = Context(cleanup, request.device, validate=False, statistics=True)
    alignment = context.limits.minStorageBufferOffsetAlignment
    _write(DEVICE, Device(context.name, context.driver(), context.target(), alignment))
    for index, job in enumerate(request.jobs):
        constants = {str(each.id): each.value for each in job.step.constants}
        try:
            with context.checked:
                found = statistics(context, Pipeline(context, job.step, job.code, job.entry_point))
            compiled = Compiled(found, reflect(Module(job.code), constants).workgroup_bytes)
        except ShadergenError as error:
            compiled = Compiled(failure=f"refused it: {error.diagnostics[0].message}")
        _write(str(index), compiled)


def _write(name: str, value: object) -> None:
    Path(name).write_bytes(msgspec.msgpack.encode(value))


def main() -> None:
    request = msgspec.msgpack.decode(Path(REQUEST).read_bytes(), type=Request)
    try:
        with contextlib.ExitStack() as cleanup:
            _serve(request, cleanup)
    except ShadergenError as error:
        sys.exit("\n".join([error.diagnostics[0].message, *error.diagnostics[0].notes]))


if __name__ == "__main__":
    main()
