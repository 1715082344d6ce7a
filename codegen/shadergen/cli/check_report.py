"""What `shadergen check` prints after its diagnostics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from shadergen.check.report import CheckReport, Finding, listed
from shadergen.cli.output import tool_lines
from shadergen.diagnostics import counted, shown


class BaselineUse(NamedTuple):
    """What a baseline did to a report.

    `known` counts the findings that the baseline hid, and `gone` its entries that had none.
    """

    path: Path
    known: int
    gone: int
    written: bool


def facts(
    report: CheckReport,
    findings: Sequence[Finding],
    skipped: tuple[str, ...],
    baseline: BaselineUse | None,
    settings: Path | None,
) -> dict[str, object]:
    errors = [each for each in findings if each.severity == "error"]
    failed = [p for e in errors for p in e.shaders or ([e.where.path] if e.where else [])]
    return {
        "checked": len(report.files),
        "validated": report.validated,
        "failed": sorted(set(map(shown, failed))),
        "packs": [shown(pack) for pack in report.packs],
        "specs": {shown(spec): variants for spec, variants in report.specs.items()},
        "includeOnly": [shown(path) for path in report.include_only],
        "excluded": [shown(path) for path in report.excluded],
        "notChecked": [
            {"file": shown(path), "reason": reason} for path, reason in report.not_checked.items()
        ],
        "remarks": [
            {"remark": text, "files": list(map(shown, paths))}
            for text, paths in report.remarks.items()
        ],
        "settings": settings and shown(settings),
        "baseline": baseline
        and {"file": shown(baseline.path), "known": baseline.known, "gone": baseline.gone},
        "tools": report.tools,
        "skipped": list(skipped),
    }


def summary(
    report: CheckReport,
    findings: Sequence[Finding],
    skipped: tuple[str, ...],
    baseline: BaselineUse | None,
) -> list[str]:
    by_reason = report.not_checked_by_reason()
    lines = [f"{text}: {listed(list(paths), 3)}" for text, paths in report.remarks.items()]
    lines += [f"NOT checked, as {why}: {listed(paths, 3)}" for why, paths in by_reason.items()]
    lines += [f"checked {counted(n, 'variant')} of {shown(s)}" for s, n in report.specs.items()]
    lines += tool_lines(report.tools, skipped)
    if baseline and baseline.written:
        lines.append(f"recorded {counted(baseline.known, 'finding')} in {shown(baseline.path)}")
    elif baseline:
        gone = f"; --write-baseline would drop {baseline.gone:,} that no longer occur"
        hidden = f"{shown(baseline.path)} hides {counted(baseline.known, 'finding')}"
        lines.append(hidden + (gone if baseline.gone else ""))
    return [*lines, _totals(report, findings, new=bool(baseline and baseline.known))]


def _totals(report: CheckReport, findings: Sequence[Finding], *, new: bool) -> str:
    what = counted(len(report.files), "shader")
    if report.packs:
        what += f" and {counted(len(report.packs), 'manifest')}"
    others = {
        "include-only file": len(report.include_only),
        "excluded file": len(report.excluded),
        "unchecked file": len(report.not_checked),
    }
    if passed_over := [counted(count, noun) for noun, count in others.items() if count]:
        what += f" (passed over {', '.join(passed_over)})"
    found = Counter(finding.severity for finding in findings)
    nothing = "no new problems" if new else "no problems"
    return f"{what}: {', '.join(counted(n, kind) for kind, n in found.items()) or nothing}"
