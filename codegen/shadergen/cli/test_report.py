"""What `shadergen test` prints after its diagnostics."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shadergen.cli.harness_options import SANITIZER
from shadergen.diagnostics import counted
from shadergen.expressions.tree import Argument
from shadergen.pack.manifest import Value, spell_values

if TYPE_CHECKING:
    from shadergen.harness.testing.results import Result


@dataclass(frozen=True)
class Coverage:
    """How many variants were asked for, how many of those were sampled, and this shard's share.

    `at_one_value` has, for each op, the axes and attributes that never varied.
    """

    sample: str | None
    seed: int
    shard: tuple[int, int]
    offered: int
    sampled: int
    in_shard: int
    at_one_value: dict[str, dict[str, Value | Argument]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        """What was left out, if anything was."""
        lines = []
        if self.sample:
            share = f"{self.sampled:,} of {counted(self.offered, 'variant')}"
            lines.append(f"sampled {share}, {self.sample}, with seed {self.seed}")
        if self.shard[1] > 1:
            share = f"{self.in_shard:,} of {counted(self.sampled, 'variant')}"
            lines.append(f"shard {self.shard[0]}/{self.shard[1]} has {share}")
        unvaried = self.at_one_value.items()
        return [*lines, *(f"{op} ran only with {spell_values(values)}" for op, values in unvaried)]


def facts(results: list[Result], coverage: Coverage) -> dict[str, object]:
    """The report's keys in JSON."""
    sample = {"variants": coverage.sampled, "of": coverage.offered, "seed": coverage.seed}
    return {
        "devices": _devices(results),
        "sample": coverage.sample and {"method": coverage.sample, **sample},
        "atOneValue": coverage.at_one_value,
        "cached": [
            {"variant": each.task.variant, "backend": each.task.backend}
            for each in results
            if each.cached
        ],
        "results": [_row(result) for result in results],
    }


def summary(results: list[Result], coverage: Coverage) -> list[str]:
    """The report's lines as text."""
    devices = [f"{backend}: {device}" for backend, device in sorted(_devices(results).items())]
    lines = [*devices, *coverage.lines()]
    if cached := sum(each.cached for each in results):
        lines.append(
            f"cached: {cached:,} passed before and are unchanged; --no-cache runs them again"
        )
    return [*lines, *_sanitizer_lines(results), *_totals(results)]


def _devices(results: list[Result]) -> dict[str, str]:
    return {each.task.backend: each.report.device for each in results if each.report.device}


def _row(result: Result) -> dict[str, object]:
    task, found = result.task, result.sanitized
    return {
        "op": task.op,
        "variant": task.variant,
        "backend": task.backend,
        "language": task.source_language,
        "status": result.status,
        "calls": result.report.calls,
        "message": result.message,
        "sanitizer": found
        and {"status": found.status, "calls": found.calls, "message": found.message}
        | {"finding": found.finding},
    }


def _sanitizer_lines(results: list[Result]) -> list[str]:
    reports = [result.sanitized for result in results if result.sanitized]
    if not reports:
        return []
    counts = Counter(report.status for report in reports)
    calls = counted(sum(report.calls for report in reports), "call")
    if too_large := sum(report.too_large for report in reports):
        calls += f" ({too_large:,} more were too large)"
    totals = f"{counts['passed']} clean, {counts['failed']} failed, {counts['skipped']} skipped"
    skipped = Counter(report.message for report in reports if report.status == "skipped")
    return [f"sanitizer: {totals}, in {calls}", *(f"  {n:,} {why}" for why, n in skipped.items())]


def _totals(results: list[Result]) -> list[str]:
    counts = Counter(result.status for result in results)
    on_drivers = [result for result in results if result.task.backend != SANITIZER]
    skipped = Counter(each.report.message for each in on_drivers if each.status == "skipped")
    calls = sum(result.report.calls for result in results)
    variants = len({result.task.variant for result in results})
    return [
        *(f"skipped {counted(count, 'variant')}; each {why}" for why, count in skipped.items()),
        f"{counted(calls, 'call')} of {counted(variants, 'variant')}",
        f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped",
    ]
