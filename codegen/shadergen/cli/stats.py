"""`shadergen stats`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import ManyErrors, ShadergenError, suggest
from shadergen.toolchain.gpus import GPUS


@click.command("stats")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--gpu",
    "gpus",
    multiple=True,
    type=click.Choice(list(GPUS)),
    help="A GPU to compile for, which need not be here. [default: this machine's]",
)
@click.option("--device", metavar="NAME", help="Which of this machine's GPUs, by part of its name.")
@click.option("--op", "ops", multiple=True, metavar="NAME", help="Only this op of a pack.")
@click.option("--deny", type=click.Choice(["spills"]), help="Fail if a shader spills.")
@click.option("--each", is_flag=True, help="A line for each shader, and not for each kernel.")
@click.option(
    "--specs",
    type=options.PATH,
    default=Path("specs"),
    show_default=True,
    help="The folder that a pack was built from, so that a spill names its template.",
)
@options.include
@options.defines
@options.jobs
@options.format_option("github")
@pass_output
def stats_command(output: Output, /, **given: Any) -> None:
    """Show the registers, spills and occupancy that a GPU's compiler gives each shader.

    Takes packs, and loose compute shaders as `check` does. Nothing is run.

    \b
    Example:
      shadergen stats out --gpu apple-m1 --gpu rdna3 --deny spills
    """
    from shadergen.cache import Cache
    from shadergen.check.settings.rules import FileOptions
    from shadergen.cli.stats_report import facts, summary
    from shadergen.stats.compiler import Compiler
    from shadergen.stats.report import measure
    from shadergen.stats.shaders import Shaders
    from shadergen.validate.profiles import PROFILES
    from shadergen.validate.runner import Runner
    from shadergen.validate.tools import Toolset, ValidationOptions

    if given["gpus"] and given["device"]:
        raise click.UsageError("--device chooses among this machine's GPUs, so it takes no --gpu")
    cache, unlimited = Cache(), PROFILES["none"]
    gpus = dict.fromkeys(given["gpus"]) or [None]
    compilers = [Compiler(gpu, given["device"], cache) for gpu in gpus]
    # Each GPU has limits of its own, and Tint makes no SPIR-V.
    tools = Toolset(ValidationOptions(unlimited, skip=("tint",)), cache)
    flags = FileOptions(include=given["include"], defines=(given["defines"],), profile=unlimited)
    with output.progress() as progress:
        runner = Runner(tools, cache, given["jobs"], progress)
        shaders = Shaders(runner, flags, given["specs"])
        ops = shaders.gather(given["paths"], given["ops"])
        for name in given["ops"]:
            if name not in ops:
                raise ShadergenError(f"no pack here has the op `{name}`{suggest(name, ops)}")
        reports = [measure(shaders, each, runner.jobs, progress) for each in compilers]
    if not any(report.rows for report in reports):
        reasons = [*shaders.left_out.items(), *reports[0].unsupported.items()]
        notes = [f"{name} {reason}" for name, reason in reasons[:5]]
        nothing = ShadergenError("found no shader to compile", notes=notes)
        raise ManyErrors([*shaders.errors, *nothing.diagnostics])
    found = list(shaders.errors)
    for report in reports:
        found += report.diagnostics(deny_spills=bool(given["deny"]))
    left_out = shaders.left_out
    output.result(summary(reports, left_out, each=given["each"]), facts(reports, left_out), found)
    if any(each.severity == "error" for each in found):
        raise SystemExit(1)
