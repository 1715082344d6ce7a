"""SPIR-V through spirv-val."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from shadergen.spirv.errors import UnreadableModule
from shadergen.spirv.module import MAGIC, Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import Finished, ToolFault
from shadergen.validate.lint import lint
from shadergen.validate.shader import Batch, ToolMessage, ValidationResult, ValidatorFault

# spirv-val prints nothing on success, which looks the same as not running. So each batch holds
# one module that is cut short, and counts only if the tool rejects it.
_CANARY = "canary.spv"
_ERROR = re.compile(r"^error: ", re.MULTILINE)
_NAMED = re.compile(r"^error: modules[/\\](\d+)\.spv:", re.MULTILINE)


@dataclass(frozen=True)
class SpirvVal:
    """Validates SPIR-V that was compiled elsewhere. A loose module is also reflected and linted."""

    tool: Tool
    identity: object
    target: str
    batch_sizes = (200, 1000)

    def check(self, batch: Batch) -> list[ValidationResult]:
        modules = dict(enumerate(bytes.fromhex(shader.text) for shader in batch.shaders))
        messages = spirv_val(self.tool, self.target, batch, modules)
        return [
            ValidationResult([messages[index]])
            if index in messages
            else _read(module)
            if shader.loose
            else ValidationResult()
            for (index, module), shader in zip(modules.items(), batch.shaders, strict=True)
        ]


def _read(data: bytes) -> ValidationResult:
    """A module's warnings and reflection. Valid SPIR-V that cannot be read has neither."""
    try:
        module = Module(data)
        # Its lines, if it has any, are those of a source that is not here.
        warnings = [replace(each, line=0) for each in lint(module, {})]
        return ValidationResult(warnings, b"", reflect(module, {}))
    except UnreadableModule:
        return ValidationResult()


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
        return batch.run([*tool.command, *options, name], silent=name == folder.name)

    fault, suspects = None, list(modules)
    try:
        output = ask("modules").output
        named = {int(index) for index in _NAMED.findall(output)} & modules.keys()
        if _CANARY in output and len(_ERROR.findall(output)) <= len(_NAMED.findall(output)) + 1:
            if len(output.strip().splitlines()) == 1:
                return {}
            suspects = sorted(named) or suspects
    except ToolFault as raised:
        fault = raised
    # One at a time: for each module's own message, or for a version that cannot read a folder.
    messages = {}
    for index in suspects:
        try:
            done = ask(f"modules/{index}.spv")
            if index == suspects[0] and not ask(f"modules/{_CANARY}").status:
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
