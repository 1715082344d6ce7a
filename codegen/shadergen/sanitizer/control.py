"""Control flow: running a function's blocks for whichever lanes reach them.

The block that runs next is always the earliest, in structured order, that has lanes waiting. So
lanes that part at a branch meet again at its merge block, and a loop's rounds stay in step.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from shadergen.sanitizer.context import Instruction
from shadergen.sanitizer.findings import Finding, NotSanitized, TooLarge
from shadergen.sanitizer.lanes import Lanes
from shadergen.sanitizer.limits import MOST_CALL_DEPTH
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.program import Edge, PreparedBlock, PreparedFunction, PreparedModule
from shadergen.sanitizer.values import select
from shadergen.spirv.enums import Op

_BRANCH, _CONDITIONAL = Op.Branch.value, Op.BranchConditional.value
# What an instruction costs, in the units of `Machine.work`.
_WORK, _WORK_A_LANE = 3.5, 0.002
_SUSPICIOUS_ROUNDS = 256


@dataclass(frozen=True)
class Allowance:
    """When a dispatch is stopped, by what it has cost in the units of `Machine.work`.

    At `most`, it is taken to be endless if some loop has gone round more than `rounds` times, and
    otherwise to be too large. It is given up sooner, at `budget`, unless it looks suspicious.
    """

    budget: float
    most: float
    rounds: int

    @property
    def hard_limit(self) -> float:
        """An endless loop may hold sound ones, so those get a little longer, in which to finish."""
        return 1.1 * self.most


class Interpreter:
    """One run of a program on a machine."""

    def __init__(self, program: PreparedModule, machine: Machine, allowance: Allowance) -> None:
        self._program = program
        self._registers = program.context.registers
        self._machine = machine
        self._allowance = allowance
        self._work_a_step = _WORK + _WORK_A_LANE * machine.grid.count

    def run(self) -> None:
        self._function(self._program.entry)

    def _function(self, function: PreparedFunction) -> Any:
        machine, registers = self._machine, self._registers
        entered, returned = machine.lanes, None
        waiting = {0: entered}
        rounds: dict[int, int] = {}
        while waiting:
            index = min(waiting)
            block = function.blocks[index]
            machine.lanes = lanes = waiting.pop(index)
            for result, step in block.steps:
                if isinstance(step, Instruction):
                    registers[result] = self._call(step)
                else:
                    registers[result] = step(machine)
            machine.work += self._work_a_step * (len(block.steps) + 1)
            for edge, taken in self._branch(block, lanes):
                if edge.phis:
                    self._set_phis(edge, taken, taken is entered or taken is machine.alive)
                if edge.target <= index:
                    rounds[edge.target] = rounds.get(edge.target, 0) + 1
                    self._check_loop(function.blocks[edge.target], rounds[edge.target], taken)
                elif rounds:
                    rounds.pop(edge.target, None)
                others = waiting.get(edge.target)
                waiting[edge.target] = taken if others is None else taken | others
            if not block.edges:
                returned = self._leave(block.terminator, returned)
                if function is self._program.entry and waiting:
                    machine.alive = machine.grid.lanes(machine.alive.mask & ~lanes.mask)
        machine.lanes = entered
        return returned

    def _call(self, call: Instruction) -> Any:
        machine, registers = self._machine, self._registers
        function = self._program.functions[call.operands[0]]
        for parameter, argument in zip(function.parameters, call.operands[1:], strict=True):
            registers[parameter] = registers[argument]
        calls = machine.calls
        if len(calls) == MOST_CALL_DEPTH:
            raise NotSanitized(f"calls that nest more than {MOST_CALL_DEPTH} deep")
        # Functions that each call the next twice take for ever, with no loop.
        if machine.work > self._allowance.hard_limit:
            raise TooLarge
        machine.calls = (call.frame, *calls)
        result = self._function(function)
        machine.calls = calls
        return result

    def _branch(self, block: PreparedBlock, lanes: Lanes) -> Iterable[tuple[Edge, Lanes]]:
        opcode, _, _, operands, frame = block.terminator
        if opcode == _BRANCH or not block.edges:
            return [(edge, lanes) for edge in block.edges]
        condition = self._registers[operands[0]]
        self._machine.require_clean(condition.taint, "branches on that value", frame)
        if opcode == _CONDITIONAL:
            sides = zip(block.edges, lanes.split(condition.data), strict=True)
            return [(edge, side) for edge, side in sides if side]
        found, rest = [], lanes
        for edge, value in zip(block.edges[1:], block.cases, strict=True):
            taken, others = rest.split(condition.data == value % (1 << 8 * condition.data.itemsize))
            found += [(edge, taken)] if taken else []
            if others is None:
                return found
            rest = others
        return [*found, (block.edges[0], rest)]

    def _set_phis(self, edge: Edge, lanes: Lanes, alone: bool) -> None:
        registers = self._registers
        for phi, value in [(phi, registers[source]) for phi, source in edge.phis]:
            keep = not alone and phi in registers
            registers[phi] = select(lanes.mask, value, registers[phi]) if keep else value

    def _leave(self, terminator: Instruction, returned: Any) -> Any:
        """The function's result so far, once the running lanes have added theirs."""
        machine = self._machine
        if terminator.opcode == Op.Unreachable:
            event = machine.event(machine.lanes.indices[0], "reaches it", terminator.frame)
            raise Finding("undefined", "code that was marked unreachable is reached", event)
        if not terminator.operands:
            return None
        value = self._registers[terminator.operands[0]]
        return value if returned is None else select(machine.lanes.mask, value, returned)

    def _check_loop(self, header: PreparedBlock, rounds: int, lanes: Lanes) -> None:
        """Stop a dispatch that has cost too much, at the end of some loop's round."""
        machine, allowance = self._machine, self._allowance
        machine.suspicious |= rounds > _SUSPICIOUS_ROUNDS
        if machine.work > allowance.most and rounds > allowance.rounds:
            event = machine.event(lanes.indices[0], "is still in it", header.terminator.frame)
            message = f"a loop has not ended after {rounds:,} rounds"
            raise Finding("endless-loop", message, event)
        over_budget = machine.work > allowance.budget and not machine.suspicious
        if over_budget or machine.work > allowance.hard_limit:
            raise TooLarge
