"""Running a variant in the sanitizer, and holding what it computes to the reference."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace

import numpy as np

from shadergen.expressions.tree import Refusal
from shadergen.harness.calls.boundaries import ORDINARY_ELEMENTS, any_device, elements, invocations
from shadergen.harness.calls.planning import describe
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.reference.contents import (
    LaxOutputs,
    ReferenceData,
    first_fault,
    initial_bytes,
    make_reference_data,
)
from shadergen.harness.sanitizing.kernels import NotCompiled, kernel_of, with_lines
from shadergen.harness.sanitizing.lines import located, origin_of
from shadergen.harness.sanitizing.runs import PlannedCall, runs, subgroup_choices
from shadergen.harness.tasks import REFERENCE, Report, Task
from shadergen.harness.workers import Activity, Announce, raised
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Variant
from shadergen.pack.plan import Launch, Plan, plan_variant, unsupported
from shadergen.runtime.shared.host_arrays import is_bound_as_words
from shadergen.sanitizer.findings import Finding, NotSanitized, TooLarge
from shadergen.sanitizer.globals import Bindings
from shadergen.sanitizer.lanes import Subgroups
from shadergen.sanitizer.limits import MOST_INVOCATIONS
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.session import Session
from shadergen.spirv.errors import UnreadableModule

# A brief task stops when it has cost this much, in the units of `Session.work`.
BRIEF_WORK = 110_000
# What it costs to prepare an instruction, and to make a call's data and check its results.
_WORK_TO_PREPARE, _WORK_A_CALL = 12, 3000


class _Unsanitizable(Exception):
    """A variant that the sanitizer cannot run. `str()` says why, as a sentence about it."""


def sanitize(
    tested: OpUnderTest, variant: Variant, task: Task, seed: int, announce: Announce
) -> Report:
    target = any_device(variant, task.language, Dialect.NAGA)
    if reason := unsupported(variant, target):
        return Report("skipped", f"not sanitized: {reason}")
    planned = []
    for call in task.calls:
        with contextlib.suppress(Refusal):
            planned.append(PlannedCall(call, plan_variant(variant, call.scalars, target)))
    try:
        sanitizer = _VariantSanitizer(tested, variant, task, seed)
        return sanitizer.run([each for each in planned if each.plan.launches], announce)
    except NotSanitized as missing:
        reason = f"uses {missing}, which the sanitizer lacks"
    except UnreadableModule as error:
        reason = f"has SPIR-V that cannot be read: {error}"
    except (NotCompiled, _Unsanitizable) as error:
        reason = str(error)
    return Report("skipped" if task.brief else "failed", f"not sanitized: {reason}")


class _VariantSanitizer:
    def __init__(self, tested: OpUnderTest, variant: Variant, task: Task, seed: int) -> None:
        self.tested, self.variant, self.task, self.seed = tested, variant, task, seed
        self.kernels = {s.name: kernel_of(tested.pack, s, task.language) for s in variant.passes}
        instructions = sum(len(kernel.module.code) for kernel in self.kernels.values())
        self.work: float = _WORK_TO_PREPARE * instructions

    def run(self, planned: list[PlannedCall], announce: Announce) -> Report:
        if not planned:
            raise _Unsanitizable("has no call that reaches it; add one under `tests: calls:`")
        calls = [each for each in planned if _is_small_enough(each.plan)]
        choices = subgroup_choices(self.variant, self.kernels)
        done, too_large, prepared = 0, len(planned) - len(calls), self.work
        lax = LaxOutputs()
        for (call, plan), subgroups in runs(calls, choices, self.task.brief) if calls else ():
            budget = BRIEF_WORK - self.work if self.task.brief and done else math.inf
            # A run is cut short only in a loop, so none is begun that has no chance to end.
            if done and budget < (self.work - prepared) / done / 2:
                break
            words = describe(self.tested, call) + (f", in {subgroups}" if choices[1:] else "")
            announce(Activity(REFERENCE, words))
            case = None if call.case is None else self.tested.tests.cases[call.case]
            data = make_reference_data(self.tested, plan, call.scalars, self.seed, case)
            lax.add(data)
            announce(Activity("the sanitizer", words, timed=True))
            try:
                fault = self._run_plan(plan, data, subgroups, budget)
            except TooLarge:
                too_large += 1
                if self.task.brief:
                    break
                continue
            except Finding as finding:
                return replace(self._report(finding, plan, data, subgroups, words), calls=done + 1)
            if fault:
                mistake = repr((self.task.op, self.variant.kernel))
                return Report("failed", fault, words, done + 1, mistake=mistake)
            done += 1
        if not done:
            raise _Unsanitizable("has no call that is small enough; add one under `tests: calls:`")
        if self.task.brief:
            return Report("passed", calls=done)
        return Report("passed", calls=done, too_large=too_large, lax=lax.names())

    def _run_plan(
        self, plan: Plan, data: ReferenceData, subgroups: Subgroups, budget: float = math.inf
    ) -> str | None:
        """How the results are wrong, if they are. Raises what `Session.dispatch` raises."""
        memories, session = _memories(plan, data), Session(budget=budget)
        try:
            for launch in plan.launches:
                grid = launch.grid
                if name := launch.step.indirect:
                    grid = session.read_grid(memories[name], name)
                own = replace(subgroups, size=launch.step.subgroup_size or subgroups.size)
                bindings = _bindings(launch, memories)
                session.dispatch(self.kernels[launch.step.name], grid, bindings, own)
        except (Finding, NotSanitized, TooLarge):
            raise
        except Exception as error:
            # A fault in the interpreter is no verdict on the shader.
            how, where = raised(error)
            raise _Unsanitizable(f"met a fault in the sanitizer: {where} {how}") from None
        finally:
            self.work += session.work + _WORK_A_CALL
        return first_fault(plan, data, lambda name: memories[name].data)

    def _report(
        self, finding: Finding, plan: Plan, data: ReferenceData, subgroups: Subgroups, call: str
    ) -> Report:
        pack, steps = self.tested.pack, self.variant.passes
        if self.task.language == Language.SPIRV:
            # The pack's SPIR-V has no lines, so the call is run again with SPIR-V that has.
            try:
                self.kernels = {s.name: with_lines(pack, s, self.kernels[s.name]) for s in steps}
                self._run_plan(plan, data, subgroups)
            except Finding as again:
                finding = again
            except (NotCompiled, NotSanitized, TooLarge, _Unsanitizable):
                pass
        language = self.task.source_language
        origins = {s.name: origin_of(self.tested, self.variant, s, language) for s in steps}
        return located(finding, origins, call)


def _is_small_enough(plan: Plan) -> bool:
    return invocations(plan) <= MOST_INVOCATIONS and elements(plan) <= ORDINARY_ELEMENTS


def _memories(plan: Plan, data: ReferenceData) -> dict[str, WatchedMemory]:
    """Memory of exactly the planned size for each tensor. An alias shares its input's."""
    variant, owners = plan.variant, {}
    outputs = {plan.storage_of(name) for name in variant.outputs}
    for name, buffer in plan.buffers.items():
        if plan.storage_of(name) == name:
            # To store one element of a word, a shader must read the rest of it, written or not.
            written = name in variant.inputs or is_bound_as_words(plan, name)
            start = initial_bytes(plan, data, name, buffer.size)
            owners[name] = WatchedMemory(start, written=written, output=name in outputs)
    return {name: owners[plan.storage_of(name)] for name in plan.buffers}


def _bindings(launch: Launch, memories: dict[str, WatchedMemory]) -> Bindings:
    buffers = {(each.set, each.binding): memories[each.name] for each in launch.step.bindings}
    if (params := launch.step.params) is None:
        return Bindings(buffers)
    # One pass has its params as a uniform buffer in WGSL, and perhaps as push constants in SPIR-V.
    block = WatchedMemory(np.frombuffer(launch.params, np.uint8).copy())
    return Bindings({(params.set, params.binding): block} | buffers, block)
