"""`shadergen build`"""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path
from typing import Any

import click

from shadergen.build.depfile import write_depfile
from shadergen.build.options import BuildOptions
from shadergen.build.pipeline import Build, BuildResult
from shadergen.check.settings.location import SETTINGS, settings_path
from shadergen.cli import options
from shadergen.cli.build_report import drift_errors, facts, summary
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import SUSPECT_VALUE, Diagnostic, ManyErrors
from shadergen.languages import DEFAULT_TARGET_ENV, TARGET_ENVS, Language
from shadergen.pack.manifest import MANIFEST
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.discover import absolute, find_specs, spec_folders
from shadergen.spec.request import VariantRequest
from shadergen.validate.tools import ValidationOptions
from shadergen.validate.warnings import Policy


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
@options.calls_file
@options.profile
@click.option(
    "--tuning",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Build the winners of `tune`, and prefer them on the device that it names.",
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
@options.warnings
@click.option("--check", is_flag=True, help="Write nothing, and fail if the pack is out of date.")
@click.option("--force", is_flag=True, help="Replace shaders that were edited by hand in the pack.")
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
        BindingLayout(given["group"], given["glsl_params"] == "push", given["read_write"]),
        ValidationOptions(
            given["profile"],
            given["compiler"],
            given["optimize"],
            given["skip"],
            given["target_env"],
        ),
        given["include"],
        tuple(map(absolute, given["tuning"])),
    )
    build = Build(given["specs"], given["out"], wanted, given["jobs"], force=given["force"])
    policy = Policy(given["allow"], given["deny"])

    def once() -> BuildResult:
        current = _with_calls(_with_profile(build), given["calls_file"])
        return _build_once(
            output, current, policy, given["check"], given["depfile"], given["calls_file"]
        )

    def inputs() -> list[Path]:
        read = [Path(name) for op in once().ops.values() for name in op.inputs]
        profile = _with_profile(build).options.checks.profile.file
        return [*read, *filter(None, [profile, given["calls_file"]])]

    if given["watch"]:
        from shadergen.build.watch import BuildWatcher
        from shadergen.cli.watch import watch

        watch(output, BuildWatcher(build, given["calls_file"]), inputs)
    elif once().drift:
        raise SystemExit(1)


def _with_profile(build: Build) -> Build:
    """The build with the profile that is in force now, which under `--watch` may change."""
    checks = build.options.checks
    checks = dataclasses.replace(checks, profile=options.profile_in_force(checks.profile))
    return dataclasses.replace(build, options=dataclasses.replace(build.options, checks=checks))


def _with_calls(build: Build, path: Path | None) -> Build:
    """The build, narrowed to the ops and axes that a calls file names now."""
    if path is None:
        return build
    from shadergen.spec.calls import choices_of
    from shadergen.spec.load import load
    from shadergen.spec.offer import calls_for

    calls = calls_for(path, [load(each, build.options.include) for each in find_specs(build.specs)])
    request = dataclasses.replace(build.options.request, choices=choices_of(calls))
    return dataclasses.replace(build, options=dataclasses.replace(build.options, request=request))


def _build_once(
    output: Output,
    build: Build,
    policy: Policy,
    check: bool,
    depfile: Path | None,
    calls: Path | None,
) -> BuildResult:
    started = time.monotonic()
    diagnostics: list[Diagnostic] = []

    def accept(outcome: BuildResult) -> None:
        found = [each for built in outcome.ops.values() for each in built.warnings]
        named = [(each.name, each.diagnostic()) for each in found]
        diagnostics[:] = policy.apply([*named, *((SUSPECT_VALUE, w) for w in outcome.warnings)])
        if any(diagnostic.severity == "error" for diagnostic in diagnostics):
            raise ManyErrors(diagnostics)

    with output.progress() as progress:
        outcome = dataclasses.replace(build, progress=progress, accept=accept).run(check=check)
    if depfile and not check:
        _write_depfile(depfile, build, outcome, calls)
    data = facts(build, outcome)
    lines = summary(build, outcome, data, time.monotonic() - started)
    output.result(lines, data, diagnostics + drift_errors(build.out, outcome))
    return outcome


def _write_depfile(path: Path, build: Build, outcome: BuildResult, calls: Path | None) -> None:
    seen = {Path(name): digest for op in outcome.ops.values() for name, digest in op.inputs.items()}
    inputs = [file for file, digest in seen.items() if digest is not None]
    inputs += filter(
        None, [build.options.checks.profile.file, settings_path(), calls and absolute(calls)]
    )
    folders = [each for top in build.specs if top.is_dir() for each in spec_folders(absolute(top))]
    # With the pack among the specs, writing it must not make it out of date.
    own = [absolute(build.out) / name for name in (*Language, "licenses")]
    inputs += [each for each in folders if not any(map(each.is_relative_to, own))]
    absent = [file for file, digest in seen.items() if digest is None]
    write_depfile(path, build.out / MANIFEST, inputs, [*absent, Path.cwd() / SETTINGS])
