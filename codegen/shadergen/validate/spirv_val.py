"""SPIR-V through spirv-val."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.spirv.module import MAGIC
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import Finished, ToolFault
from shadergen.validate.verdict import Batch, Problem, ShaderFault, Verdict

# Silence is spirv-val's approval, so it must also be heard to refuse a module that is cut short.
_CANARY = "canary.spv"


@dataclass(frozen=True)
class SpirvVal:
    """For modules that were compiled elsewhere."""

    tool: Tool
    identity: object
    target: str
    batch_sizes = (200, 1000)

    def check(self, batch: Batch) -> list[Verdict]:
        modules = dict(enumerate(bytes.fromhex(shader.text) for shader in batch.shaders))
        problems = spirv_val(self.tool, self.target, batch, modules)
        return [Verdict([problems[index]] if index in problems else []) for index in modules]


def spirv_val(
    tool: Tool, target: str, batch: Batch, modules: Mapping[int, bytes]
) -> dict[int, Problem]:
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
        options = ["--target-env", f"vulkan{target}", "--scalar-block-layout"]
        return batch.run([*tool.command, *options, name])

    fault = None
    try:
        lines = ask("modules").output.strip().splitlines()
        if len(lines) == 1 and _CANARY in lines[0]:
            return {}
    except ToolFault as raised:
        fault = raised
    # One at a time: to tell which failed, or for a version that cannot read a folder.
    problems = {}
    for index in modules:
        try:
            done = ask(f"modules/{index}.spv")
            if index == min(modules) and not ask(f"modules/{_CANARY}").status:
                raise ToolFault("passed a broken module, so its verdict counts for nothing")
        except ToolFault as own:
            raise ShaderFault("spirv-val", batch.shaders[index], own) from None
        if done.status:
            first = done.output.strip().split("\n")[0] or f"exited with status {done.status}"
            problems[index] = Problem(re.sub(r"^error: (\S+|line \d+): ", "", first), "spirv-val")
    if fault:
        raise ShaderFault("spirv-val", batch.shaders[min(modules)], fault)
    return problems
