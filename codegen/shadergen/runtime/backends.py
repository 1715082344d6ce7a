"""Opening a device by the name of its back end."""

from __future__ import annotations

import importlib

from shadergen.diagnostics import ShadergenError
from shadergen.extras import require_extra
from shadergen.runtime.shared.device import Device, DeviceError
from shadergen.toolchain.driver import expose


def open_device(backend: str, name: str | None = None, validate: bool = False) -> Device:
    """Open a device of a back end.

    With `validate`, a mistake in the use of Vulkan raises `DeviceError`. wgpu always checks.

    Where the validation layer cannot be loaded, the device opens, and its `unvalidated` says why.
    """
    if backend == "webgpu":
        expose()
        require_extra("run", "wgpu")
        from shadergen.runtime.webgpu.device import WebGPUDevice

        return WebGPUDevice(name)
    if backend == "vulkan":
        require_vulkan()
        from shadergen.runtime.vulkan.device import VulkanDevice

        return VulkanDevice(name, validate)
    raise ShadergenError(f"unknown back end `{backend}`; there are `webgpu` and `vulkan`")


def require_vulkan() -> None:
    """Load Vulkan's loader. Call this before importing anything of that back end."""
    expose()
    require_extra("run", "vulkan")
    try:
        importlib.import_module("vulkan")
    except OSError:
        note = "`shadergen toolchain install` gets one, and a driver that runs on the CPU"
        raise DeviceError("there is no Vulkan loader", notes=[note]) from None
