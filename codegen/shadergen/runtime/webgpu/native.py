"""What wgpu-py does too slowly, or not at all, done through wgpu-native's C functions.

This is the only module that uses private names of wgpu (an object's `_internal` handle) or of cffi
(its parser). pyproject.toml bounds the version of both, and tests/runtime/webgpu/test_native.py
fails if either changes what is used here.
"""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from wgpu.backends.wgpu_native import ffi, lib

from shadergen.runtime.shared.device import Bytes, DeviceError

# A function of a compute pass's encoder, and its arguments after the encoder. A command names
# wgpu's objects by their handles, so its user must keep those objects alive.
Command = tuple[Any, tuple[Any, ...]]


def parse_types_quickly(interface: Any = ffi) -> None:
    """Have cffi parse each type name after only the declarations that the name mentions.

    The first time that cffi meets a name such as `WGPULimits *`, it parses it after a declaration
    of every typedef that it knows. wgpu has hundreds of typedefs and uses some fifty such names,
    which would add 1.8 s to the 0.2 s of opening a device and running a kernel.
    """
    parser = interface._parser
    declarations, parse = parser._declarations, type(parser).parse_type

    def parse_type(name: str) -> Any:
        words = set(re.findall(r"\w+", name))
        narrowed = copy.copy(parser)
        # A key is a kind and a name, such as `typedef WGPULimits`.
        narrowed._declarations = {
            key: value for key, value in declarations.items() if key.split()[-1] in words
        }
        return parse(narrowed, name)

    parser.parse_type = parse_type


def subgroup_sizes(adapter: Any) -> tuple[int, int]:
    """The least and the greatest, or zeros where wgpu does not say.

    `adapter.info` has fixed numbers in the place of these.
    """
    info = ffi.new("WGPUAdapterInfo*")
    lib.wgpuAdapterGetInfo(adapter._internal, info)
    sizes = info.subgroupMinSize, info.subgroupMaxSize
    lib.wgpuAdapterInfoFreeMembers(info[0])
    return sizes


def seconds_per_tick(device: Any) -> float:
    """The unit of the device's timestamps, which wgpu-py does not give."""
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) * 1e-9


def bind_commands(pipeline: Any, groups: Sequence[Any]) -> list[Command]:
    return [
        (lib.wgpuComputePassEncoderSetPipeline, (pipeline._internal,)),
        *(
            (lib.wgpuComputePassEncoderSetBindGroup, (index, group._internal, 0, ffi.NULL))
            for index, group in enumerate(groups)
        ),
    ]


def dispatch_command(grid: tuple[int, int, int]) -> Command:
    return lib.wgpuComputePassEncoderDispatchWorkgroups, grid


def indirect_dispatch_command(buffer: Any, offset: int) -> Command:
    return lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect, (buffer._internal, offset)


def encode(compute_pass: Any, commands: Iterable[Command]) -> None:
    """Add commands to a pass. They cost far less than its methods, and a step has hundreds."""
    handle = compute_pass._internal
    for function, arguments in commands:
        function(handle, *arguments)


def copy_out(device: Any, staging: Any, into: Bytes) -> None:
    """Wait for a buffer that can be mapped, and copy its first bytes out.

    wgpu-py would wait through another thread, and copy twice.
    """
    statuses: list[int] = []
    statuses_handle = ffi.new_handle(statuses)
    callback = ffi.new("WGPUBufferMapCallbackInfo*")
    callback.mode, callback.callback = lib.WGPUCallbackMode_AllowProcessEvents, _on_mapped()
    callback.userdata1 = statuses_handle
    lib.wgpuBufferMapAsync(staging._internal, lib.WGPUMapMode_Read, 0, len(into), callback[0])
    while not statuses:
        lib.wgpuDevicePoll(device._internal, True, ffi.NULL)
    if statuses[0] != lib.WGPUMapAsyncStatus_Success:
        raise DeviceError("wgpu could not read a buffer")
    source = lib.wgpuBufferGetMappedRange(staging._internal, 0, len(into))
    ffi.memmove(into, source, len(into))
    lib.wgpuBufferUnmap(staging._internal)


@functools.cache
def _on_mapped() -> Any:
    def note(status: int, _: Any, statuses: Any, __: Any) -> None:
        ffi.from_handle(statuses).append(status)

    return ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)", note)
