"""WGSL through naga."""

from __future__ import annotations

import re
from dataclasses import dataclass

from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.verdict import Batch, Problem, ShaderFault, Verdict

# naga says nothing of a good file, and neither does a tool that has done nothing. So every batch
# ends with a bad file, and counts only if that one is refused.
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
    tool: Tool
    identity: object
    batch_sizes = (32, 400)

    def check(self, batch: Batch) -> list[Verdict]:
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
                    raise ShaderFault("naga", shader, own) from None
            raise ShaderFault("naga", batch.shaders[-1], fault) from None
        return [Verdict([_problem(reports[name])] if name in reports else []) for name in names]

    def _reports(self, batch: Batch, names: list[str]) -> dict[str, str]:
        done = batch.run([*self.tool.command, "--bulk-validate", *names, _CANARY])
        _, *pieces = _SECTION.split(_COLOUR.sub("", done.output))
        reports = dict(zip(pieces[::2], pieces[1::2], strict=True))
        if _CANARY not in reports:
            raise ToolFault(f"exited with status {done.status} and no verdict", done.output)
        return reports


@dataclass(frozen=True)
class NagaReflection:
    """Reflects valid WGSL by way of naga's SPIR-V, which is not fit to ship."""

    tool: Tool
    identity: object
    batch_sizes = (8, 32)

    def check(self, batch: Batch) -> list[Verdict]:
        verdicts = []
        for index, shader in enumerate(batch.shaders):
            overrides = [f"{name}={float(value)}" for name, value in shader.constants]
            options = ["-g", *(["--override", ",".join(overrides)] if overrides else [])]
            output = batch.folder / f"{index}.spv"
            try:
                done = batch.run(
                    [*self.tool.command, *options, batch.write(index, "wgsl"), output.name]
                )
                if done.status:
                    verdicts.append(Verdict([_problem(_COLOUR.sub("", done.output))]))
                else:
                    reflection = reflect(Module(output.read_bytes()), {}).for_webgpu()
                    verdicts.append(Verdict(reflection=reflection))
            except ToolFault as fault:
                raise ShaderFault("naga", shader, fault) from None
            except (OSError, ValueError, LookupError):
                raise ShaderFault("naga", shader, ToolFault("wrote no valid SPIR-V")) from None
        return verdicts


def _problem(report: str) -> Problem:
    headline, place = _HEADLINE.search(report), _PLACE.search(report)
    if headline is None:
        return Problem(report.strip(), "naga")
    message = headline[1].replace("for identifier: ", "for ")
    line, column = (int(place[1]), int(place[2])) if place else (0, 0)
    if causes := _CAUSE.findall(report):
        # A validation error starts at the whole function. Its last span and cause are the point.
        message = causes[-1].strip()
        if labels := _LABEL.findall(report):
            line, column = int(labels[-1][0]), 0
    return Problem(message, "naga", line, column)
