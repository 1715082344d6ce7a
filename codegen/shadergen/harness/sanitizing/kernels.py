"""A pack's shaders as the sanitizer's kernels: its SPIR-V as it is, and its WGSL through naga."""

from __future__ import annotations

import tempfile
from pathlib import Path

from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Pass
from shadergen.pack.reader import Pack
from shadergen.sanitizer.session import Kernel
from shadergen.toolchain import process
from shadergen.toolchain.locate import program

# The oldest Vulkan that takes each minor version of SPIR-V.
_TARGET_ENVS = ("vulkan1.0", *["vulkan1.1"] * 3, *["vulkan1.2"] * 2, "vulkan1.3")


class NotCompiled(Exception):
    """There is no SPIR-V to be had. `str()` says why, as a sentence about a variant."""


def kernel_of(pack: Pack, step: Pass, language: Language) -> Kernel:
    """A pass's kernel. One from WGSL has debug information, and the pack's own SPIR-V has none."""
    file = step.files.get(language, Dialect.NAGA)
    assert file is not None
    if language == Language.SPIRV:
        return Kernel(step.name, pack.read(file), _constants(step))
    if (naga := program("naga")) is None:
        raise NotCompiled("needs naga-cli; `shadergen toolchain install` gets it")
    overrides = ",".join(f"{name}={value}" for name, value in step.overrides.items())
    options = ["-g", *(["--override", overrides] if overrides else [])]
    # naga's default bounds policy is `Unchecked`. The others would hide stray accesses.
    spirv = _compile([str(naga), *options, "in.wgsl", "out.spv"], "in.wgsl", pack.read(file))
    return Kernel(step.name, spirv, from_wgsl=True)


def with_lines(pack: Pack, step: Pass, kernel: Kernel) -> Kernel:
    """The kernel of a pass's SPIR-V, compiled again from its GLSL with debug information."""
    target = _TARGET_ENVS[min(kernel.module.version[1], len(_TARGET_ENVS) - 1)]
    if compiler := program("glslc"):
        options = [f"--target-env={target}"]
    elif compiler := program("glslangValidator"):
        options = ["-V", "--target-env", target]
    if compiler is None or step.files.glsl is None:
        raise NotCompiled("has no lines without a GLSL compiler")
    command = [str(compiler), "-g", *options, "-o", "out.spv", "in.comp"]
    return Kernel(
        step.name, _compile(command, "in.comp", pack.read(step.files.glsl)), _constants(step)
    )


def _constants(step: Pass) -> dict[str, float]:
    return {str(constant.id): constant.value for constant in step.constants}


def _compile(command: list[str], name: str, source: bytes) -> bytes:
    tool = Path(command[0]).stem
    with tempfile.TemporaryDirectory(prefix="shadergen-") as temporary:
        folder = Path(temporary)
        (folder / name).write_bytes(source)
        try:
            done = process.run(command, folder)
        except process.ToolFault as fault:
            raise NotCompiled(f"could not be compiled: {tool} {fault}") from None
        if done.status or not (folder / "out.spv").is_file():
            said = done.output.strip().partition("\n")[0][:200] or "nothing"
            raise NotCompiled(f"gets no SPIR-V from {tool}, which says: {said}")
        return (folder / "out.spv").read_bytes()
