"""Timing the variants that a pack selects by itself."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from shadergen.expressions.tree import Refusal
from shadergen.harness.subject import Subject
from shadergen.harness.timing import Effort, seconds_of
from shadergen.harness.trial import Problem, pose, trial
from shadergen.harness.workloads import Workload
from shadergen.pack.plan import Plan
from shadergen.pack.selection import select
from shadergen.runtime.device import Device
from shadergen.validate.runner import cores

Job = tuple[Subject, Workload]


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


def benchmark(
    jobs: Sequence[Job], devices: Mapping[str, Device], effort: Effort
) -> Iterator[Timing]:
    # A large reference takes far longer than its kernel, so spare cores work ahead. With a device
    # that is the CPU, there are none to spare.
    ahead = 0 if any(device.is_cpu for device in devices.values()) else min(6, cores() // 2)
    with ThreadPoolExecutor(max(1, ahead)) as pool:
        queue: deque[tuple[Job, dict[str, Plan | str], Future[Problem] | None]] = deque()
        for job in jobs:
            plans = {backend: _plan(job, device) for backend, device in devices.items()}
            plan = next((each for each in plans.values() if isinstance(each, Plan)), None)
            posed = pool.submit(pose, job[0], plan, job[1].scalars(job[0]), 0) if plan else None
            queue.append((job, plans, posed))
            if len(queue) > ahead:
                yield from _time(*queue.popleft(), devices, effort)
        while queue:
            yield from _time(*queue.popleft(), devices, effort)


def _plan(job: Job, device: Device) -> Plan | str:
    subject, workload = job
    scalars = workload.scalars(subject)
    try:
        return select(subject.entry, workload.axes, scalars, device.target).plan
    except Refusal as refusal:
        return refusal.reason


def _time(
    job: Job,
    plans: Mapping[str, Plan | str],
    posed: Future[Problem] | None,
    devices: Mapping[str, Device],
    effort: Effort,
) -> Iterator[Timing]:
    subject, workload = job
    for backend, plan in plans.items():
        if isinstance(plan, str) or posed is None:
            yield Timing(workload, backend, refusal=str(plan))
            continue
        with trial(devices[backend], plan, posed.result()) as ready:
            seconds = seconds_of(ready, subject.pack, effort)
            traffic = workload.traffic(subject, plan)
            timing = Timing(workload, backend, plan.variant.id, seconds, traffic, ready.fault())
        yield timing
