"""Testing, timing and tuning a pack on a device."""

from shadergen.toolchain.cxx_library import prefer_managed

prefer_managed()
