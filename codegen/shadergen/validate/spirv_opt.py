"""Making SPIR-V smaller with spirv-opt."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.spirv.module import is_whole
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.shader import Batch, ValidatorFault

# Those of `-O` that remove code. Its inlining and unrolling make a large kernel two or three times
# as large, and a driver does both itself.
_PASSES = (
    "eliminate-dead-functions",
    "private-to-local",
    "scalar-replacement=100",
    "ssa-rewrite",
    "eliminate-dead-code-aggressive",
    "ccp",
    "simplify-instructions",
    "redundancy-elimination",
    "vector-dce",
    "eliminate-dead-inserts",
    "eliminate-dead-branches",
    "if-conversion",
    "simplify-instructions",
    "eliminate-dead-code-aggressive",
    "merge-blocks",
    "cfg-cleanup",
    "strip-debug",
    "compact-ids",
)


def spirv_opt(
    tool: Tool, target: str, batch: Batch, modules: Mapping[int, bytes]
) -> dict[int, bytes]:
    """Each module, optimised, by its shader's place in the batch. spirv-val must see them next."""
    options = [f"--target-env={target}", "--skip-validation", *(f"--{name}" for name in _PASSES)]
    optimised = {}
    for index, module in modules.items():
        plain, output = batch.folder / f"{index}.plain", batch.folder / f"{index}.optimised"
        plain.write_bytes(module)
        try:
            done = batch.run([*tool.command, *options, plain.name, "-o", output.name])
            optimised[index] = output.read_bytes() if output.is_file() else b""
            if done.status or not is_whole(optimised[index]):
                what = f"exited with status {done.status} but wrote no whole SPIR-V"
                raise ToolFault(what, done.output)
        except ToolFault as fault:
            raise ValidatorFault(tool.name, batch.shaders[index], fault) from None
    return optimised
