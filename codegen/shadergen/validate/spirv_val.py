"""SPIR-V through spirv-val."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.spirv.module import MAGIC
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import Finished, ToolFault
from shadergen.validate.shader import Batch, ToolMessage, ValidationResult, ValidatorFault

# spirv-val prints nothing on success, which looks the same as not running. So each batch holds
# one module that is cut short, and counts only if the tool rejects it.
_CANARY = "canary.spv"


@dataclass(frozen=True)
class SpirvVal:
    """The validator of SPIR-V that was compiled elsewhere."""

    tool: Tool
    identity: object
    target: str
    batch_sizes = (200, 1000)

    def check(self, batch: Batch) -> list[ValidationResult]:
        modules = dict(enumerate(bytes.fromhex(shader.text) for shader in batch.shaders))
        messages = spirv_val(self.tool, self.target, batch, modules)
        return [
            ValidationResult([messages[index]] if index in messages else []) for index in modules
        ]


def spirv_val(
    tool: Tool, target: str, batch: Batch, modules: Mapping[int, bytes]
) -> dict[int, ToolMessage]:
    """The faults of the modules, which are keyed by their shaders' places in the batch."""
    if not modules:
        return {}
    folder = batch.folder / "modules"
    folder.mkdir(exist_ok=True)
    (folder / _CANARY).write_bytes(MAGIC)
    for index, module in modules.items():
        (folder / f"{index}.spv").write_bytes(module)

    def ask(name: str) -> Finished:
        # Only a shader that enables GL_EXT_scalar_block_layout gets that layout from glslang.
        options = ["--target-env", target, "--scalar-block-layout"]
        return batch.run([*tool.command, *options, name])

    fault = None
    try:
        lines = ask("modules").output.strip().splitlines()
        if len(lines) == 1 and _CANARY in lines[0]:
            return {}
    except ToolFault as raised:
        fault = raised
    # One at a time: to tell which failed, or for a version that cannot read a folder.
    messages = {}
    for index in modules:
        try:
            done = ask(f"modules/{index}.spv")
            if index == min(modules) and not ask(f"modules/{_CANARY}").status:
                raise ToolFault("passed a broken module, so its approval counts for nothing")
        except ToolFault as own:
            raise ValidatorFault("spirv-val", batch.shaders[index], own) from None
        if done.status:
            first = done.output.strip().split("\n")[0] or f"exited with status {done.status}"
            messages[index] = ToolMessage(
                re.sub(r"^error: (\S+|line \d+): ", "", first), "spirv-val"
            )
    if fault:
        raise ValidatorFault("spirv-val", batch.shaders[min(modules)], fault)
    return messages
