"""Loading a C++ library that is new enough for the managed driver and validation layer.

A process has one libstdc++: the first that anything loads. NumPy loads the system's, which may be
older than the driver needs. A newer one serves both, so it is loaded first.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from shadergen.toolchain.pins import DRIVER, Component

_NAME = "libstdc++.so.6"


def prefer_managed() -> None:
    """Load the driver's libstdc++, unless one is loaded already or the system's is as new."""
    if sys.platform != "linux" or not DRIVER.installed():
        return
    with contextlib.suppress(OSError):
        ctypes.CDLL(_NAME, os.RTLD_NOLOAD)
        return
    if managed := newer_than_system(DRIVER):
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(managed / _NAME))


def newer_than_system(component: Component) -> Path | None:
    """The folder of an installed component's libstdc++, if the system has none as new."""
    if sys.platform != "linux" or not component.installed():
        return None
    system = [
        *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)),
        *(f"{sys.prefix}/lib", "/usr/lib", "/usr/lib64"),
        f"/usr/lib/{os.uname().machine}-linux-gnu",
    ]
    managed = component.prefix / "lib"
    return managed if _newest([managed]) > _newest(map(Path, system)) else None


def _newest(folders: Iterable[Path]) -> int:
    """The greatest N of any libstdc++.so.6.0.N in these folders."""
    endings = [path.suffix[1:] for folder in folders for path in folder.glob(f"{_NAME}.0.*")]
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)
