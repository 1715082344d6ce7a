"""`shadergen build`"""

from __future__ import annotations

import dataclasses
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click

from shadergen.build.depfile import write_depfile
from shadergen.build.options import BuildOptions
from shadergen.build.pipeline import Build, BuildResult
from shadergen.check.settings_file import SETTINGS, settings_path
from shadergen.cli import options, warnings
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import Diagnostic, Location, ManyErrors, counted, shown
from shadergen.languages import DEFAULT_TARGET_ENV, TARGET_ENVS, Language
from shadergen.pack.manifest import MANIFEST
from shadergen.spec.discover import absolute, spec_folders
from shadergen.spec.request import Layout, VariantRequest
from shadergen.toolchain.locate import STAND_IN
from shadergen.validate.tools import ValidationOptions

_DRIFT = {
    "missing": "missing: a build would write this file",
    "stale": "stale: a build would change this file",
    "orphaned": "orphaned: no spec makes this file",
}


@click.command("build")
@options.specs
@click.option(
    "-o", "--out", type=options.PATH, default="out", show_default=True, help="The pack's folder."
)
@options.jobs
@options.include
@options.settings
@options.where
@options.everything
@options.profile
@click.option(
    "--tuning", type=options.PATH, metavar="FILE", help="Build and prefer the winners of `tune`."
)
@options.layout
@click.option(
    "--target-env",
    type=click.Choice(TARGET_ENVS),
    default=DEFAULT_TARGET_ENV,
    show_default=True,
    help="The Vulkan to compile GLSL for, where a spec gives no `targetEnv`.",
)
@options.compiler
@click.option("--optimize", is_flag=True, help="Ship SPIR-V that glslang has optimised.")
@options.skip
@warnings.options
@click.option("--check", is_flag=True, help="Write nothing, and fail if the pack is out of date.")
@click.option("--watch", is_flag=True, help="Build again whenever an input is saved.")
@click.option(
    "--depfile", type=options.PATH, metavar="FILE", help="List the inputs for Make or Ninja."
)
@options.format_option("github")
@pass_output
def build_command(output: Output, /, **given: Any) -> None:
    """Make a shader pack from specs.

    The pack is all that SPECS describe (by default, specs/): ops that are not given are removed.

    \b
    Example:
      shadergen build specs/ -o out --set dtype=f16
    """
    wanted = BuildOptions(
        VariantRequest(given["settings"], given["where"], given["everything"]),
        Layout(given["group"], given["glsl_params"] == "push", given["read_write"]),
        ValidationOptions(
            given["profile"],
            given["compiler"],
            given["optimize"],
            given["skip"],
            given["target_env"],
        ),
        given["include"],
        given["tuning"] and absolute(given["tuning"]),
    )
    build = Build(given["specs"], given["out"], wanted, given["jobs"])
    policy = warnings.Policy(given["allow"], given["deny"])

    def once() -> BuildResult:
        current = _with_profile(build)
        return _build_once(output, current, policy, given["check"], given["depfile"])

    def inputs() -> list[Path]:
        read = [Path(name) for op in once().ops.values() for name in op.inputs]
        return [*read, *filter(None, [_with_profile(build).options.checks.profile.file])]

    if given["watch"]:
        from shadergen.build.watch import BuildWatcher
        from shadergen.cli.watch import watch

        watch(output, BuildWatcher(build), inputs)
    elif once().drift:
        raise SystemExit(1)


def _with_profile(build: Build) -> Build:
    """The build with the profile of `--profile`, or else of the project's settings."""
    checks = build.options.checks
    profile = options.chosen_profile(checks.profile)
    if profile is None and settings_path():
        from shadergen.check.settings import find_settings

        profile = find_settings().profile
    checks = dataclasses.replace(checks, profile=profile or checks.profile)
    return dataclasses.replace(build, options=dataclasses.replace(build.options, checks=checks))


def _build_once(
    output: Output, build: Build, policy: warnings.Policy, check: bool, depfile: Path | None
) -> BuildResult:
    started = time.monotonic()
    diagnostics: list[Diagnostic] = []

    def accept(outcome: BuildResult) -> None:
        found = [each for built in outcome.ops.values() for each in built.warnings]
        diagnostics[:] = policy.apply((each.name, each.diagnostic()) for each in found)
        if any(diagnostic.severity == "error" for diagnostic in diagnostics):
            raise ManyErrors(diagnostics)

    with output.progress() as progress:
        outcome = dataclasses.replace(build, progress=progress, accept=accept).run(check=check)
    if depfile and not check:
        _write_depfile(depfile, build, outcome)
    drift = dataclasses.asdict(outcome.drift) if outcome.drift is not None else {}
    for kind, names in drift.items():
        diagnostics += [Diagnostic(_DRIFT[kind], Location(build.out / name)) for name in names]
    data = _facts(build, outcome) | drift
    output.result(_summary(build, outcome, data, time.monotonic() - started), data, diagnostics)
    return outcome


def _write_depfile(path: Path, build: Build, outcome: BuildResult) -> None:
    seen = {Path(name): digest for op in outcome.ops.values() for name, digest in op.inputs.items()}
    inputs = [file for file, digest in seen.items() if digest is not None]
    inputs += filter(None, [build.options.checks.profile.file, settings_path()])
    folders = [each for top in build.specs if top.is_dir() for each in spec_folders(absolute(top))]
    # With the pack among the specs, writing it must not make it out of date.
    own = [absolute(build.out) / name for name in (*Language, "licenses")]
    inputs += [each for each in folders if not any(map(each.is_relative_to, own))]
    absent = [file for file, digest in seen.items() if digest is None]
    write_depfile(path, build.out / MANIFEST, inputs, [*absent, Path.cwd() / SETTINGS])


def _facts(build: Build, outcome: BuildResult) -> dict[str, Any]:
    ops = [built for built in outcome.ops.values() if built.variants]
    names = [name for built in ops for name in built.files if not name.endswith(".naga.wgsl")]
    files = Counter(name.split("/")[0] for name in names)
    return {
        "ops": {built.name: built.variants for built in ops},
        "shaders": {language: files[language] for language in ("wgsl", "glsl")},
        "rebuilt": outcome.rebuilt,
        "validated": outcome.validated,
        "changed": len(outcome.changed),
        "leftOut": {name: why for built in ops for name, why in built.left_out.items()},
        "tools": outcome.tools,
        "skipped": list(build.options.checks.skip),
    }


def _summary(
    build: Build, outcome: BuildResult, facts: dict[str, Any], seconds: float
) -> list[str]:
    shaders = " and ".join(f"{n:,} {name.upper()}" for name, n in facts["shaders"].items() if n)
    lines = [
        f"{shown(absolute(build.out))}: {counted(len(facts['ops']), 'op')}, "
        f"{counted(sum(facts['ops'].values()), 'variant')}, {shaders} shader"
        + ("s" if sum(facts["shaders"].values()) > 1 else "")
    ]
    for built in outcome.ops.values():
        for reason, count in Counter(built.left_out.values()).items():
            profile = build.options.checks.profile
            lines.append(
                f"left out for `{profile}`: {counted(count, 'variant')} of {built.name}; "
                f"each {reason}"
            )
    lines += tool_lines(outcome.tools, build.options.checks.skip)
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


def tool_lines(tools: dict[str, str], skipped: tuple[str, ...]) -> list[str]:
    lines = [f"checked by {', '.join(tools)}"] if tools else []
    if STAND_IN in tools:
        lines.append(f"there is no naga-cli, so the {tools[STAND_IN]} stood in")
    return lines + ([f"NOT checked by {', '.join(skipped)} (--skip)"] if skipped else [])
