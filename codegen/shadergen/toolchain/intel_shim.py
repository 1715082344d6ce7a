"""Building the shim that stands in for Intel's kernel driver, which no package has."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from shadergen.toolchain import debian
from shadergen.toolchain.pins import MESA_BUILD_TOOLS, Component
from shadergen.toolchain.process import call

COMPILERS = ("cc", "c++")

_LIBRARY = "src/intel/tools/libintel_noop_drm_shim.so"
# No driver is built. The shim is among the tools, and those need expat.
_OPTIONS = {
    "tools": "drm-shim,intel",
    "gallium-drivers": "",
    "vulkan-drivers": "",
    "platforms": "",
    "glx": "disabled",
    "opengl": "false",
    "auto_features": "disabled",
    "expat": "enabled",
    "buildtype": "plain",
    "wrap_mode": "nodownload",
}


def build(component: Component) -> None:
    """Build the shim from Mesa's source, with the system's compilers, into its folder."""
    tools = MESA_BUILD_TOOLS.prefix / "bin"
    environment = {"PATH": os.pathsep.join([str(tools), os.environ.get("PATH", "")])}
    options = [f"-D{name}={value}" for name, value in _OPTIONS.items()]
    with tempfile.TemporaryDirectory(prefix="shadergen-") as name:
        source = Path(name)
        debian.unpack_source(component.packages[0], component.checksums[0], source)
        call([str(tools / "meson"), "setup", "build", *options], environment, source)
        call([str(tools / "ninja"), _LIBRARY], environment, source / "build")
        shutil.copy(source / "build" / _LIBRARY, component.folder)
