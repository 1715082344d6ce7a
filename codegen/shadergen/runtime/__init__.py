"""Running a pack on WebGPU or Vulkan, from its manifest alone."""

from shadergen.diagnostics import ShadergenError
from shadergen.extras import require_extra

require_extra("run", "numpy")

from shadergen.runtime.session import Runtime  # noqa: E402

__all__ = ["Runtime", "ShadergenError"]
