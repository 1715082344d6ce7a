"""A module's functions as control-flow graphs, with their blocks in structured order."""

from __future__ import annotations

import bisect
import functools
from dataclasses import dataclass, field

from shadergen.spirv import grammar
from shadergen.spirv.code import Code
from shadergen.spirv.enums import Op
from shadergen.spirv.module import Module, Words

_STARTS, _ENDS = grammar.opcodes(Op.Function), grammar.opcodes(Op.FunctionEnd)
_PARAMETERS = grammar.opcodes(Op.FunctionParameter)
_STRUCTURE = grammar.opcodes(Op.Label, Op.LoopMerge, Op.SelectionMerge, Op.FunctionEnd)


@dataclass(eq=False)
class BasicBlock:
    """A basic block. Its instructions lie between the positions `start` and `end` of `whole`.

    A block that heads a selection has a `merge` label, and one that heads a loop has a
    `continue_target` too.
    """

    label: int
    whole: Code
    start: int
    end: int = 0
    merge: int | None = None
    continue_target: int | None = None
    successors: list[int] = field(default_factory=list)

    @functools.cached_property
    def code(self) -> list[Words]:
        """The instructions after its label. The last is its terminator."""
        return self.whole.between(self.start + 1, self.end)

    @property
    def terminator(self) -> Words:
        return self.whole.before(self.end)

    @property
    def condition(self) -> int | None:
        """The value that chooses among the block's successors, if it has several."""
        return self.terminator[1][0] if len(self.successors) > 1 else None


@dataclass(eq=False)
class Function:
    """A function, whose blocks are in structured order.

    In that order a block follows all its predecessors but for a loop's back edge, and the blocks of
    a selection or loop are exactly those from its header up to its merge block.

    The lints look into few functions, so the blocks are read on demand. `start` is the function's
    position in the code, and `structure` has those of its labels, its merges and its end.
    """

    id: int
    parameters: list[int]
    module: Module
    start: int
    structure: list[int]

    @functools.cached_property
    def blocks(self) -> list[BasicBlock]:
        return _structured_order(_read_blocks(self.module, self.structure))

    def block_at(self, position: int) -> int:
        """The index of the block that holds a position."""
        starts = self._block_starts
        return starts[bisect.bisect(starts, (position,)) - 1][1]

    @functools.cached_property
    def _block_starts(self) -> list[tuple[int, int]]:
        return sorted((block.start, index) for index, block in enumerate(self.blocks))

    @functools.cached_property
    def successors(self) -> list[list[int]]:
        """Each block's successors. Here and below, a block is given by its index."""
        index = {block.label: place for place, block in enumerate(self.blocks)}
        return [[index[label] for label in block.successors] for block in self.blocks]

    @functools.cached_property
    def predecessors(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.blocks]
        for block, successors in enumerate(self.successors):
            for successor in successors:
                found[successor].append(block)
        return found

    @functools.cached_property
    def deciding_branches(self) -> list[list[int]]:
        """For each block, the blocks whose branches decide whether it runs: control dependence."""
        after = _post_dominators(self.successors, self.predecessors)
        found: list[list[int]] = [[] for _ in self.blocks]
        for branch, successors in enumerate(self.successors):
            for block in successors if len(successors) > 1 else ():
                while block not in (after[branch], len(found)) and found[block][-1:] != [branch]:
                    found[block].append(branch)
                    block = after[block]
        return found

    @functools.cached_property
    def earliest_reached(self) -> list[int]:
        """For each block, the header of the outermost loop around it, or else the block itself."""
        found: list[int] = []
        header = last = -1
        for block, predecessors in enumerate(self.predecessors):
            if block > last:
                header = block
            last = max([last, *predecessors])
            found.append(header)
        return found


