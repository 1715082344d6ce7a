"""`shadergen bench`"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

import click

from shadergen.cli import harness_options, options
from shadergen.cli.output import Output, pass_output, table
from shadergen.diagnostics import Diagnostic
from shadergen.extras import require_extra
from shadergen.spec.request import VariantRequest

if TYPE_CHECKING:
    from shadergen.harness.timing.bench import Timing
    from shadergen.harness.timing.measure import DeviceBaseline


@click.command("bench")
@options.specs
@options.ops
@harness_options.calls
@options.calls_file
@harness_options.data
@options.settings
@harness_options.backends("webgpu")
@click.option("--quick", is_flag=True, help="Small sizes and few samples: a check, not a measure.")
@click.option(
    "--tuning",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Build with this tuning file.",
)
@options.device
@harness_options.prebuilt
@options.include
@options.profile
@options.skip
@options.format_option()
@pass_output
def bench_command(output: Output, /, **given: Any) -> None:
    """Time the variants that a pack selects, against a copy on the same device.

    \b
    Example:
      shadergen bench --op rms_norm --call rows=16384,width=4096 --set dtype=f16
    """
    require_extra("run", "numpy")
    from shadergen.cli.timed_calls import timed_calls
    from shadergen.harness.timing.bench import benchmark
    from shadergen.harness.timing.clocks import timed_device
    from shadergen.harness.timing.measure import QUICK, THOROUGH, measure_baseline
    from shadergen.pack.selection import applies

    sampling = QUICK if given["quick"] else THOROUGH
    with output.progress() as progress, contextlib.ExitStack() as stack:
        jobs, left_out = timed_calls(given, VariantRequest(given["settings"]), progress)
        devices = {
            backend: stack.enter_context(timed_device(backend, given["device"]))
            for backend in given["backends"]
        }
        baselines = {
            backend: measure_baseline(device, sampling) for backend, device in devices.items()
        }
        timings = []
        for timing in benchmark(jobs, devices, sampling):
            timings.append(timing)
            progress("timing", len(timings), len(jobs) * len(devices))
    setups = {
        backend: {
            "name": device.name,
            "driver": device.driver,
            "copyGBps": round(baselines[backend].copy_bytes_per_second / 1e9, 2),
            "emptyMicroseconds": round(baselines[backend].empty_seconds * 1e6, 2),
        }
        for backend, device in devices.items()
    }
    rows = [_row(each, baselines[each.backend]) for each in timings if not each.refusal]
    errors = [
        Diagnostic(
            f"{each.variant} on {each.backend} is wrong for {each.workload.name}: {each.fault}"
        )
        for each in timings
        if each.fault
    ]
    refusals = [
        Diagnostic(
            f"{each.workload.op} was not timed for {each.workload.name}: {each.refusal}",
            severity="warning" if rows else "error",
        )
        for each in timings
        if each.refusal
    ]
    cached = [
        Diagnostic(f"{each.workload.name}: {each.walk.shortfall}", severity="warning")
        for each in timings
        if each.walk.shortfall
    ]
    untuned = [
        Diagnostic(
            f"the tuning for {each.device} does not apply to {device.name}", severity="warning"
        )
        for tested, _ in jobs
        for each in tested.entry.prefer
        for device in devices.values()
        if not applies(each, device.target)
    ]
    diagnostics = [*errors, *left_out, *refusals, *dict.fromkeys([*cached, *untuned])]
    output.result(_lines(setups, rows), {"devices": setups, "results": rows}, diagnostics)
    if errors or not rows:
        raise SystemExit(1)


def _row(timing: Timing, baseline: DeviceBaseline) -> dict[str, Any]:
    from shadergen.harness.timing.measure import teraflops

    rate = timing.bytes / timing.seconds
    return {
        "op": timing.workload.op,
        "case": timing.workload.name,
        "axes": timing.workload.axes,
        "call": dict(timing.workload.call),
        "backend": timing.backend,
        "variant": timing.variant,
        "bytes": int(timing.bytes),
        "microseconds": round(timing.seconds * 1e6, 2),
        "GBps": round(rate / 1e9, 2),
        "shareOfCopy": round(rate / baseline.copy_bytes_per_second, 4),
        "correct": timing.fault is None,
        "flops": None if timing.flops is None else int(timing.flops),
        "TFLOPps": teraflops(timing.flops, timing.seconds),
        "copies": timing.walk.copies,
    }


def _lines(setups: dict[str, dict[str, Any]], rows: list[dict[str, Any]]) -> list[str]:
    lines = [
        f"{backend}: {each['name']} ({each['driver']}); "
        f"a copy runs at {each['copyGBps']:,.1f} GB/s, "
        f"and an empty dispatch takes {each['emptyMicroseconds']:.1f} µs"
        for backend, each in setups.items()
    ]
    formats = {"microseconds": ",.1f", "GBps": ",.1f", "shareOfCopy": ".0%"}
    headings = ["µs", "GB/s", "of copy"]
    if any(row["TFLOPps"] is not None for row in rows):
        formats["TFLOPps"] = ".4g"
        headings.append("TFLOP/s")
    cells = [["case", "back end", *headings, "variant"]]
    for row in rows:
        figures = [
            "" if row[key] is None else format(row[key], how) for key, how in formats.items()
        ]
        cells.append([row["case"], row["backend"], *figures, row["variant"]])
    return [*lines, "", *table(cells, right=tuple(range(2, 2 + len(headings))))]
