"""Every shader on one GPU: its figures, or why it has none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.diagnostics import Diagnostic, Location, counted
from shadergen.pack.plan import Target, exceeded_limit
from shadergen.pack.selection import left_to_other_makers
from shadergen.stats.compiler import Compiler
from shadergen.stats.figures import Figures, figures_of
from shadergen.stats.messages import Compiled, Device
from shadergen.stats.shaders import ComputeShader, Shaders, Source
from shadergen.validate.runner import Progress

_NAMED_IN_NOTES = 5


@dataclass(frozen=True)
class Row:
    """One compiled shader. It has no `figures` if it failed, or if its driver is not known."""

    source: Source
    compiled: Compiled
    figures: Figures | None


@dataclass(frozen=True)
class GpuReport:
    """`unsupported` says, by name, why the GPU never gets a shader. `fresh` were not cached."""

    gpu: str
    device: Device
    rows: list[Row]
    unsupported: dict[str, str]
    fresh: int

    def diagnostics(self, *, deny_spills: bool) -> list[Diagnostic]:
        """An error for each failure, and a word on each template that spills."""
        found = [
            Diagnostic(f"{source.name}: the driver for {self.gpu} {failure}", source.where)
            for source, failure in ((row.source, row.compiled.failure) for row in self.rows)
            if failure
        ]
        spilling: dict[Location, list[str]] = defaultdict(list)
        for row in self.rows:
            if row.figures and row.figures.spills:
                evidence = ", ".join(f"{name} {n:,}" for name, n in row.figures.spills.items())
                spilling[row.source.where].append(f"{row.source.name}: {evidence}")
        for where, notes in spilling.items():
            message = f"registers spill on {self.gpu} in {counted(len(notes), 'shader')} (spills)"
            found.append(
                Diagnostic(message, where, _first_few(notes), "error" if deny_spills else "warning")
            )
        if any(not (row.figures or row.compiled.failure) for row in self.rows):
            message = f"cannot tell what spills on {self.gpu}: its driver's statistics are unknown"
            note = "`--format json` has them under the driver's own names"
            found.append(Diagnostic(message, None, (note,), "error" if deny_spills else "warning"))
        return found


def measure(shaders: Shaders, compiler: Compiler, processes: int, progress: Progress) -> GpuReport:
    """Compile each shader that a planner could select on the GPU, even if only as a fallback."""
    supported, unsupported, target = [], {}, compiler.device.target
    others = {
        (place, variant)
        for place, op in enumerate(shaders.ops)
        for variant in left_to_other_makers(op, target)
    }
    for shader in shaders.found:
        if reason := _obstacle(shader, target):
            unsupported[shader.source.name] = reason
        elif shader.source.variant in others:
            unsupported[shader.source.name] = "is meant for other makers' GPUs"
        else:
            supported.append(shader)
    results = compiler.compile([each.job for each in supported], processes, progress)
    rows = [
        Row(shader.source, compiled, figures_of(compiled.statistics))
        for shader, compiled in zip(supported, results, strict=True)
    ]
    return GpuReport(compiler.name, compiler.device, rows, unsupported, compiler.fresh)


def _obstacle(shader: ComputeShader, target: Target) -> str | None:
    if lacking := shader.features - target.features:
        return f"needs the feature `{min(lacking)}`"
    return exceeded_limit(shader.limits, target.limits)


def _first_few(notes: Sequence[str]) -> tuple[str, ...]:
    rest = len(notes) - _NAMED_IN_NOTES
    return (*notes[:_NAMED_IN_NOTES], *([f"and {rest:,} more"] if rest > 0 else []))
