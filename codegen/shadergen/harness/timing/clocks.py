"""Keeping a GPU at its working clock while it is timed."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from collections.abc import Iterator

from shadergen.runtime.backends import open_device
from shadergen.runtime.shared.device import Device


@contextlib.contextmanager
def timed_device(backend: str, name: str | None) -> Iterator[Device]:
    """Open a device and, on an NVIDIA card, a CUDA context beside it. That changes no setting.

    With only Vulkan open, an H100 falls from 1,980 to 345 MHz within seconds of going idle, and a
    short benchmark does not bring it back. With a context open it stays up, as under PyTorch.
    """
    with contextlib.ExitStack() as stack:
        device = stack.enter_context(contextlib.closing(open_device(backend, name)))
        with contextlib.suppress(OSError):
            if "NVIDIA" in device.name:
                _retain(
                    ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"),
                    device.name,
                    stack,
                )
        yield device


def _retain(cuda: ctypes.CDLL, wanted: str, stack: contextlib.ExitStack) -> None:
    count, card, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return
    for index in range(count.value):
        cuda.cuDeviceGet(ctypes.byref(card), index)
        cuda.cuDeviceGetName(name, len(name), card)
        if name.value == wanted.encode():
            if not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), card):
                stack.callback(cuda.cuDevicePrimaryCtxRelease_v2, card.value)
            return
