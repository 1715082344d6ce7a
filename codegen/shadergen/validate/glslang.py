"""GLSL to SPIR-V through glslang, then spirv-val, reflection and lint."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.spirv.module import Module, is_whole
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.lint import lint
from shadergen.validate.shader import Batch, ToolMessage, ValidationResult, ValidatorFault
from shadergen.validate.spirv_val import spirv_val

_GLSLC_ERROR = re.compile(r"^(\d+)\.\w+(?::(\d+))?: error: (.+)$", re.MULTILINE)
_VALIDATOR_ERROR = re.compile(r"^ERROR: (?:\S+:(\d+): )?(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Glslang:
    compiler: Tool
    checker: Tool | None
    identity: object
    target: str
    optimize: bool

    @property
    def batch_sizes(self) -> tuple[int, int]:
        return (48, 400) if self.compiler.name == "glslc" else (1, 8)

    def check(self, batch: Batch) -> list[ValidationResult]:
        everything = range(len(batch.shaders))
        plain, errors = self._compile(batch, everything, None)
        # The optimiser strips names and unused bindings, so reflection reads the plain module.
        shipped = plain
        if self.optimize:
            shipped, more = self._compile(batch, list(plain), "optimize")
            errors |= more
        if self.checker:
            errors |= spirv_val(self.checker, self.target, batch, shipped)
        results = [
            ValidationResult([errors[i]])
            if i in errors
            else self._read(batch, i, plain[i], shipped[i])
            for i in everything
        ]
        warned = [i for i in everything if i not in errors and results[i].messages]
        for index, module in self._compile(batch, warned, "debug")[0].items():
            results[index].messages = self._read(batch, index, module, b"").messages
        return results

    def _read(self, batch: Batch, index: int, plain: bytes, shipped: bytes) -> ValidationResult:
        shader = batch.shaders[index]
        try:
            module = Module(plain)
            reflection = reflect(module, dict(shader.constants))
            if shader.stage == "comp" and reflection.workgroup_size is None:
                raise ValueError("no entry point")
            return ValidationResult(lint(module, dict(shader.constants)), shipped, reflection)
        except (ValueError, LookupError, TypeError):
            fault = ToolFault("wrote SPIR-V that cannot be read")
            raise ValidatorFault(self.compiler.name, shader, fault) from None

    def _compile(
        self, batch: Batch, indices: Sequence[int], mode: str | None
    ) -> tuple[dict[int, bytes], dict[int, ToolMessage]]:
        together = self.compiler.name == "glslc"
        flags = {None: [], "debug": ["-g"], "optimize": ["-O" if together else "-Os"]}[mode]
        modules: dict[int, bytes] = {}
        errors: dict[int, ToolMessage] = {}
        for group in [indices] if together and indices else [[index] for index in indices]:
            names = {index: batch.write(index, batch.shaders[index].stage) for index in group}
            if together:
                options = ["-c", f"--target-env={self.target}"]
            else:
                options = ["-V", "--target-env", self.target, "-o", f"{names[group[0]]}.spv"]
            self._call(batch, names, [*options, *flags], modules, errors)
        return modules, errors

    def _call(
        self,
        batch: Batch,
        names: dict[int, str],
        options: list[str],
        modules: dict[int, bytes],
        errors: dict[int, ToolMessage],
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
        reported = self._errors(fault.output, next(iter(names)))
        for index, name in names.items():
            output = batch.folder / f"{name}.spv"
            module = output.read_bytes() if output.is_file() else b""
            output.unlink(missing_ok=True)
            if index in reported:
                errors[index] = reported[index]
            elif is_whole(module):
                modules[index] = module
            else:
                raise ValidatorFault(self.compiler.name, batch.shaders[index], fault)
        if not sound and not reported:
            raise ValidatorFault(self.compiler.name, batch.shaders[index], fault)

    def _errors(self, output: str, only: int) -> dict[int, ToolMessage]:
        """Each shader's first error. The rest are, as a rule, its echoes."""
        if self.compiler.name == "glslc":
            found = _GLSLC_ERROR.findall(output)
        else:
            found = [(only, *each) for each in _VALIDATOR_ERROR.findall(output)]
        return {
            int(index): ToolMessage(_reworded(message), "glslang", int(line or 0))
            for index, line, message in reversed(found)
        }


def _reworded(message: str) -> str:
    """`'gama' : undeclared identifier` reads better with the token last."""
    token, colon, rest = message.strip().partition("' : ")
    if not colon or not token.startswith("'"):
        return message.strip()
    rest = " ".join(rest.split())
    return f"{rest}: `{token[1:]}`" if token[1:].strip() and token != "'#error" else rest
