"""GLSL to SPIR-V through glslang, then spirv-val, reflection and lint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.spirv.errors import ModulePastLimit, UnreadableModule
from shadergen.spirv.module import Module, is_whole
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.glslang_log import read_log
from shadergen.validate.lint import lint
from shadergen.validate.shader import Batch, ToolMessage, ValidationResult, ValidatorFault
from shadergen.validate.spirv_opt import spirv_opt
from shadergen.validate.spirv_val import spirv_val


@dataclass
class _Compiled:
    """The modules and the compiler's messages, each by its shader's place in the batch."""

    modules: dict[int, bytes] = field(default_factory=dict)
    messages: dict[int, list[ToolMessage]] = field(default_factory=dict)

    def failures(self) -> dict[int, list[ToolMessage]]:
        return {i: said for i, said in self.messages.items() if i not in self.modules}


@dataclass(frozen=True)
class Glslang:
    """The GLSL validator: a compiler, and spirv-val for what it, or the `optimizer`, writes."""

    compiler: Tool
    checker: Tool | None
    identity: object
    target: str
    optimizer: Tool | None

    @property
    def batch_sizes(self) -> tuple[int, int]:
        return (48, 1000) if self.compiler.name == "glslc" else (1, 8)

    def check(self, batch: Batch) -> list[ValidationResult]:
        everything = range(len(batch.shaders))
        plain = self._compile(batch, everything)
        shipped, failures = plain.modules, plain.failures()
        if self.optimizer:
            # It strips names and unused bindings, so reflection reads the plain module.
            shipped = spirv_opt(self.optimizer, self.target, batch, shipped)
        if self.checker:
            refused = spirv_val(self.checker, self.target, batch, shipped)
            failures |= {index: [message] for index, message in refused.items()}
        results = [
            ValidationResult(failures[i])
            if i in failures
            else self._read(batch, i, plain.modules[i], shipped[i])
            for i in everything
        ]
        # A lint's warning gets its line from a second module, with debug information.
        warned = [i for i in everything if i not in failures and results[i].messages]
        for index, module in self._compile(batch, warned, "-g").modules.items():
            results[index].messages = self._read(batch, index, module, b"").messages
        for index in shipped.keys() - failures.keys():
            results[index].messages[:0] = plain.messages.get(index, [])
        return results

    def _read(self, batch: Batch, index: int, plain: bytes, shipped: bytes) -> ValidationResult:
        shader = batch.shaders[index]
        try:
            module = Module(plain)
            reflection = reflect(module, dict(shader.constants))
            if shader.stage == "comp" and reflection.workgroup_size is None:
                raise UnreadableModule("no entry point")
            return ValidationResult(lint(module, dict(shader.constants)), shipped, reflection)
        except ModulePastLimit as error:
            message = f"its SPIR-V cannot be read: {error}"
            return ValidationResult([ToolMessage(message, self.compiler.name)])
        except UnreadableModule:
            fault = ToolFault("wrote SPIR-V that cannot be read")
            raise ValidatorFault(self.compiler.name, shader, fault) from None

    def _compile(self, batch: Batch, indices: Sequence[int], *flags: str) -> _Compiled:
        together = self.compiler.name == "glslc"
        compiled = _Compiled()
        for group in [indices] if together and indices else [[index] for index in indices]:
            names = {index: batch.write(index, batch.shaders[index].stage) for index in group}
            if together:
                options = ["-c", f"--target-env={self.target}", *_stage_flag(batch, group)]
            else:
                output = f"{names[group[0]]}.spv"
                options = ["-V", "-C", "--target-env", self.target, "-o", output]
            self._call(batch, names, [*options, *flags], compiled)
        return compiled

    def _call(
        self, batch: Batch, names: dict[int, str], options: list[str], into: _Compiled
    ) -> None:
        """One process. Each of its shaders must end with a module or with an error."""
        try:
            done = batch.run([*self.compiler.command, *options, *names.values()])
            sound = done.status == 0
            fault = ToolFault(
                f"exited with status {done.status} but wrote no whole SPIR-V", done.output
            )
        except ToolFault as raised:
            sound, fault = False, raised
        said = read_log(fault.output, {name: batch.shaders[i].text for i, name in names.items()})
        failed = {name for name, own in said.items() if not all(each.warning for each in own)}
        for index, name in names.items():
            module = _take_module(batch.folder / name)
            if name in said:
                into.messages[index] = said[name]
            if name in failed:
                continue
            if not is_whole(module):
                raise ValidatorFault(self.compiler.name, batch.shaders[index], fault)
            into.modules[index] = module
        if not sound and not failed:
            raise ValidatorFault(self.compiler.name, batch.shaders[index], fault)


def _stage_flag(batch: Batch, indices: Sequence[int]) -> list[str]:
    """Unless glslc is told the stage, it preprocesses each file once more to look for a pragma."""
    shaders = [batch.shaders[index] for index in indices]
    plain = all(each.stage == "comp" and "shader_stage" not in each.text for each in shaders)
    return ["-fshader-stage=comp"] if plain else []


def _take_module(source: Path) -> bytes:
    """Read and remove a source's output. glslc makes 0.comp.spv of 0.comp, but 0.spv of 0.mesh."""
    for output in (source.with_name(f"{source.name}.spv"), source.with_suffix(".spv")):
        if output.is_file():
            module = output.read_bytes()
            output.unlink()
            return module
    return b""
