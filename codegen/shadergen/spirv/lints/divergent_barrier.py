"""The warning `divergent-barrier`: a barrier that some invocations of a workgroup may not reach.

Tint refuses this in WGSL, and glslang says nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

from shadergen.spirv import grammar
from shadergen.spirv.dependence import Called, Runs
from shadergen.spirv.enums import Op, Scope
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.lints.varying import Uniformity
from shadergen.spirv.module import Module, Words

_BARRIERS = grammar.opcodes(Op.ControlBarrier)
# How many loads and negations may stand between a flag and the branch that tests it.
_MOST_STEPS_TO_A_FLAG = 8

# A constant or a parameter, and the truth value that it must have.
_Flag = tuple[int, bool]


def divergent_barrier(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    barriers = [b for b in module.find(_BARRIERS) if layout.values[b[1][0]] == Scope.Workgroup]
    if not barriers or module.opcodes.isdisjoint((Op.BranchConditional, Op.Switch)):
        return
    search = _BranchSearch(Uniformity(layout))
    reported: set[Runs] = set()
    for barrier in barriers:
        branches: list[Runs] = []
        source = None
        for branch, varies_by in search.divergent_branches(barrier):
            # One branch may strand many barriers, and is one mistake.
            if branch in reported:
                reported.update(branches)
                break
            branches.append(branch)
            source = source or varies_by
        else:
            if source:
                reported.update(branches)
                yield LintMessage(
                    f"not every invocation may reach this barrier: a branch depends on {source}",
                    barrier,
                )


class _BranchSearch:
    """A search for the branches that decide whether an instruction runs."""

    def __init__(self, uniformity: Uniformity) -> None:
        self._uniformity, self._places = uniformity, uniformity.places
        self._flags: dict[int, list[frozenset[_Flag]]] = {}

    def divergent_branches(self, instruction: Words) -> Iterator[tuple[Runs, str | None]]:
        """Those that vary or lie under one that does, in its function and in the callers.

        Each comes with the source that its own condition depends on, if any.
        """
        waiting, entered = [instruction], set()
        while waiting:
            function, block, _ = self._places.of(waiting.pop())
            yield from self._within(function, block)
            if function not in entered and self._uniformity.source(Called(function)):
                entered.add(function)
                waiting += self._places.calls(function)

    def _within(self, function: int, block: int) -> Iterator[tuple[Runs, str | None]]:
        graph, source = self._places.functions[function], self._uniformity.source
        waiting, visited = [block] if source(Runs(function, block)) else [], set()
        while waiting:
            for branch in graph.deciding_branches[waiting.pop()]:
                if branch in visited or self._exclusive(function, block, branch):
                    continue
                visited.add(branch)
                varies_by = source(graph.blocks[branch].condition or 0)
                if stranded := source(Runs(function, branch)):
                    waiting.append(branch)
                if varies_by or stranded:
                    yield Runs(function, branch), varies_by

    def _exclusive(self, function: int, first: int, second: int) -> bool:
        """Whether one block is under `if (flag)` and the other under `if (!flag)`."""
        if function not in self._flags:
            self._flags[function] = self._flags_by_block(function)
        flags = self._flags[function]
        return any((flag, not value) in flags[second] for flag, value in flags[first])

    def _flags_by_block(self, function: int) -> list[frozenset[_Flag]]:
        """For each block, the flags that must hold for it to run."""
        graph = self._places.functions[function]
        found: list[frozenset[_Flag]] = []
        for block, branches in enumerate(graph.deciding_branches):
            headers = [each for each in branches if each < block]
            if len(headers) != 1:
                found.append(frozenset())
            elif flag := self._flag_tested(function, headers[0], block):
                found.append(found[headers[0]] | {flag})
            else:
                found.append(found[headers[0]])
        return found

    def _flag_tested(self, function: int, header: int, block: int) -> _Flag | None:
        graph, module = self._places.functions[function], self._uniformity.module
        opcode, operands = graph.blocks[header].terminator
        if opcode != Op.BranchConditional:
            return None
        # In structured order, each side of a branch is a run of blocks from its target on.
        sides = graph.successors[header]
        flag, value = operands[0], max(s for s in (0, *sides) if s <= block) == sides[0]
        for _ in range(_MOST_STEPS_TO_A_FLAG):
            made = module.definitions.get(flag)
            if not made or made[0] not in (Op.LogicalNot, Op.Load):
                break
            flag, value = made[1][2], value != (made[0] == Op.LogicalNot)
        fixed = flag in graph.parameters or flag in module.constants
        return (flag, value) if fixed and not self._places.writes(flag) else None
