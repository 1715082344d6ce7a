"""`shadergen test`"""

from __future__ import annotations

import functools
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
    from shadergen.harness.results import Result
    from shadergen.harness.tasks import Report, Task

_SANITIZER = "sanitizer"


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as K/N, with K from 1 to N")
    return int(found[1]), int(found[2])


@click.command("test")
@options.specs
@options.ops
@click.option(
    "--backend",
    "backends",
    multiple=True,
    type=click.Choice([*harness_options.BACKENDS, _SANITIZER]),
    callback=lambda _, __, names: tuple(dict.fromkeys(names or harness_options.BACKENDS)),
    help="Repeatable. `sanitizer` needs no driver. [default: webgpu and vulkan]",
)
@click.option("--no-sanitize", is_flag=True, help="Run only the drivers, without the sanitizer.")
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

    Each also runs in the sanitizer, which finds races and stray accesses that a driver forgives.

    \b
    Example:
      shadergen test specs/ --op rms_norm --backend vulkan
    """
    if given["no_sanitize"] and _SANITIZER in given["backends"]:
        raise click.UsageError("--no-sanitize cannot go with --backend sanitizer")
    require_extra("run", "numpy")
    from shadergen.harness.junit import junit_xml
    from shadergen.harness.results import failures

    results, warnings = _run(output, given)
    repeat = functools.partial(_repeat, given)
    if given["junit"]:
        given["junit"].parent.mkdir(parents=True, exist_ok=True)
        given["junit"].write_bytes(junit_xml(results, repeat))
    errors = failures(results, repeat)
    if results and all(result.status == "skipped" for result in results):
        errors.append(Diagnostic("the device can run none of these variants"))
    devices = {each.task.backend: each.report.device for each in results if each.report.device}
    data = {"devices": devices, "results": [_row(result) for result in results]}
    lines = [f"{backend}: {device}" for backend, device in sorted(devices.items())]
    output.result([*lines, *_sanitizer_lines(results), *_totals(results)], data, warnings + errors)
    if errors:
        raise SystemExit(1)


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
    on_drivers = [result for result in results if result.task.backend != _SANITIZER]
    skipped = Counter(each.report.message for each in on_drivers if each.status == "skipped")
    calls = sum(result.report.calls for result in results)
    variants = len({result.task.variant for result in results})
    return [
        *(f"skipped {counted(count, 'variant')}; each {why}" for why, count in skipped.items()),
        f"{counted(calls, 'call')} of {counted(variants, 'variant')}",
        f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped",
    ]


def _run(output: Output, given: dict[str, Any]) -> tuple[list[Result], list[Diagnostic]]:
    """The results, and the warnings about the pack."""
    from shadergen.harness.op_under_test import load_ops
    from shadergen.harness.packs import VariantFilter, ops_under_test, requested, with_pairs
    from shadergen.harness.results import joined, with_sanitizer
    from shadergen.harness.tasks import Setup
    from shadergen.harness.testing import plan_tasks, run_tasks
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
        if not given["no_sanitize"] and _SANITIZER not in given["backends"]:
            tasks = with_sanitizer(tasks)
        pack = tested_ops[0].pack
        setup = Setup(pack.folder, given["include"], given["device"], given["seed"])
        reports = []
        for report in run_tasks(tasks, setup, given["jobs"] or cores(), given["timeout"]):
            reports.append(report)
            progress("testing", len(reports), len(tasks))
    return joined(tasks, reports), pack.unread_warnings()


def _repeat(given: dict[str, Any], task: Task, report: Report) -> list[str]:
    """A failure's last notes: the call that failed, and the command that repeats it."""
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
    return [*notes, f"repeat it: {shlex.join(words)}"]
