"""What `shadergen stats` prints after its diagnostics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from shadergen.cli.output import table
from shadergen.diagnostics import counted, shown
from shadergen.stats.report import GpuReport, Row


def facts(reports: Sequence[GpuReport], left_out: Mapping[str, str]) -> dict[str, object]:
    gpus = [
        {
            "gpu": report.gpu,
            "device": report.device.name,
            "driver": report.device.driver,
            "compiled": report.fresh,
            "shaders": list(map(_row_facts, report.rows)),
            "unsupported": report.unsupported,
        }
        for report in reports
    ]
    return {"gpus": gpus, "leftOut": left_out}


def summary(reports: Sequence[GpuReport], left_out: Mapping[str, str], *, each: bool) -> list[str]:
    lines = []
    for report in reports:
        lines.append(f"{report.gpu}: {report.device.name}, {report.device.driver}")
        lines += _table(report.rows, each)
        lines += _by_reason("never selected there", report.unsupported)
        spilling = sum(bool(row.figures and row.figures.spills) for row in report.rows)
        read = sum(bool(row.figures) for row in report.rows)
        unread = f", {len(report.rows) - read:,} with no figures" if read < len(report.rows) else ""
        lines += [f"{counted(len(report.rows), 'shader')}: {spilling:,} with spills{unread}", ""]
    return [*lines, *_by_reason("NOT compiled", left_out), "compiled only; nothing was run"]


def _row_facts(row: Row) -> dict[str, object]:
    figures = row.figures
    return {
        "name": row.source.name,
        "file": shown(row.source.where.path),
        "registers": figures and figures.registers,
        "spills": figures and bool(figures.spills),
        "workgroupBytes": None if row.compiled.failure else row.compiled.workgroup_bytes,
        "occupancy": figures and figures.occupancy,
        "occupancyUnit": figures and figures.occupancy_unit,
        "statistics": row.compiled.statistics,
        "failure": row.compiled.failure,
    }


def _table(rows: Sequence[Row], each: bool) -> list[str]:
    groups = defaultdict(list)
    unit = ""
    for row in rows:
        if row.figures:
            groups[row.source.name if each else row.source.group].append(
                (row.figures, row.compiled)
            )
            unit = row.figures.occupancy_unit
    cells = [
        [
            name,
            f"{len(members):,}",
            f"{sum(bool(figures.spills) for figures, _ in members):,}",
            _span(figures.registers for figures, _ in members),
            _span(compiled.workgroup_bytes for _, compiled in members),
            _span(figures.occupancy for figures, _ in members),
        ]
        for name, members in groups.items()
    ]
    heading = ["", "shaders", "spill", "registers", "workgroup bytes", unit]
    return table([heading, *cells], right=range(1, 6)) if cells else []


def _span(values: Iterable[int]) -> str:
    ordered = sorted(values)
    return "-".join(f"{value:,}" for value in dict.fromkeys([ordered[0], ordered[-1]]))


def _by_reason(what: str, reasons: Mapping[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return [
        f"{what}: {first} {reason}" + (f"; likewise {len(rest):,} more" if rest else "")
        for reason, (first, *rest) in names.items()
    ]
