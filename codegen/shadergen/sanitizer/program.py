"""A module made ready to run: each instruction is a closure, and each branch knows its edges."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shadergen.sanitizer.context import Context, Instruction, Step
from shadergen.sanitizer.findings import Frame, NotSanitized
from shadergen.sanitizer.instructions.table import BUILDERS
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import select
from shadergen.spirv import flow, grammar
from shadergen.spirv.enums import ExecutionModel, Op
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import workgroup_size

_IGNORED = grammar.opcodes(Op.Nop, Op.NoLine, Op.LoopMerge, Op.SelectionMerge)
_TERMINATORS = grammar.opcodes(
    Op.Branch, Op.BranchConditional, Op.Switch, Op.Return, Op.ReturnValue, Op.Unreachable
)
_LINE, _PHI, _CALL = Op.Line.value, Op.Phi.value, Op.FunctionCall.value


class Edge(NamedTuple):
    """A branch to the block at `target`, which sets each phi there to a value."""

    target: int
    phis: list[tuple[int, int]]


@dataclass(eq=False)
class PreparedBlock:
    """A basic block, ready to run.

    `steps` pairs each result id with its step, or with the instruction, for a function call.

    `edges` follow the terminator's operands, and `cases` are the values of a switch's cases.
    """

    steps: list[tuple[int, Step | Instruction]]
    terminator: Instruction
    edges: list[Edge] = field(default_factory=list)
    cases: list[int] = field(default_factory=list)


class PreparedFunction(NamedTuple):
    """A function, with its blocks in structured order."""

    parameters: list[int]
    blocks: list[PreparedBlock]


def require_known_instructions(module: Module) -> None:
    """Raises `NotSanitized` for an instruction that the interpreter lacks, run or not."""
    known = BUILDERS.keys() | _IGNORED | _TERMINATORS | {_LINE, _PHI, _CALL}
    structure = {Op.Function, Op.FunctionParameter, Op.FunctionEnd, Op.Label}
    if unknown := module.opcodes - known - structure:
        raise NotSanitized(f"the instruction Op{grammar.name_of(Op, min(unknown))}")


class PreparedModule:
    """The functions of a module that has passed `require_known_instructions`."""

    def __init__(self, name: str, context: Context) -> None:
        self._name, self.context, module = name, context, context.module
        entries = [each for each in module.entry_points if each.model == ExecutionModel.GLCompute]
        size = workgroup_size(module, self.context.layout.values)
        if len(entries) != 1 or size is None:
            raise NotSanitized("a module that is not one compute shader")
        self.workgroup_size = size
        self.functions = {i: self._function(each) for i, each in flow.functions(module).items()}
        self.entry = self.functions[entries[0].function]

    def _function(self, function: flow.Function) -> PreparedFunction:
        # glslang's names carry the types of the parameters, as in `fold(f1;u1;`.
        frame = Frame(self._name, self.context.name(function.id).partition("(")[0], 0)
        place = {block.label: index for index, block in enumerate(function.blocks)}
        kept = _used_after_their_loops(function, place)
        phis: dict[tuple[int, int], list[tuple[int, int]]] = {}
        blocks = []
        for block in function.blocks:
            steps: list[tuple[int, Step | Instruction]] = []
            for opcode, words in block.code:
                if opcode == _LINE:
                    frame = Frame(frame.kernel, frame.function, words[1])
                    continue
                if opcode in grammar.TYPED:
                    instruction = Instruction(opcode, words[0], words[1], words[2:], frame)
                else:
                    instruction = Instruction(opcode, 0, 0, words, frame)
                result = instruction.result
                if builder := BUILDERS.get(opcode):
                    steps.append((result, builder(self.context, instruction)))
                elif opcode == _CALL:
                    steps.append((result, instruction))
                elif opcode == _PHI:
                    for value, source in zip(words[2::2], words[3::2], strict=True):
                        phis.setdefault((source, block.label), []).append((result, value))
                if result in kept and opcode != _PHI:
                    steps += self._keeping(result)
            blocks.append(PreparedBlock(steps, instruction))
        for block, made in zip(function.blocks, blocks, strict=True):
            made.edges = [
                Edge(place[to], phis.get((block.label, to), [])) for to in block.successors
            ]
            if made.terminator.opcode == Op.Switch:
                cases = flow.switch_cases(self.context.module, made.terminator.operands)
                made.cases = [value for value, _ in cases]
        return PreparedFunction(function.parameters, blocks)

    def _keeping(self, result: int) -> list[tuple[int, Step]]:
        """Steps that keep a value as it was for the lanes that have already left its loop.

        The register `-result` holds the value from the round before.
        """
        registers = self.context.registers

        def blend(machine: Machine) -> Any:
            new, old = registers[result], registers.get(-result)
            if old is not None and machine.lanes is not machine.alive:
                new = select(machine.lanes.mask, new, old)
            registers[-result] = new
            return new

        return [(result, blend)]


def _used_after_their_loops(function: flow.Function, place: dict[int, int]) -> set[int]:
    """The values that are computed in a loop and used after it, which optimisers leave."""
    # For each loop around the present block, its merge block and the values computed in it so far.
    merges: list[int] = []
    inside: list[list[int]] = []
    after: set[int] = set()
    found: set[int] = set()
    for index, block in enumerate(function.blocks):
        while merges and merges[-1] <= index:
            merges.pop()
            after.update(inside.pop())
        if block.merge and block.continue_target:
            merges.append(place[block.merge])
            inside.append([])
        for opcode, words in block.code:
            # A literal that is mistaken for an id costs only time.
            if opcode != _LINE and not after.isdisjoint(words):
                found |= after.intersection(words)
            if inside and opcode in grammar.TYPED:
                inside[-1].append(words[1])
    return found
