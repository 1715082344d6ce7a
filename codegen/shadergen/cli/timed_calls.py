"""What `bench` and `tune` share: from their options to the calls that they time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

from shadergen.build.options import BuildOptions
from shadergen.cli.options import profile_in_force
from shadergen.diagnostics import Diagnostic, ShadergenError
from shadergen.harness.op_under_test import load_calls, load_ops
from shadergen.harness.packs import for_workloads, ops_under_test
from shadergen.harness.timing.bench import Job
from shadergen.harness.timing.workloads import check_input_names, workloads
from shadergen.spec.calls import choices_of
from shadergen.spec.discover import absolute
from shadergen.spec.request import VariantRequest
from shadergen.validate.runner import Progress
from shadergen.validate.tools import ValidationOptions


def timed_calls(
    given: dict[str, Any], request: VariantRequest, progress: Progress
) -> tuple[list[Job], list[Diagnostic]]:
    """The calls to time, and the warnings about what the pack leaves out."""
    if given["calls"] and given["calls_file"]:
        raise click.UsageError("give either --call or --calls")
    recorded = load_calls(given["specs"], given["include"], given["calls_file"])
    request = replace(request, choices=choices_of(recorded))
    ops = load_ops(given["specs"], given["include"], given["ops"], request)
    check_input_names(given["data"], ops)
    choices = request, given["calls"], given["quick"], given["data"], recorded
    loads = [load for op in ops for load in workloads(op, *choices)]
    if not loads:
        raise ShadergenError("there is nothing to time; give --call, or `benchmarks` in the spec")
    checks = ValidationOptions(profile_in_force(given["profile"]), skip=given["skip"])
    tuning = tuple(map(absolute, given.get("tuning", ())))
    wanted = BuildOptions(request, checks=checks, include=given["include"], tuning_files=tuning)
    tested_ops = ops_under_test(ops, given["pack"], wanted, for_workloads(loads), None, progress)
    jobs = [(each, load) for each in tested_ops for load in loads if load.op == each.op.name]
    # A product of axes may hold combinations that the spec excludes. If it holds no others, the
    # first job says so.
    built = [job for job in jobs if any(v.axes == job[1].axes for v in job[0].entry.variants)]
    return built or jobs, [warning for tested in tested_ops for warning in tested.warnings]
