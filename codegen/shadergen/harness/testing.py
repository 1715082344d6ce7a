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
from shadergen.harness.guarded_run import guarded_run, make_reference_data
from shadergen.harness.op_under_test import OpUnderTest, ignore_empty_means
from shadergen.harness.workers import WorkerLost, distribute
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import plan_variant, unlaunchable, unsupported
from shadergen.pack.reader import Pack
from shadergen.runtime.backends import open_device
from shadergen.runtime.device import Device, DeviceError
from shadergen.spec.load import load

_LANGUAGES = {"webgpu": Language.WGSL, "vulkan": Language.SPIRV}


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
    tested: OpUnderTest, variants: Sequence[Variant], backends: Sequence[str]
) -> list[Task]:
    if not variants:
        return []
    if reason := next(filter(None, map(unlaunchable, variants)), None):
        raise ShadergenError(f"{tested.op.name} cannot be run: {reason}", tested.op.name.where)
    calls = plan_calls(tested, variants)
    return [
        Task(tested.op.path, str(tested.op.name), variant.id, backend, calls[variant.id])
        for variant in variants
        for backend in backends
        if all(step.files.get(_LANGUAGES[backend], Dialect.NAGA) for step in variant.passes)
    ]


def run_tasks(
    tasks: Sequence[Task], setup: Setup, jobs: int, timeout: float
) -> Iterator[tuple[Task, Report]]:
    for task, outcome in distribute(tasks, functools.partial(_VariantTester, setup), jobs, timeout):
        if isinstance(outcome, list):
            raise ManyErrors(outcome)
        if isinstance(outcome, WorkerLost):
            yield task, Report("failed", outcome.how, outcome.step)
        else:
            yield task, outcome


class _VariantTester:
    """A worker's state. A mistake that is no variant's fault comes back as its diagnostics."""

    def __init__(self, setup: Setup) -> None:
        ignore_empty_means()
        self.setup = setup
        self.pack = Pack(setup.pack)
        self.tested_ops: dict[Path, OpUnderTest] = {}
        self.devices: dict[str, Device] = {}

    def __call__(self, task: Task, announce: Callable[[str], None]) -> Report | list[Diagnostic]:
        try:
            if task.spec not in self.tested_ops:
                self.tested_ops[task.spec] = OpUnderTest(
                    load(task.spec, self.setup.include), self.pack
                )
            if task.backend not in self.devices:
                self.devices[task.backend] = open_device(task.backend, self.setup.device)
            return self._test(task, announce)
        except ShadergenError as error:
            return error.diagnostics

    def _test(self, task: Task, announce: Callable[[str], None]) -> Report:
        tested, device = self.tested_ops[task.spec], self.devices[task.backend]
        variant = next(each for each in tested.entry.variants if each.id == task.variant)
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
            case = None if call.case is None else tested.tests.cases[call.case]
            reference_data = make_reference_data(tested, plan, call.scalars, self.setup.seed, case)
            announce(describe(tested, call))
            try:
                with guarded_run(device, plan, reference_data) as run:
                    device.run(tested.pack, plan.launches, run.memories)
                    fault = run.fault()
            except DeviceError as error:
                # The device may be lost, so the next variant gets a new one.
                del self.devices[task.backend]
                fault = " ".join([error.diagnostics[0].message, *error.diagnostics[0].notes])
            if fault:
                return report("failed", fault, describe(tested, call))
            count += bool(plan.launches)
        if not count:
            return report("failed", "no case reached this variant; add one under `tests: calls:`")
        return report("passed")
