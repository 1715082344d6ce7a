"""Proving variants against their references."""

from __future__ import annotations

import contextlib
import functools
import gc
import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from shadergen.diagnostics import Diagnostic, ManyErrors, ShadergenError, counted
from shadergen.expressions.tree import Refusal
from shadergen.harness.calls.planning import CallPlanner, describe
from shadergen.harness.op_under_test import OpUnderTest, ignore_empty_means
from shadergen.harness.reference.contents import LaxOutputs, make_reference_data
from shadergen.harness.reference.guarded_run import guarded_run
from shadergen.harness.sanitizing.variant import sanitize
from shadergen.harness.tasks import LANGUAGES, REFERENCE, SANITIZER, Report, Setup, Status, Task
from shadergen.harness.testing.passed import PassedTasks
from shadergen.harness.workers import Activity, Announce, WorkerLost, distribute
from shadergen.languages import Dialect
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import plan_variant, unlaunchable, unsupported
from shadergen.pack.reader import Pack
from shadergen.runtime.backends import open_device
from shadergen.runtime.shared.device import Device, DeviceError
from shadergen.spec.calls import RecordedCall
from shadergen.spec.load import load
from shadergen.toolchain.driver import expose

_NO_CALL = "no case reached this variant; add one under `tests: calls:`"


def plan_tasks(
    tested: OpUnderTest,
    variants: Sequence[Variant],
    backends: Sequence[str],
    shard: Container[str] | None = None,
    recorded: Sequence[RecordedCall] = (),
) -> list[Task]:
    """The tasks that test these variants, or only those of them whose ids are in `shard`.

    Beside its usual calls, each gets those of `recorded` that it can run.
    """
    if not variants:
        return []
    if reason := next(filter(None, map(unlaunchable, variants)), None):
        raise ShadergenError(f"{tested.op.name} cannot be run: {reason}", tested.op.name.where)
    planner = CallPlanner(tested, variants)
    planner.check_spec()
    variants = [variant for variant in variants if shard is None or variant.id in shard]
    calls = {
        variant.id: planner.calls(variant) + planner.recorded(variant, recorded)
        for variant in variants
    }
    path, op = tested.op.path, str(tested.op.name)
    tasks = [
        Task(path, op, variant.id, backend, language, calls[variant.id])
        for variant in variants
        for backend in backends
        for language in (LANGUAGES.values() if backend == SANITIZER else [LANGUAGES[backend]])
        # WGSL that is only for Tint gets a task too, so that it is reported as skipped.
        if all(any(step.files.get(language, each) for each in Dialect) for step in variant.passes)
    ]
    if idle := len(variants) - len({task.variant for task in tasks}):
        reason = f"for lack of shaders for {' or '.join(backends)}"
        tested.warn(f"{counted(idle, 'variant')} of {op} went untested, {reason}", tested.op.name)
    return tasks


def run_tasks(
    tasks: Sequence[Task], setup: Setup, jobs: int, timeout: float
) -> Iterator[tuple[Task, Report]]:
    for task, outcome in distribute(tasks, functools.partial(_VariantTester, setup), jobs, timeout):
        if isinstance(outcome, list):
            raise ManyErrors(outcome)
        yield task, _lost(task, outcome) if isinstance(outcome, WorkerLost) else outcome


def _lost(task: Task, lost: WorkerLost) -> Report:
    actor, call, _ = lost.activity
    if lost.where:
        return Report("failed", f"Python {lost.how}", call, where=lost.where)
    if task.backend != SANITIZER:
        return Report("failed", f"{actor or 'the driver'} {lost.how}", call)
    message = f"not sanitized: {actor or 'the sanitizer'} {lost.how}"
    return Report("skipped" if task.brief else "failed", message, call)


class _VariantTester:
    """A worker's state. A mistake that is no variant's fault comes back as its diagnostics."""

    def __init__(self, setup: Setup) -> None:
        ignore_empty_means()
        self.setup = setup
        self.pack = Pack(setup.pack)
        self.tested_ops: dict[Path, OpUnderTest] = {}
        self.devices: dict[str, Device] = {}
        self.passed = PassedTasks(setup)

    def __call__(self, task: Task, announce: Announce) -> Report | list[Diagnostic]:
        try:
            if task.brief:
                # The reference is loaded once for both tasks, so it must see the same drivers.
                expose()
            if task.spec not in self.tested_ops:
                self.tested_ops[task.spec] = OpUnderTest(
                    load(task.spec, self.setup.include), self.pack
                )
                # The sanitizer makes many objects, and each collection would walk the manifest.
                gc.freeze()
            tested = self.tested_ops[task.spec]
            variant = next(each for each in tested.entry.variants if each.id == task.variant)
            if task.backend != SANITIZER and task.backend not in self.devices:
                self.devices[task.backend] = open_device(
                    task.backend, self.setup.device, validate=True
                )
            device = self.devices.get(task.backend)
            runner = self._on_driver if device else self._in_sanitizer
            run = functools.partial(runner, tested, variant, task, announce)
            return self.passed.reuse_or_run(tested, variant, task, device, run)
        except ShadergenError as error:
            return error.diagnostics

    def _in_sanitizer(
        self, tested: OpUnderTest, variant: Variant, task: Task, announce: Announce
    ) -> Report:
        started = time.monotonic()
        report = sanitize(tested, variant, task, self.setup.seed, announce)
        return replace(report, seconds=time.monotonic() - started)

    def _on_driver(
        self, tested: OpUnderTest, variant: Variant, task: Task, announce: Announce
    ) -> Report:
        device = self.devices[task.backend]
        started, count = time.monotonic(), 0
        refused: list[str] = []
        lax = LaxOutputs()

        def report(status: Status, message: str = "", call: str = "") -> Report:
            name = f"{device.name} ({device.driver})"
            name += f", not validated: {device.unvalidated}" if device.unvalidated else ""
            seconds = time.monotonic() - started
            return Report(status, message, call, count, seconds, name, refused=tuple(refused))

        if reason := unsupported(variant, device.target):
            return report("skipped", reason)
        for call in task.calls:
            words = describe(tested, call)
            try:
                plan = plan_variant(variant, call.scalars, device.target)
            except Refusal as refusal:
                refused.append(f"{words}: {refusal.reason}")
                continue
            case = None if call.case is None else tested.tests.cases[call.case]
            announce(Activity(REFERENCE, words))
            reference_data = make_reference_data(tested, plan, call.scalars, self.setup.seed, case)
            lax.add(reference_data)
            announce(Activity("the driver", words, timed=True))
            try:
                with guarded_run(device, plan, reference_data) as run:
                    device.run(tested.pack, plan.launches, run.memories)
                    fault = run.fault()
            except DeviceError as error:
                # The device may be lost, so the next variant gets a new one.
                with contextlib.suppress(DeviceError):
                    self.devices.pop(task.backend).close()
                fault = " ".join([error.diagnostics[0].message, *error.diagnostics[0].notes])
            count += bool(fault or plan.launches)
            if fault:
                return report("failed", fault, words)
        if not count:
            too_large = refused and f"the device can take none of its calls, such as {refused[0]}"
            return report("failed", too_large or _NO_CALL)
        return replace(report("passed"), lax=lax.names())
