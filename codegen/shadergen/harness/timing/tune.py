"""Finding the fastest variant that is right, for one call on one device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shadergen.expressions.tree import Refusal, integers_of
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.reference.guarded_run import guarded_run
from shadergen.harness.timing.measure import Sampling, Walk, plan_walk, seconds_of
from shadergen.harness.timing.workloads import Workload
from shadergen.pack.layouts import group_names, operand_groups, tensor_names
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import call_values, plan_variant
from shadergen.runtime.shared.device import Device, DeviceError


@dataclass(frozen=True)
class Attempt:
    """A variant that was timed, and what was wrong with its result."""

    variant: Variant
    seconds: float
    fault: str | None
    flops: float | None = None
    walk: Walk = field(default_factory=Walk)


def attempts(
    tested: OpUnderTest,
    workload: Workload,
    variants: Sequence[Variant],
    device: Device,
    sampling: Sampling,
) -> Iterator[Attempt]:
    """Time and check every variant whose `requires` holds."""
    scalars, reference_data = workload.scalars(tested), None
    for variant in variants:
        if variant.axes != workload.axes:
            continue
        try:
            plan = plan_variant(variant, scalars, device.target)
        except Refusal:
            continue
        reference_data = reference_data or workload.reference_data(tested, plan)
        walk = plan_walk(plan, workload.uncached, workload.traffic(tested, plan), sampling)
        try:
            with guarded_run(device, plan, reference_data) as run:
                seconds, fault = seconds_of(run, tested.pack, sampling, walk), run.fault()
            attempt = Attempt(variant, seconds, fault, workload.operations(tested, plan), walk)
        except DeviceError as error:
            attempt = Attempt(variant, 0.0, error.diagnostics[0].message)
        yield attempt


def winner_entry(tested: OpUnderTest, workload: Workload, best: Attempt) -> dict[str, object]:
    """An entry of the tuning file. Its condition covers all that can sway speed: not floats."""
    entry, scalars = tested.entry, workload.scalars(tested)
    given = {
        n: scalars[n]
        for n in scalars
        if n in entry.dimensions or (n in entry.attributes and n in workload.call)
    }
    values = call_values(best.variant, scalars)[0]
    # Of a layout, it covers the merged sizes and the innermost strides.
    for group, operands in operand_groups(best.variant.inputs, best.variant.outputs).items():
        strides = [tensor_names(each)[-1] for each in operands if each.strided]
        merged = group_names(group)[3:][-values[f"{group}Rank"] :] if operands[0].grouped else []
        given |= {name: values[name] for name in (*merged, *strides)}
    sizes = [f"{name} == {value:d}" for name, value in integers_of(given).items()]
    return {
        "op": workload.op,
        "axes": workload.axes,
        "when": " and ".join(sizes) or "true",
        "kernel": best.variant.kernel,
        "tunables": best.variant.tunables,
        "microseconds": round(best.seconds * 1e6, 2),
    }
