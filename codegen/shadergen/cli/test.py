"""`shadergen test`"""

from __future__ import annotations

import functools
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shadergen.build.options import BuildOptions
from shadergen.cli import harness_options, options
from shadergen.cli.harness_options import SANITIZER
from shadergen.cli.output import Output, pass_output
from shadergen.cli.test_report import Coverage, facts, summary
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, shown, suggest
from shadergen.extras import require_extra
from shadergen.migration import upgrade_notes
from shadergen.spec.calls import choices_of
from shadergen.spec.matrix import expand
from shadergen.spec.request import VariantRequest
from shadergen.validate.tools import ValidationOptions

if TYPE_CHECKING:
    from shadergen.harness.tasks import Report, Task
    from shadergen.harness.testing.results import Result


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
    type=click.Choice([*harness_options.BACKENDS, SANITIZER]),
    callback=lambda _, __, names: tuple(dict.fromkeys(names or harness_options.BACKENDS)),
    help="Repeatable. `sanitizer` needs no driver. [default: webgpu and vulkan]",
)
@click.option("--no-sanitize", is_flag=True, help="Run only the drivers, without the sanitizer.")
@options.settings
@options.where
@options.everything
@options.calls_file
@click.option("--variant", metavar="ID", help="Test only this variant.")
@click.option(
    "--sample",
    type=click.Choice(["pairwise"]),
    help="Test few variants, which bring each pair of values and each case to each kernel.",
)
@click.option("--shard", default="1/1", metavar="K/N", callback=_shard, help="Run one share of N.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the inputs and the sample."
)
@click.option("--no-cache", is_flag=True, help="Also run what is unchanged since it passed.")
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
    if given["no_sanitize"] and SANITIZER in given["backends"]:
        raise click.UsageError("--no-sanitize cannot go with --backend sanitizer")
    require_extra("run", "numpy")
    from shadergen.harness.testing.junit import junit_xml
    from shadergen.harness.testing.results import failures

    results, coverage, warnings = _run(output, given)
    repeat = functools.partial(_repeat, given)
    errors = failures(results, repeat)
    if given["junit"]:
        errors += _write_junit(given["junit"], junit_xml(results, repeat, coverage.lines()))
    if results and all(result.status == "skipped" for result in results):
        errors.append(Diagnostic("the device can run none of these variants"))
    output.result(summary(results, coverage), facts(results, coverage), warnings + errors)
    if errors:
        raise SystemExit(1)


def _write_junit(path: Path, xml: bytes) -> list[Diagnostic]:
    """Write the file. A failure is returned, so that the run's results are still printed."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(xml)
    except OSError as error:
        return [Diagnostic(error.strerror or str(error), Location(path))]
    return []


def _run(output: Output, given: dict[str, Any]) -> tuple[list[Result], Coverage, list[Diagnostic]]:
    """The results, the variants that they are for, and warnings about what was left out."""
    from shadergen.harness.op_under_test import load_calls, load_ops
    from shadergen.harness.packs import VariantFilter, ops_under_test, requested
    from shadergen.harness.tasks import Setup
    from shadergen.harness.testing.results import joined, refusals, with_sanitizer
    from shadergen.harness.testing.runner import plan_tasks, run_tasks
    from shadergen.harness.testing.sampling import pairwise, shard_of, with_pairs
    from shadergen.harness.testing.unproved import at_one_value, warn_of_lax_tolerances
    from shadergen.validate.runner import cores

    recorded = load_calls(given["specs"], given["include"], given["calls_file"])
    asked = given["settings"], given["where"], given["everything"]
    request = VariantRequest(*asked, choices_of(recorded))
    checks = ValidationOptions(options.profile_in_force(given["profile"]), skip=given["skip"])
    wanted = BuildOptions(request, checks=checks, include=given["include"])
    ops = load_ops(given["specs"], given["include"], given["ops"], request)
    choice = VariantFilter("pairs", with_pairs)
    if only := given["variant"]:
        ops = [op for op in ops if only.split("-")[0] == op.name] or ops
        everything = replace(request, everything=True)
        ids = [config.id for op in ops for config in expand(op, everything)]
        if only not in ids:
            message = f"--variant: no variant `{only}`{suggest(only, ids)}"
            raise ShadergenError(message, notes=upgrade_notes(only))
        choice = VariantFilter(
            only, lambda op, _: [each for each in expand(op, everything) if each.id == only]
        )
    with output.progress() as progress:
        tested_ops = ops_under_test(ops, given["pack"], wanted, choice, given["jobs"], progress)
        offered = chosen = [
            [each for each in requested(tested, request) if only in (None, each.id)]
            for tested in tested_ops
        ]
        if given["sample"]:
            chosen = [
                pairwise(*each, given["seed"]) for each in zip(tested_ops, offered, strict=True)
            ]
        shard = shard_of(chosen, *given["shard"])
        tasks = [
            task
            for tested, variants in zip(tested_ops, chosen, strict=True)
            for task in plan_tasks(tested, variants, given["backends"], shard, recorded)
        ]
        counts = sum(map(len, offered)), sum(map(len, chosen)), len(shard)
        coverage = Coverage(given["sample"], given["seed"], given["shard"], *counts)
        # With more shards than variants, some are rightly empty.
        if not tasks and coverage.in_shard == coverage.sampled:
            raise ShadergenError("no variant is left to test")
        if not given["no_sanitize"] and SANITIZER not in given["backends"]:
            tasks = with_sanitizer(tasks)
        pack = tested_ops[0].pack
        setup = Setup(
            pack.folder, given["include"], given["device"], given["seed"], not given["no_cache"]
        )
        reports = []
        for report in run_tasks(tasks, setup, given["jobs"] or cores(), given["timeout"]):
            reports.append(report)
            progress("testing", len(reports), len(tasks))
    results = joined(tasks, reports)
    for tested in tested_ops:
        warn_of_lax_tolerances(tested, results)
        if values := at_one_value(tested, results):
            coverage.at_one_value[str(tested.op.name)] = values
    warnings = [warning for tested in tested_ops for warning in tested.warnings]
    return results, coverage, [*warnings, *refusals(results)]


def _repeat(given: dict[str, Any], task: Task, report: Report) -> list[str]:
    """A failure's last notes: the call that failed, and the command that repeats it."""
    # A calls file is checked against all the specs.
    specs = given["specs"] if given["calls_file"] else [task.spec]
    words = ["shadergen", "test", *map(shown, specs), "--variant", task.variant]
    words += ["--backend", task.backend, "--seed", str(given["seed"])]
    for name, values in given["settings"]:
        words += ["--set", f"{name}={','.join(values)}"]
    words += [word for folder in given["include"] for word in ("-I", shown(folder))]
    words += [word for name in given["skip"] for word in ("--skip", name)]
    if profile := options.chosen_profile(given["profile"]):
        words += ["--profile", shown(profile.file) if profile.file else profile.name]
    words += ["--calls", shown(given["calls_file"])] if given["calls_file"] else []
    for name in ("pack", "device"):
        words += [f"--{name}", str(given[name])] if given[name] else []
    notes = [f"with {report.call}, seed {given['seed']}"] if report.call else []
    return [*notes, f"repeat it: {shlex.join(words)}"]
