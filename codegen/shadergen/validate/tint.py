"""WGSL through Tint, Chrome's compiler, as far as a compute pipeline."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import re
from collections import Counter
from dataclasses import dataclass

import msgspec

from shadergen.diagnostics import counted
from shadergen.languages import Dialect
from shadergen.pack.manifest import Limits
from shadergen.toolchain.locate import Tool
from shadergen.toolchain.process import ToolFault
from shadergen.translate import TranslationError
from shadergen.validate import tint_probes
from shadergen.validate.dialects import is_experimental
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.shader import (
    COMPILER_WARNING,
    Batch,
    Shader,
    ToolMessage,
    ValidationResult,
    ValidatorFault,
)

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
_PAST_A_LIMIT = re.compile("infringes limits|exceeds the maximum")
# The null device claims subgroups of up to 128, which says nothing about a real device.
_NULL_DEVICE_ONLY = "must be a multiple of the device maxSubgroupSize"
_DEEPEST_WORKGROUP = 64


class _Message(msgspec.Struct):
    """A `GPUCompilationMessage`. One of the kind `info` is a note on the message before it."""

    kind: str
    line: int
    column: int
    message: str


class _Answer(msgspec.Struct):
    messages: list[_Message]
    refusals: list[str]
    probed: list[str] = []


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
    stages = shader.entry_points() if shader.loose else {}
    entries = [name for name, stage in stages.items() if stage == "compute"]
    probes = None
    if shader.measured:
        names = [tint_probes.SIZE_PROBE, tint_probes.MEMORY_PROBE]
        with contextlib.suppress(ValueError, LookupError, TranslationError):  # Tint will say why
            probes = {"code": tint_probes.probes(shader.text), "entryPoints": names}
    return {
        "file": file,
        "probes": probes,
        "bindings": bindings,
        "overrides": overrides,
        "entryPoints": entries,
        "experimental": shader.dialect == Dialect.TINT and is_experimental(shader.text),
    }


def _result(answer: _Answer, shader: Shader) -> ValidationResult:
    result = ValidationResult(_messages(answer.messages))
    needs = []
    for refusal in answer.refusals:
        if any(figures := _figures(refusal)):
            needs.append(figures)
        elif _PAST_A_LIMIT.search(refusal):
            return ValidationResult([ToolMessage(_reason(refusal), "tint", device_limit=True)])
        elif not _is_beside_the_point(refusal, shader):
            return ValidationResult([ToolMessage(_reason(refusal), "tint")])
    probed = "\n".join(answer.probed)
    if (size := _SIZE.search(probed)) and (memory := _FIGURES[1].search(probed)):
        x, y, z = int(size[1]) - tint_probes.EXTRA_WIDTH, int(size[2]), int(size[3])
        result.workgroup_size = x, y, z
        needs.append([x * y * z, int(memory[1]) - tint_probes.EXTRA_BYTES, 0])
    if needs:
        invocations, shared, buffers = (min(max(n), 2**32 - 1) for n in zip(*needs, strict=True))
        result.measured_limits = Limits(invocations, shared, buffers, 0)
    return result


def _is_beside_the_point(refusal: str, shader: Shader) -> bool:
    """Whether Dawn's refusal of a pipeline says nothing against the shader itself.

    A loose file need not be one pipeline, and its `constants` only stand in for real values.
    """
    if _NULL_DEVICE_ONLY in refusal:
        return True
    return shader.loose and bool(shader.constants or _NOT_ONE_PIPELINE.search(refusal))


def _messages(said: list[_Message]) -> list[ToolMessage]:
    messages: list[ToolMessage] = []
    for each in said:
        first, *rest = each.message.strip().split("\n")
        if each.kind != "info":
            warning = COMPILER_WARNING if each.kind == "warning" else None
            notes = [(0, line.strip()) for line in rest if line.strip()]
            messages.append(ToolMessage(first, "tint", each.line, each.column, warning, notes))
        elif messages:
            messages[-1].notes.append((each.line, first))
    return _without_repeats(messages)


def _without_repeats(messages: list[ToolMessage]) -> list[ToolMessage]:
    """Each warning once, with a count. Tint warns at every use of something deprecated."""
    counts = Counter(each.message for each in messages if each.warning)
    kept = []
    for each in messages:
        count = counts.pop(each.message, 0) if each.warning else 1
        if count > 1:
            each.notes.append((0, f"and in {counted(count - 1, 'more place')} of this shader"))
        kept += [each] if count else []
    return kept


def _figures(refusal: str) -> list[int]:
    figures = [int(found[1]) if (found := each.search(refusal)) else 0 for each in _FIGURES]
    if (size := _SIZE.search(refusal)) and int(size[3]) <= _DEEPEST_WORKGROUP:
        figures[0] = math.prod(map(int, size.groups()))
    return figures


def _reason(refusal: str) -> str:
    reason, *context = refusal.split("\n")
    reason = re.sub(r"\s*\[[^\]]*\(unlabeled\)\]", "", reason)
    if reason.endswith(":"):
        # The causes follow as a list, which an empty line ends.
        causes = [line.strip(" -") for line in itertools.takewhile(str.strip, context)]
        return f"{reason} {' '.join(causes)}"
    if entry := re.search(r"@group\(\d+\) @binding\(\d+\)", "\n".join(context)):
        return f"{entry[0]} disagrees with the spec: {reason}"
    return reason
