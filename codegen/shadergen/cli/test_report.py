"""What `shadergen test` prints after its diagnostics."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from shadergen.cli.harness_options import SANITIZER
from shadergen.diagnostics import counted

if TYPE_CHECKING:
    from shadergen.harness.testing.results import Result


def facts(results: list[Result]) -> dict[str, object]:
    """The report's keys in JSON."""
    return {"devices": _devices(results), "results": [_row(result) for result in results]}


def summary(results: list[Result]) -> list[str]:
    """The report's lines as text."""
    devices = [f"{backend}: {device}" for backend, device in sorted(_devices(results).items())]
    return [*devices, *_sanitizer_lines(results), *_totals(results)]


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
