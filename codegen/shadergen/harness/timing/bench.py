"""Timing the variants that a pack selects by itself."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from shadergen.expressions.tree import Refusal
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.reference.contents import ReferenceData
from shadergen.harness.reference.guarded_run import guarded_run
from shadergen.harness.timing.measure import Sampling, Walk, plan_walk, seconds_of
from shadergen.harness.timing.workloads import Workload
from shadergen.pack.plan import Plan
from shadergen.pack.selection import select
from shadergen.runtime.shared.device import Device
from shadergen.validate.runner import cores

Job = tuple[OpUnderTest, Workload]


@dataclass(frozen=True)
class Timing:
    """A timed plan, with what was wrong with its result; or, with `refusal`, why none was run."""

    workload: Workload
    backend: str
    variant: str = ""
    seconds: float = 0.0
    bytes: float = 0.0
    fault: str | None = None
    refusal: str | None = None
    flops: float | None = None
    walk: Walk = field(default_factory=Walk)


def benchmark(
    jobs: Sequence[Job], devices: Mapping[str, Device], sampling: Sampling
) -> Iterator[Timing]:
    # A large reference takes far longer than its kernel, so spare cores work ahead. With a device
    # that is the CPU, there are none to spare.
    ahead = 0 if any(device.is_cpu for device in devices.values()) else min(6, cores() // 2)
    with ThreadPoolExecutor(max(1, ahead)) as pool:
        queue: deque[tuple[Job, dict[str, Plan | str], Future[ReferenceData] | None]] = deque()
        for job in jobs:
            plans = {backend: _plan(job, device) for backend, device in devices.items()}
            plan = next((each for each in plans.values() if isinstance(each, Plan)), None)
            pending = pool.submit(job[1].reference_data, job[0], plan) if plan else None
            queue.append((job, plans, pending))
            if len(queue) > ahead:
                yield from _time(*queue.popleft(), devices, sampling)
        while queue:
            yield from _time(*queue.popleft(), devices, sampling)


def _plan(job: Job, device: Device) -> Plan | str:
    tested, workload = job
    scalars = workload.scalars(tested)
    try:
        return select(tested.entry, workload.axes, scalars, device.target).plan
    except Refusal as refusal:
        return refusal.reason


def _time(
    job: Job,
    plans: Mapping[str, Plan | str],
    pending: Future[ReferenceData] | None,
    devices: Mapping[str, Device],
    sampling: Sampling,
) -> Iterator[Timing]:
    tested, workload = job
    for backend, plan in plans.items():
        if isinstance(plan, str) or pending is None:
            yield Timing(workload, backend, refusal=str(plan))
            continue
        traffic, flops = workload.traffic(tested, plan), workload.operations(tested, plan)
        walk = plan_walk(plan, workload.uncached, traffic, sampling)
        with guarded_run(devices[backend], plan, pending.result()) as run:
            seconds, fault = seconds_of(run, tested.pack, sampling, walk), run.fault()
        yield Timing(
            workload, backend, plan.variant.id, seconds, traffic, fault, flops=flops, walk=walk
        )
