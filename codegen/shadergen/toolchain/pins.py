"""The versions that `toolchain install` fetches, and where it puts them."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from shadergen.files import sha256

NAGA_VERSION = "30.0.1"


def home() -> Path:
    if chosen := os.environ.get("SHADERGEN_TOOLCHAIN_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_data_path("shadergen", appauthor=False) / "toolchain"


@dataclass(frozen=True)
class Component:
    """Packages that are installed together, into a folder named for their versions.

    The `optional` ones are left out on a platform that has no build of them. `checksums`, if
    given, has the SHA-256 of each of `packages`.
    """

    name: str
    packages: tuple[str, ...]
    optional: tuple[str, ...] = ()
    checksums: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return home() / f"{self.name}-{sha256(' '.join(self.packages + self.optional))[:8]}"

    @property
    def marker(self) -> Path:
        """Written last. Without it, the folder is what an interrupted install left."""
        return self.folder / "complete"

    @property
    def prefix(self) -> Path:
        """Where a conda package's `bin`, `lib` and `share` are."""
        library = self.folder / "Library"
        return library if sys.platform == "win32" and library.is_dir() else self.folder

    def installed(self) -> bool:
        return self.marker.is_file()


COMPILERS = Component("compilers", ("glslang==16.6.0", "shaderc==2026.3", "spirv-tools==2026.4"))
DRIVER = Component(
    "driver",
    ("mesa-lavapipe==26.2.3", "libvulkan-loader==1.4.341.0"),
    ("vulkan-validation-layers==1.4.341.0",),
)
NODE = Component("node", ("nodejs=22",))
TINT = Component("tint", ("webgpu@0.6.2",))
WESL = Component("wesl", ("wesl@0.7.31",))
NAGA = Component("naga", (f"naga-cli@{NAGA_VERSION}",))
GPU_COMPILERS = Component(
    "gpus",
    ("mesa-vulkan-drivers=26.1.6-1~bpo13+1", "mesa-drm-shim=26.1.6-1~bpo13+1"),
    checksums=(
        "e2d4a843b8c55ed17c1e8856805f67b553b013b6ce5f15faeec4db7d4d38ff90",
        "0c42b1487521f09a0fbfe155c5758a419d9372336d0998e46ffb3adfe609a736",
    ),
)
INTEL_SHIM = Component(
    "intel-shim",
    ("mesa=26.1.6-1~bpo13+1",),
    checksums=("5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606",),
)
MESA_BUILD_TOOLS = Component(
    "mesa-build-tools",
    (
        *("meson==1.12.0", "ninja==1.13.2", "pkg-config==0.29.2", "mako==1.4.1"),
        *("pyyaml==6.0.3", "packaging==26.3", "libdrm==2.4.129", "expat==2.8.5", "zlib==1.3.2"),
        *("bison==3.8.2", "flex==2.6.4"),
    ),
)
