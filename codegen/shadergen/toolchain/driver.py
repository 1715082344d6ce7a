"""Making the Vulkan loader, the CPU driver and the validation layers visible to this process."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

from shadergen.toolchain.cxx_library import prefer_managed
from shadergen.toolchain.pins import DRIVER

_LOADER = {"linux": "lib/libvulkan.so.1", "darwin": "lib/libvulkan.dylib"}


def expose(*, cpu_only: bool = False) -> None:
    """Add the managed driver to the system's. Call it before importing wgpu or vulkan."""
    if not DRIVER.installed():
        return
    prefer_managed()
    shared, programs = DRIVER.prefix / "share" / "vulkan", DRIVER.prefix / "bin"
    # On Windows, a driver's or a layer's JSON lies beside its DLL.
    drivers = sorted([*(shared / "icd.d").glob("*.json"), *programs.glob("*_icd*.json")])
    layers = [
        each for each in (shared / "explicit_layer.d", programs) if any(each.glob("VkLayer*.json"))
    ]
    variable = "VK_DRIVER_FILES" if cpu_only else "VK_ADD_DRIVER_FILES"
    os.environ.setdefault(variable, os.pathsep.join(map(str, drivers)))
    if layers:
        os.environ.setdefault("VK_ADD_LAYER_PATH", os.pathsep.join(map(str, layers)))
    # Both packages open the loader by its bare name, which finds a copy that is already loaded.
    _load(_LOADER.get(sys.platform, "bin/vulkan-1.dll"))


def advice_for_no_device() -> list[str]:
    """Notes for the error that no device was found: how to get the CPU driver, or why it failed."""
    try:
        _load("lib/libvulkan_lvp.so")
    except OSError as error:
        notes = [f"the CPU driver is installed, but does not load: {error}"]
        if "libstdc++" in str(error):
            notes.append(
                "import `shadergen.runtime` before NumPy, which loads an older C++ library"
            )
        return notes
    return ["`shadergen toolchain install` gets one that runs on the CPU"]


def _load(name: str) -> None:
    path: Path = DRIVER.prefix / name
    if path.is_file():
        ctypes.CDLL(str(path))