def _post_dominators(successors: list[list[int]], predecessors: list[list[int]]) -> list[int]:
    """The nearest block that is on every path from each block to the function's end.

    The end counts as one more block, after the last. This is Cooper, Harvey and Kennedy's method.
    """
    end = len(successors)
    successors = [each or [end] for each in successors]
    # The blocks in post-order of a search backwards from the end.
    rank: dict[int, int] = {}
    seen: set[int] = set()
    exits = [block for block in range(end) if successors[block] == [end]]
    for start in [*exits, *reversed(range(end))]:
        if start not in seen and end not in successors[start]:
            # A loop that never ends is taken to end at its last block.
            successors[start] = [*successors[start], end]
        stack = [(start, False)]
        while stack:
            block, finished = stack.pop()
            if finished:
                rank[block] = len(rank)
            elif block not in seen:
                seen.add(block)
                stack += [(block, True), *((each, False) for each in predecessors[block])]
    order = list(reversed(rank))
    rank[end], after = end, {end: end}

    def meet(first: int, second: int) -> int:
        while first != second:
            if rank[first] < rank[second]:
                first = after[first]
            else:
                second = after[second]
        return first

    changed = True
    while changed:
        changed = False
        for block in order:
            known = [each for each in successors[block] if each in after]
            nearest = known[0] if len(known) == 1 else functools.reduce(meet, known)
            changed |= after.get(block) != nearest
            after[block] = nearest
    return [after[block] for block in range(end)]


def functions(module: Module) -> dict[int, Function]:
    """A module's functions by id, in the order of the code."""
    code = module.code
    parameters, structure = code.positions(_PARAMETERS), code.positions(_STRUCTURE)
    found = {}
    for start, end in zip(code.positions(_STARTS), code.positions(_ENDS), strict=False):
        identifier = code.at(start)[1][1]
        own = code.operands(_within(parameters, start, end), 1)
        found[identifier] = Function(identifier, own, module, start, _within(structure, start, end))
    return found


def _within(positions: list[int], first: int, last: int) -> list[int]:
    return positions[bisect.bisect_left(positions, first) : bisect.bisect_right(positions, last)]


def _read_blocks(module: Module, structure: list[int]) -> list[BasicBlock]:
    """One function's blocks, in the order of the code."""
    code = module.code
    label, end = Op.Label.value, Op.FunctionEnd.value
    blocks: list[BasicBlock] = []
    for position in structure:
        opcode, operands = code.at(position)
        if blocks and opcode in (label, end):
            blocks[-1].end = position
            blocks[-1].successors = _successors(module, *blocks[-1].terminator)
        if opcode == label:
            blocks.append(BasicBlock(operands[0], code, position))
        elif opcode != end:
            blocks[-1].merge = operands[0]
            blocks[-1].continue_target = operands[1] if opcode == Op.LoopMerge else None
    return blocks


def switch_cases(module: Module, operands: list[int]) -> list[tuple[int, int]]:
    """The value and the label of each case of an OpSwitch, other than its default."""
    words = operands[2:]
    if module.type(module.type_of(operands[0]))[1][0] <= 32:
        return list(zip(words[::2], words[1::2], strict=True))
    return [(words[i] | words[i + 1] << 32, words[i + 2]) for i in range(0, len(words), 3)]


def _successors(module: Module, opcode: int, operands: list[int]) -> list[int]:
    if opcode == Op.Branch:
        return operands
    if opcode == Op.BranchConditional:
        return operands[1:3]
    if opcode == Op.Switch:
        return [operands[1], *(label for _, label in switch_cases(module, operands))]
    return []


def _structured_order(blocks: list[BasicBlock]) -> list[BasicBlock]:
    """Reverse post-order, where a header's merge block is visited first so that it comes last."""
    if len(blocks) < 2:
        return blocks
    unseen = {block.label: block for block in blocks}
    order: list[BasicBlock] = []
    stack: list[int | BasicBlock | None] = [blocks[0].label]
    while stack:
        top = stack.pop()
        if isinstance(top, BasicBlock):
            order.append(top)
        elif top is not None and (block := unseen.pop(top, None)):
            stack += [block, *block.successors, block.continue_target, block.merge]
    return order[::-1]
