"""GPUs that need not be here: Mesa's real driver compiles for each, over a shim of the kernel."""

from __future__ import annotations

from dataclasses import dataclass

from shadergen.diagnostics import ShadergenError
from shadergen.toolchain.pins import GPU_COMPILERS, INTEL_SHIM


@dataclass(frozen=True)
class AbsentGpu:
    """Mesa's names for a GPU's Vulkan driver and its shim, and the variable that picks the chip."""

    driver: str
    shim: str
    chip: str = ""

    def launcher(self) -> list[str]:
        """The words before a program's own that make this the only GPU that it sees."""
        if not GPU_COMPILERS.installed():
            raise ShadergenError(
                "the compilers of other GPUs are not installed",
                notes=["`shadergen toolchain install --gpus` gets them"],
            )
        if self.shim == "intel" and not INTEL_SHIM.installed():
            raise ShadergenError(
                "the compiler for Intel's GPUs is not installed",
                notes=["`shadergen toolchain install --gpus` builds it, or says what is missing"],
            )
        root = GPU_COMPILERS.folder / "usr"
        libraries = root / "lib/x86_64-linux-gnu"
        return [
            "env",
            *self.chip.split(),
            f"VK_DRIVER_FILES={root}/share/vulkan/icd.d/{self.driver}_icd.json",
            # The drivers need a newer C library than many systems have, so they bring their own.
            str(libraries / "ld-linux-x86-64.so.2"),
            *("--library-path", f"{libraries}:{INTEL_SHIM.folder}"),
            # A path here would be split at its spaces.
            *("--preload", f"lib{self.shim}_noop_drm_shim.so"),
        ]


GPUS = {
    "rdna2": AbsentGpu("radeon", "amdgpu", "AMDGPU_GPU_ID=navi21"),
    "rdna3": AbsentGpu("radeon", "amdgpu", "AMDGPU_GPU_ID=navi31"),
    "rdna4": AbsentGpu("radeon", "amdgpu", "AMDGPU_GPU_ID=gfx1201"),
    "apple-m1": AbsentGpu("asahi", "asahi"),
    "adreno-750": AbsentGpu("freedreno", "freedreno", "FD_GPU_ID=750"),
    "intel-lunar-lake": AbsentGpu("intel", "intel", "INTEL_STUB_GPU_PLATFORM=lnl"),
}
