"""`shadergen check`"""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from shadergen.cli import options, warnings
from shadergen.cli.build import tool_lines
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import Diagnostic, counted, shown
from shadergen.languages import DEFAULT_TARGET_ENV, TARGET_ENVS
from shadergen.validate.tools import ValidationOptions

if TYPE_CHECKING:
    from shadergen.check.pipeline import Report


def _defines(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    defines = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII):
            raise click.BadParameter("write it as NAME or NAME=VALUE")
        if not value.isprintable() or value.endswith("\\") or "/*" in value:
            raise click.BadParameter(f"the value of {name} must be one line")
        defines[name] = value if equals else "1"
    return defines


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.include
@click.option(
    "-D", "defines", multiple=True, metavar="NAME[=V]", callback=_defines, help="A GLSL macro."
)
@click.option(
    "--target-env",
    type=click.Choice(TARGET_ENVS),
    default=DEFAULT_TARGET_ENV,
    show_default=True,
    help="The version to compile GLSL for.",
)
@options.profile
@options.jobs
@options.compiler
@options.skip
@warnings.options
@options.format_option("github")
@pass_output
def check_command(output: Output, /, **given: Any) -> None:
    """Validate WGSL and GLSL files, folders of them, or packs.

    A pack's manifest and hashes are verified too. Without --profile, it is held to its own.

    \b
    Example:
      shadergen check shaders/ -I include -D A_TYPE=float
    """
    from shadergen.check.pipeline import Check

    checks = ValidationOptions(
        given["profile"], given["compiler"], skip=given["skip"], target_env=given["target_env"]
    )
    chosen = click.get_current_context().get_parameter_source("profile") != ParameterSource.DEFAULT
    pack_profile = checks.profile if chosen else None
    check = Check(
        given["paths"], checks, pack_profile, given["include"], given["defines"], given["jobs"]
    )
    with output.progress() as progress:
        report = check.run(progress)
    policy = warnings.Policy(given["allow"], given["deny"])
    diagnostics = [*dict.fromkeys(report.errors), *policy.apply(report.warnings)]
    facts = {
        "checked": len(report.files),
        "validated": report.validated,
        "packs": [shown(pack) for pack in report.packs],
        "includeOnly": [shown(path) for path in report.include_only],
        "tools": report.tools,
        "skipped": list(checks.skip),
    }
    lines = [*tool_lines(report.tools, checks.skip), _summary(report, diagnostics)]
    output.result(lines, facts, diagnostics)
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise SystemExit(1)


def _summary(report: Report, diagnostics: list[Diagnostic]) -> str:
    what = counted(len(report.files), "shader")
    if report.packs:
        what += f" and {counted(len(report.packs), 'manifest')}"
    if report.include_only:
        what += f" (passed over {counted(len(report.include_only), 'include-only file')})"
    found = Counter(diagnostic.severity for diagnostic in diagnostics)
    return f"{what}: {', '.join(counted(n, kind) for kind, n in found.items()) or 'no problems'}"
