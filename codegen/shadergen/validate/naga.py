"""WGSL through naga."""

from __future__ import annotations

import re
from dataclasses import dataclass

from shadergen.spirv.errors import ModulePastLimit, UnreadableModule
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.lint import lint
from shadergen.validate.shader import Batch, ToolMessage, ValidationResult, ValidatorFault

# naga prints nothing on success, which looks the same as not running. So each batch ends with one
# invalid file, and counts only if naga rejects it.
_CANARY = "canary.wgsl"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SECTION = re.compile(r"^Error validating (\S+):$", re.MULTILINE)
_PLACE = re.compile(r"┌─ .*:(\d+):(\d+)$", re.MULTILINE)
_HEADLINE = re.compile(r"error: (.+)")
_CAUSE = re.compile(r"^\s*= (?!note)(.+)", re.MULTILINE)
_LABEL = re.compile(
    r"^\s*(\d+) │[^\n]*\n(?:[ \t]*│[^\n^]*\n)*?[ \t]*│ ([^\n^]*)\^+ *(.*)", re.MULTILINE
)


@dataclass(frozen=True)
class Naga:
    """The naga validator."""

    tool: Tool
    identity: object
    batch_sizes = (32, 400)

    def check(self, batch: Batch) -> list[ValidationResult]:
        names = [batch.write(index, "wgsl") for index in range(len(batch.shaders))]
        (batch.folder / _CANARY).write_text("fn")
        try:
            reports = self._reports(batch, names)
        except ToolFault as fault:
            # One at a time, to tell which shader it was. If none before, then the last.
            for name, shader in zip(names[:-1], batch.shaders, strict=False):
                try:
                    self._reports(batch, [name])
                except ToolFault as own:
                    raise ValidatorFault("naga", shader, own) from None
            raise ValidatorFault("naga", batch.shaders[-1], fault) from None
        return [
            ValidationResult([_message(reports[name])] if name in reports else []) for name in names
        ]

    def _reports(self, batch: Batch, names: list[str]) -> dict[str, str]:
        done = batch.run(
            [*self.tool.command, "--bulk-validate", *names, _CANARY], silent=len(names) > 1
        )
        _, *pieces = _SECTION.split(_COLOUR.sub("", done.output))
        reports = dict(zip(pieces[::2], pieces[1::2], strict=True))
        if _CANARY not in reports:
            raise ToolFault(f"exited with status {done.status} and no result", done.output)
        return reports


@dataclass(frozen=True)
class NagaReflection:
    """Reflects and lints valid WGSL by way of naga's SPIR-V, which is not fit to ship."""

    tool: Tool
    identity: object
    keep_spirv: bool = False
    batch_sizes = (8, 32)

    def check(self, batch: Batch) -> list[ValidationResult]:
        results = []
        for index, shader in enumerate(batch.shaders):
            overrides = [f"{name}={float(value)}" for name, value in shader.constants]
            options = ["-g", *(["--override", ",".join(overrides)] if overrides else [])]
            if shader.entry_point:
                options += ["--compact", "--entry-point", shader.entry_point]
            output = batch.folder / f"{index}.spv"
            try:
                done = batch.run(
                    [*self.tool.command, *options, batch.write(index, "wgsl"), output.name]
                )
                if done.status:
                    results.append(ValidationResult([_message(_COLOUR.sub("", done.output))]))
                else:
                    code = output.read_bytes()
                    module, kept = Module(code), code if self.keep_spirv else b""
                    warnings = lint(module, {}, from_wgsl=True)
                    results.append(
                        ValidationResult(warnings, kept, reflect(module, {}).for_webgpu())
                    )
            except ToolFault as fault:
                raise ValidatorFault("naga", shader, fault) from None
            except ModulePastLimit as error:
                message = f"its SPIR-V cannot be read: {error}"
                results.append(ValidationResult([ToolMessage(message, "naga")]))
            except (OSError, UnreadableModule):
                raise ValidatorFault("naga", shader, ToolFault("wrote no valid SPIR-V")) from None
        return results


def _message(report: str) -> ToolMessage:
    headline, place = _HEADLINE.search(report), _PLACE.search(report)
    if headline is None:
        return ToolMessage(report.strip(), "naga")
    message = headline[1].replace("for identifier: ", "for ")
    line, column = (int(place[1]), int(place[2])) if place else (0, 0)
    if causes := _CAUSE.findall(report):
        # A validation error starts at the whole function. Its last span and cause are the point.
        message = causes[-1].strip()
        # A span of several lines, such as the function's own, ends with a corner.
        if labels := [each for each in _LABEL.findall(report) if "╰" not in each[1]]:
            line, column = int(labels[-1][0]), 0
    return ToolMessage(message, "naga", line, column)
