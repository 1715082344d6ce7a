"""Proving variants against their references."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from shadergen.diagnostics import Diagnostic, ManyErrors, ShadergenError
from shadergen.expressions.tree import Refusal
from shadergen.harness.calls import Call, describe, plan_calls
from shadergen.harness.subject import Subject, ignore_empty_means
from shadergen.harness.trial import pose, trial
from shadergen.harness.workers import Lost, distribute
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import plan_variant, unlaunchable, unsupported
from shadergen.pack.reader import Pack
from shadergen.runtime.backends import open_device
from shadergen.runtime.device import Device, DeviceError
from shadergen.spec.load import load

_FORMS = {"webgpu": "wgsl", "vulkan": "spirv"}


@dataclass(frozen=True)
class Task:
    spec: Path
    op: str
    variant: str
    backend: str
    calls: list[Call]


@dataclass(frozen=True)
class Report:
    """`status` is `passed`, `failed`, or `skipped` where the device cannot run the variant."""

    status: str
    message: str = ""
    call: str = ""
    calls: int = 0
    seconds: float = 0.0
    device: str = ""


@dataclass(frozen=True)
class Setup:
    pack: Path
    include: tuple[Path, ...]
    device: str | None
    seed: int


def plan_tasks(
    subject: Subject, variants: Sequence[Variant], backends: Sequence[str]
) -> list[Task]:
    if not variants:
        return []
    if reason := next(filter(None, map(unlaunchable, variants)), None):
        raise ShadergenError(f"{subject.op.name} cannot be run: {reason}", subject.op.name.where)
    calls = plan_calls(subject, variants)
    return [
        Task(subject.op.path, str(subject.op.name), variant.id, backend, calls[variant.id])
        for variant in variants
        for backend in backends
        if all(getattr(step.files, _FORMS[backend]) for step in variant.passes)
    ]


def run_tasks(
    tasks: Sequence[Task], setup: Setup, jobs: int, patience: float
) -> Iterator[tuple[Task, Report]]:
    for task, outcome in distribute(tasks, functools.partial(_Examiner, setup), jobs, patience):
        if isinstance(outcome, list):
            raise ManyErrors(outcome)
        if isinstance(outcome, Lost):
            yield task, Report("failed", outcome.how, outcome.step)
        else:
            yield task, outcome


class _Examiner:
    """A worker's state. A mistake that is no variant's fault comes back as its diagnostics."""

    def __init__(self, setup: Setup) -> None:
        ignore_empty_means()
        self.setup = setup
        self.pack = Pack(setup.pack)
        self.subjects: dict[Path, Subject] = {}
        self.devices: dict[str, Device] = {}

    def __call__(self, task: Task, announce: Callable[[str], None]) -> Report | list[Diagnostic]:
        try:
            if task.spec not in self.subjects:
                self.subjects[task.spec] = Subject(load(task.spec, self.setup.include), self.pack)
            if task.backend not in self.devices:
                self.devices[task.backend] = open_device(task.backend, self.setup.device)
            return self._examine(task, announce)
        except ShadergenError as error:
            return error.diagnostics

    def _examine(self, task: Task, announce: Callable[[str], None]) -> Report:
        subject, device = self.subjects[task.spec], self.devices[task.backend]
        variant = next(each for each in subject.entry.variants if each.id == task.variant)
        started, count = time.monotonic(), 0

        def report(status: str, message: str = "", call: str = "") -> Report:
            name = f"{device.name} ({device.driver})"
            return Report(status, message, call, count, time.monotonic() - started, name)

        if reason := unsupported(variant, device.target):
            return report("skipped", reason)
        for call in task.calls:
            try:
                plan = plan_variant(variant, call.scalars, device.target)
            except Refusal:
                continue
            case = None if call.case is None else subject.tests.cases[call.case]
            problem = pose(subject, plan, call.scalars, self.setup.seed, case)
            announce(describe(subject, call))
            try:
                with trial(device, plan, problem) as ready:
                    device.run(subject.pack, plan.launches, ready.memories)
                    fault = ready.fault()
            except DeviceError as error:
                # The device may be lost, so the next variant gets a new one.
                del self.devices[task.backend]
                fault = " ".join([error.diagnostics[0].message, *error.diagnostics[0].notes])
            if fault:
                return report("failed", fault, describe(subject, call))
            count += bool(plan.launches)
        if not count:
            return report("failed", "no case reached this variant; add one under `tests: calls:`")
        return report("passed")
