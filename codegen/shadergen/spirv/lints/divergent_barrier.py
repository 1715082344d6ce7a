"""The warning `divergent-barrier`: a barrier that some invocations of a workgroup may not reach.

Tint refuses this in WGSL, and glslang says nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shadergen.spirv import flow, grammar
from shadergen.spirv.enums import Op, Scope
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.lints.varying import Uniformity
from shadergen.spirv.module import Module, Words

_BARRIERS = grammar.opcodes(Op.ControlBarrier)


class _Branch(NamedTuple):
    function: int
    condition: int


def divergent_barrier(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    barriers = [b for b in module.find(_BARRIERS) if layout.values[b[1][0]] == Scope.Workgroup]
    if not barriers or module.opcodes.isdisjoint((Op.BranchConditional, Op.Switch)):
        return
    uniformity = Uniformity(layout)
    sources: dict[_Branch, str | None] = {}
    for barrier in barriers:
        branches = _branches_before(uniformity, barrier, set())
        # One branch may strand many barriers, and is one mistake.
        if any(map(sources.get, branches)):
            continue
        for branch in branches:
            if branch not in sources:
                sources[branch] = uniformity.source(branch.function, [branch.condition])
        if source := next(filter(None, map(sources.get, branches)), None):
            message = f"not every invocation may reach this barrier: a branch depends on {source}"
            yield LintMessage(message, barrier)


def _branches_before(uniformity: Uniformity, instruction: Words, seen: set[int]) -> list[_Branch]:
    """The branches that decide whether an instruction runs, in its function and in the callers."""
    identifier, block, _ = uniformity.place(instruction)
    function, found = uniformity.functions[identifier], []
    waiting, visited = [block], set()
    while waiting:
        for branch in function.deciding_branches[waiting.pop()]:
            if branch not in visited and not _exclusive(uniformity, function, block, branch):
                visited.add(branch)
                waiting.append(branch)
                found.append(_Branch(identifier, function.blocks[branch].condition or 0))
    if identifier not in seen:
        seen.add(identifier)
        for call in uniformity.calls.get(identifier, ()):
            found += _branches_before(uniformity, call, seen)
    return found


def _exclusive(uniformity: Uniformity, function: flow.Function, first: int, second: int) -> bool:
    """Whether one block is under `if (flag)` and the other under `if (!flag)`."""
    tests = _flags_tested(uniformity, function, first)
    others = _flags_tested(uniformity, function, second) if tests else set()
    return any((flag, not value) in others for flag, value in tests)


def _flags_tested(
    uniformity: Uniformity, function: flow.Function, block: int
) -> set[tuple[int, bool]]:
    """The constants and parameters that must be true, or false, for a block to run."""
    found, definitions = set(), uniformity.module.definitions
    while len(headers := [each for each in function.deciding_branches[block] if each < block]) == 1:
        opcode, operands = function.blocks[headers[0]].terminator
        if opcode == Op.BranchConditional:
            # In structured order, each side of a branch is a run of blocks from its target on.
            sides = function.successors[headers[0]]
            flag, value = operands[0], max(s for s in (0, *sides) if s <= block) == sides[0]
            while (made := definitions.get(flag)) and made[0] in (Op.LogicalNot, Op.Load):
                flag, value = made[1][2], value != (made[0] == Op.LogicalNot)
            fixed = flag in function.parameters or flag in uniformity.module.constants
            if fixed and not uniformity.writes(flag):
                found.add((flag, value))
        block = headers[0]
    return found
