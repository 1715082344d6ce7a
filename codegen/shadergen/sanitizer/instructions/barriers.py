"""Control barriers and memory barriers."""

from __future__ import annotations

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.findings import Finding, Frame
from shadergen.sanitizer.machine import Machine
from shadergen.spirv.enums import MemorySemantics, Op, Scope

_BUFFERS = MemorySemantics.UniformMemory.value
_WORKGROUP = MemorySemantics.WorkgroupMemory.value


def fence(machine: Machine, scope: int, semantics: int) -> None:
    if semantics & _BUFFERS:
        machine.buffer_ordering.fence(machine.lanes, scope, machine.now)
    if semantics & _WORKGROUP:
        machine.workgroup_ordering.fence(machine.lanes, scope, machine.now)


def acquire(machine: Machine, scope: int, semantics: int) -> None:
    if semantics & _BUFFERS:
        machine.buffer_ordering.acquire(machine.lanes, scope)
    if semantics & _WORKGROUP:
        machine.workgroup_ordering.acquire(machine.lanes, scope)


def _memory_barrier(context: Context, instruction: Instruction) -> Step:
    scope, semantics = map(context.integer, instruction.operands)

    def step(machine: Machine) -> None:
        fence(machine, scope, semantics)
        acquire(machine, scope, semantics)

    return step


def _control_barrier(context: Context, instruction: Instruction) -> Step:
    execution, scope, semantics = map(context.integer, instruction.operands)
    settles = semantics & _WORKGROUP and scope not in (Scope.Subgroup, Scope.Invocation)

    def of_subgroup(machine: Machine) -> None:
        fence(machine, scope, semantics)
        machine.buffer_ordering.subgroup_barrier(machine.lanes, machine.now)
        machine.workgroup_ordering.subgroup_barrier(machine.lanes, machine.now)

    def of_workgroup(machine: Machine) -> None:
        if len(machine.lanes.stragglers):
            raise _divergent(machine, instruction.frame)
        fence(machine, scope, semantics)
        machine.buffer_ordering.workgroup_barrier(machine.lanes)
        machine.workgroup_ordering.workgroup_barrier(machine.lanes)
        acquire(machine, scope, semantics)
        if settles and machine.lanes is machine.alive:
            for shadow in machine.workgroup_shadows:
                shadow.settle(machine.now)

    return of_subgroup if execution == Scope.Subgroup else of_workgroup


def _divergent(machine: Machine, frame: Frame) -> Finding:
    grid, lanes = machine.grid, machine.lanes
    absent = int(lanes.stragglers[0])
    present = lanes.indices[lanes.workgroup == grid.workgroup[absent]]
    how = "does not" if machine.alive.mask[absent] else "has already returned"
    message = (
        f"a barrier is reached by {len(present)} of the {grid.width} invocations of "
        f"{grid.workgroup_name(absent)}"
    )
    what = f"reaches it, and invocation {grid.local_index[absent]} {how}"
    return Finding("divergent-barrier", message, machine.event(int(np.min(present)), what, frame))


BUILDERS: dict[Op, Builder] = {
    Op.MemoryBarrier: _memory_barrier,
    Op.ControlBarrier: _control_barrier,
}
