"""`shadergen check`"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output
from shadergen.languages import TARGET_ENVS
from shadergen.spec.discover import absolute
from shadergen.validate.tools import ValidationOptions
from shadergen.validate.warnings import Policy

if TYPE_CHECKING:
    from shadergen.check.report import CheckReport


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.include
@options.defines
@click.option(
    "--preprocessor",
    type=click.Choice(["c", "wesl", "none"]),
    help="What WGSL goes through first. [default: wesl, where its syntax is used]",
)
@click.option(
    "--target-env",
    type=click.Choice(TARGET_ENVS),
    help="The version to compile GLSL for. [default: vulkan1.1, or the oldest that will do]",
)
@options.profile
@options.jobs
@options.compiler
@options.skip
@options.warnings
@click.option(
    "--baseline", type=options.PATH, metavar="FILE", help="Report only what is not in it."
)
@click.option(
    "--write-baseline", type=options.PATH, metavar="FILE", help="Record today's findings in it."
)
@click.option("--watch", is_flag=True, help="Check again whenever an input is saved.")
@options.format_option("github")
@pass_output
def check_command(output: Output, /, **given: Any) -> None:
    """Validate WGSL, WESL, GLSL and SPIR-V files, folders of them, or packs.

    Settings come from .shadergen.yaml, in the working folder or above it. Flags outrank them.

    A pack's manifest and hashes are verified too. Without --profile, it is held to its own.

    \b
    Example:
      shadergen check shaders/ -I include -D A_TYPE=float
    """
    if given["write_baseline"] and (given["baseline"] or given["watch"]):
        raise click.UsageError("--write-baseline goes with neither --baseline nor --watch")
    once = functools.partial(_check_once, output, given)
    if given["watch"]:
        from shadergen.check.watch import CheckWatcher
        from shadergen.cli.watch import watch

        watch(output, CheckWatcher(given["paths"]), lambda: once()[0].inputs)
    elif once()[1]:
        raise SystemExit(1)


def _check_once(output: Output, given: dict[str, Any]) -> tuple[CheckReport, bool]:
    """Check and print. Returns the report, and whether the check failed."""
    from shadergen.check.findings.baseline import Baseline
    from shadergen.check.pipeline import Check
    from shadergen.check.settings.reader import find_settings
    from shadergen.check.settings.rules import FileOptions
    from shadergen.cli.check_report import BaselineUse, facts, summary

    settings = find_settings()
    flags = FileOptions(
        include=given["include"],
        defines=(given["defines"],),
        preprocessor=given["preprocessor"],
        target_env=given["target_env"],
        profile=options.chosen_profile(given["profile"]),
    )
    checks = ValidationOptions(
        flags.profile or settings.profile or given["profile"], given["compiler"], skip=given["skip"]
    )
    policy = Policy(given["allow"], given["deny"])
    check = Check(given["paths"], settings, flags, checks, policy, given["jobs"])
    with output.progress() as progress:
        report = check.run(progress)
    profiles = [checks.profile, *(rule.options.profile for rule in settings.rules)]
    report.inputs.update(each.file for each in profiles if each and each.file)
    findings, used = check.findings(report), None
    if chosen := given["write_baseline"] or given["baseline"] or settings.baseline:
        path = absolute(chosen)
        report.inputs.add(path)
        base = settings.folder if settings.path else path.parent
        baseline = Baseline(path, base, [absolute(each) for each in given["paths"]])
        if given["write_baseline"]:
            baseline.write(findings)
        new, gone = baseline.subtract(findings)
        used = BaselineUse(path, len(findings) - len(new), gone, bool(given["write_baseline"]))
        findings = new
    output.result(
        summary(report, findings, checks.skip, used),
        facts(report, findings, checks.skip, used, settings.path),
        findings,
    )
    return report, any(finding.severity == "error" for finding in findings)
