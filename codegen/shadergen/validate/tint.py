"""WGSL through Tint, Chrome's compiler, as far as a compute pipeline."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass

import msgspec

from shadergen.pack.manifest import Limits
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.shader import Batch, Shader, ToolMessage, ValidationResult, ValidatorFault

# Dawn's null device has only the default limits, but its refusals give the shader's own figure.
_SIZE = re.compile(r"workgroup_size\((\d+), (\d+), (\d+)\) that exceeds")
_FIGURES = (
    re.compile(r"number of workgroup invocations \((\d+)\)"),
    re.compile(r"use of workgroup storage \((\d+) bytes\)"),
    re.compile(r"number of storage buffers \((\d+)\)"),
)
_NOT_ONE_PIPELINE = re.compile(
    "Compatible entry point for stage|entry-point is defaulted|doesn't exist in the shader module|"
    "uninitialized pipeline overridable"
)
_DEEPEST_WORKGROUP = 64


class _Answer(msgspec.Struct):
    line: int
    column: int
    error: str | None
    refusals: list[str]


@dataclass(frozen=True)
class Tint:
    """The Tint validator. With `small`, figures are also reported from 128 invocations up."""

    tool: Tool
    identity: object
    small: bool
    batch_sizes = (200, 1000)

    def check(self, batch: Batch) -> list[ValidationResult]:
        jobs = [_job(batch.write(i, "wgsl"), shader) for i, shader in enumerate(batch.shaders)]
        (batch.folder / "jobs.json").write_text(json.dumps({"jobs": jobs, "small": self.small}))
        failure = None
        try:
            done = batch.run([*self.tool.command, "jobs.json"])
            fault = ToolFault(f"exited with status {done.status} and no result", done.output)
        except ToolFault as raised:
            failure = fault = raised
        results = []
        for index, shader in enumerate(batch.shaders):
            try:
                written = (batch.folder / f"{index}.wgsl.json").read_bytes()
                results.append(_result(msgspec.json.decode(written, type=_Answer), shader))
            except (OSError, ValueError):
                raise ValidatorFault("tint", shader, fault) from None
        if failure or done.status:
            raise ValidatorFault("tint", batch.shaders[-1], fault)
        return results


def _job(file: str, shader: Shader) -> dict[str, object]:
    bindings = None
    if shader.bindings is not None:
        storage = sum(kind != "uniform" for _, _, kind in shader.bindings)
        if storage <= WEBGPU.limits.storage_buffers:
            bindings = [{"group": g, "binding": b, "type": kind} for g, b, kind in shader.bindings]
    overrides = {name: float(value) for name, value in shader.constants}
    entries = shader.entry_points() if shader.loose else []
    return {"file": file, "bindings": bindings, "overrides": overrides, "entryPoints": entries}


def _result(answer: _Answer, shader: Shader) -> ValidationResult:
    if answer.error is not None:
        return ValidationResult(
            [ToolMessage(answer.error.strip().split("\n")[0], "tint", answer.line, answer.column)]
        )
    needs = []
    for refusal in answer.refusals:
        if any(figures := _figures(refusal)):
            needs.append(figures)
        elif not (shader.loose and _NOT_ONE_PIPELINE.search(refusal)):
            return ValidationResult([ToolMessage(_reason(refusal), "tint")])
    if not needs:
        return ValidationResult()
    invocations, memory, buffers = (min(max(each), 2**32 - 1) for each in zip(*needs, strict=True))
    return ValidationResult(measured_limits=Limits(invocations, memory, buffers, 0))


def _figures(refusal: str) -> list[int]:
    figures = [int(found[1]) if (found := each.search(refusal)) else 0 for each in _FIGURES]
    if (size := _SIZE.search(refusal)) and int(size[3]) <= _DEEPEST_WORKGROUP:
        figures[0] = math.prod(map(int, size.groups()))
    return figures


def _reason(refusal: str) -> str:
    reason, *context = refusal.split("\n")
    reason = re.sub(r"\s*\[[^\]]*\(unlabeled\)\]", "", reason)
    if entry := re.search(r"@group\(\d+\) @binding\(\d+\)", "\n".join(context)):
        return f"{entry[0]} disagrees with the spec: {reason}"
    return reason
