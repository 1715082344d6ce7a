"""Running a pack on WebGPU or Vulkan, from its manifest alone."""

from shadergen.diagnostics import ShadergenError
from shadergen.extras import require_extra
from shadergen.toolchain.cxx_library import prefer_managed

require_extra("run", "numpy")
prefer_managed()

from shadergen.runtime.program import Program, StepTime  # noqa: E402
from shadergen.runtime.session import Runtime  # noqa: E402
from shadergen.runtime.shared.device import DeviceError, OutOfMemoryError  # noqa: E402
from shadergen.runtime.tensor import Tensor  # noqa: E402

__all__ = [
    "DeviceError",
    "OutOfMemoryError",
    "Program",
    "Runtime",
    "ShadergenError",
    "StepTime",
    "Tensor",
]
