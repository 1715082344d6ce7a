"""What `shadergen build` prints."""

from __future__ import annotations

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any

from shadergen.build.pipeline import Build, BuildResult
from shadergen.cli.output import tool_lines
from shadergen.diagnostics import Diagnostic, Location, counted, shown
from shadergen.spec.discover import absolute

_DRIFT = {
    "missing": "missing: a build would write this file",
    "stale": "stale: a build would change this file",
    "orphaned": "orphaned: no spec makes this file",
}


def drift_errors(out: Path, outcome: BuildResult) -> list[Diagnostic]:
    """An error for each file that `build --check` found to be out of date."""
    return [
        Diagnostic(_DRIFT[kind], Location(out / name))
        for kind, names in _drift(outcome).items()
        for name in names
    ]


def _drift(outcome: BuildResult) -> dict[str, list[str]]:
    return {} if outcome.drift is None else dataclasses.asdict(outcome.drift)


def facts(build: Build, outcome: BuildResult) -> dict[str, Any]:
    """The report's keys in JSON."""
    ops = [built for built in outcome.ops.values() if built.variants]
    # A shader's WGSL for naga counts only where it has no other.
    names = {name.replace(".naga.wgsl", ".wgsl") for built in ops for name in built.files}
    files = Counter(name.split("/")[0] for name in names)
    return {
        "ops": {built.name: built.variants for built in ops},
        "shaders": {language: files[language] for language in ("wgsl", "glsl")},
        "rebuilt": outcome.rebuilt,
        "removed": outcome.removed,
        "validated": outcome.validated,
        "changed": len(outcome.changed),
        "leftOut": {name: why for built in ops for name, why in built.left_out.items()},
        "tools": outcome.tools,
        "skipped": list(build.options.checks.skip),
        **_drift(outcome),
    }


def summary(build: Build, outcome: BuildResult, data: dict[str, Any], seconds: float) -> list[str]:
    """The report's lines as text. `data` is what `facts` returned."""
    shaders = " and ".join(f"{n:,} {name.upper()}" for name, n in data["shaders"].items() if n)
    lines = [
        f"{shown(absolute(build.out))}: {counted(len(data['ops']), 'op')}, "
        f"{counted(sum(data['ops'].values()), 'variant')}, {shaders} shader"
        + ("s" if sum(data["shaders"].values()) > 1 else "")
    ]
    for built in outcome.ops.values():
        for reason, count in Counter(built.left_out.values()).items():
            profile = build.options.checks.profile
            lines.append(
                f"left out for `{profile}`: {counted(count, 'variant')} of {built.name}; "
                f"each {reason}"
            )
    lines += tool_lines(outcome.tools, build.options.checks.skip)
    if outcome.removed:
        names = ", ".join(outcome.removed)
        lines.append(f"removed {counted(len(outcome.removed), 'op')} from the pack: {names}")
    if outcome.drift:
        lines.append("out of date; run `shadergen build`")
    elif outcome.changed:
        lines.append(
            f"rebuilt {counted(len(outcome.rebuilt), 'op')}, validated "
            f"{counted(outcome.validated, 'shader')} and changed "
            f"{counted(len(outcome.changed), 'file')} in {seconds:.1f} s"
        )
    else:
        lines.append("up to date")
    return lines
