"""`shadergen test`"""

from __future__ import annotations

import re
import shlex
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from shadergen.build.options import BuildOptions
from shadergen.cli import harness_options, options
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import Diagnostic, ShadergenError, counted, shown, suggest
from shadergen.extras import require_extra
from shadergen.spec.matrix import expand
from shadergen.spec.request import VariantRequest
from shadergen.validate.tools import ValidationOptions

if TYPE_CHECKING:
    from shadergen.harness.testing import Report, Task


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as K/N, with K from 1 to N")
    return int(found[1]), int(found[2])


@click.command("test")
@options.specs
@options.ops
@harness_options.backends(*harness_options.BACKENDS)
@options.settings
@options.where
@options.everything
@click.option("--variant", metavar="ID", help="Test only this variant.")
@click.option("--shard", default="1/1", metavar="K/N", callback=_shard, help="Run one share of N.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the random inputs."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long one call may take.",
)
@click.option("--junit", type=options.PATH, metavar="FILE", help="Also report as JUnit XML.")
@options.device
@harness_options.prebuilt
@options.include
@options.profile
@options.skip
@options.jobs
@options.format_option()
@pass_output
def test_command(output: Output, /, **given: Any) -> None:
    """Run every variant, in every language, against its spec's reference.

    \b
    Example:
      shadergen test specs/ --op rms_norm --backend vulkan
    """
    require_extra("run", "numpy")
    from shadergen.harness.junit import junit_xml

    results = _run(output, given)
    failed = [(task, report) for task, report in results if report.status == "failed"]
    counts = Counter(report.status for _, report in results)
    if given["junit"]:
        given["junit"].parent.mkdir(parents=True, exist_ok=True)
        xml = junit_xml(results, lambda task, report: _explained(task, report, given).as_text())
        given["junit"].write_bytes(xml)
    devices = {task.backend: report.device for task, report in results if report.device}
    skipped = Counter(report.message for _, report in results if report.status == "skipped")
    calls = sum(report.calls for _, report in results)
    lines = [f"{backend}: {device}" for backend, device in sorted(devices.items())]
    lines += [f"skipped {counted(count, 'variant')}; each {why}" for why, count in skipped.items()]
    lines += [
        f"{counted(calls, 'call')} of {counted(len({t.variant for t, _ in results}), 'variant')}"
    ]
    lines += [f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"]
    rows = [
        {"op": task.op, "variant": task.variant, "backend": task.backend}
        | {"status": report.status, "calls": report.calls, "message": report.message}
        for task, report in results
    ]
    errors = [_explained(task, report, given) for task, report in failed]
    if results and counts["skipped"] == len(results):
        errors.append(Diagnostic("the device can run none of these variants"))
    output.result(lines, {"devices": devices, "results": rows}, errors)
    if errors:
        raise SystemExit(1)


def _run(output: Output, given: dict[str, Any]) -> list[tuple[Task, Report]]:
    from shadergen.harness.op_under_test import load_ops
    from shadergen.harness.packs import VariantFilter, ops_under_test, requested, with_pairs
    from shadergen.harness.testing import Setup, plan_tasks, run_tasks
    from shadergen.validate.runner import cores

    request, only = (
        VariantRequest(given["settings"], given["where"], given["everything"]),
        given["variant"],
    )
    wanted = BuildOptions(
        request,
        checks=ValidationOptions(given["profile"], skip=given["skip"]),
        include=given["include"],
    )
    ops = load_ops(given["specs"], given["include"], given["ops"], request)
    choice = VariantFilter("pairs", with_pairs)
    if only:
        ops = [op for op in ops if only.split("-")[0] == op.name] or ops
        everything = replace(request, everything=True)
        ids = [config.id for op in ops for config in expand(op, everything)]
        if only not in ids:
            raise ShadergenError(f"--variant: no variant `{only}`{suggest(only, ids)}")
        choice = VariantFilter(
            only, lambda op, _: [p for p in expand(op, everything) if p.id == only]
        )
    with output.progress() as progress:
        tested_ops = ops_under_test(ops, given["pack"], wanted, choice, given["jobs"], progress)
        tasks = []
        for tested in tested_ops:
            variants = [each for each in requested(tested, request) if only in (None, each.id)]
            tasks += plan_tasks(tested, variants, given["backends"])
        if not tasks:
            raise ShadergenError("no variant is left to test")
        share, shares = given["shard"]
        tasks = tasks[share - 1 :: shares]
        setup = Setup(tested_ops[0].pack.folder, given["include"], given["device"], given["seed"])
        reports = {}
        for task, report in run_tasks(tasks, setup, given["jobs"] or cores(), given["timeout"]):
            reports[task.variant, task.backend] = report
            progress("testing", len(reports), len(tasks))
    return [(task, reports[task.variant, task.backend]) for task in tasks]


def _explained(task: Task, report: Report, given: dict[str, Any]) -> Diagnostic:
    words = ["shadergen", "test", shown(task.spec), "--variant", task.variant]
    words += ["--backend", task.backend, "--seed", str(given["seed"])]
    for name, values in given["settings"]:
        words += ["--set", f"{name}={','.join(values)}"]
    words += [word for folder in given["include"] for word in ("-I", shown(folder))]
    words += [word for name in given["skip"] for word in ("--skip", name)]
    words += ["--profile", given["profile"].name] if given["profile"].name != "webgpu" else []
    for name in ("pack", "device"):
        words += [f"--{name}", str(given[name])] if given[name] else []
    notes = [f"with {report.call}, seed {given['seed']}"] if report.call else []
    notes.append(f"repeat it: {shlex.join(words)}")
    return Diagnostic(f"{task.variant} on {task.backend}: {report.message}", notes=tuple(notes))
