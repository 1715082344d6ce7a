"""Making the Vulkan loader, the CPU driver and the validation layers visible to this process."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path

from shadergen.toolchain.pins import DRIVER

_LOADER = {"linux": "lib/libvulkan.so.1", "darwin": "lib/libvulkan.dylib"}


def expose(*, cpu_only: bool = False) -> None:
    """Add the managed driver to the system's. Call it before importing wgpu or vulkan."""
    if not DRIVER.installed():
        return
    shared = DRIVER.prefix / "share" / "vulkan"
    drivers = os.pathsep.join(map(str, sorted((shared / "icd.d").glob("*.json"))))
    os.environ.setdefault("VK_DRIVER_FILES" if cpu_only else "VK_ADD_DRIVER_FILES", drivers)
    os.environ.setdefault("VK_ADD_LAYER_PATH", str(shared / "explicit_layer.d"))
    # Both packages open the loader by its bare name, which finds a copy that is already loaded.
    _load(_LOADER.get(sys.platform, "bin/vulkan-1.dll"))


def _load(name: str) -> None:
    path: Path = DRIVER.prefix / name
    if path.is_file():
        ctypes.CDLL(str(path))
