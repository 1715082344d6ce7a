"""What a value, or the fact that a block runs, depends on: through variables, loops and calls.

The search runs backwards from the one thing that is asked about, so it costs little. A function's
result is summarised by the parameters that it depends on, and each call is judged by its own
arguments. The parts of one variable are not told apart.
"""

from __future__ import annotations

import abc
import bisect
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shadergen.spirv import flow, grammar
from shadergen.spirv.enums import Op, StorageClass
from shadergen.spirv.module import Module, Words

_LOAD, _CALL, _PHI = Op.Load.value, Op.FunctionCall.value, Op.Phi.value
_CALLS, _STORES = grammar.opcodes(Op.FunctionCall), grammar.opcodes(Op.Store)


class Place(NamedTuple):
    """Where an instruction is: its function, its block's index, and its position in the code."""

    function: int
    block: int
    position: int


class Runs(NamedTuple):
    """The fact that a block runs."""

    block: int


class Contents(NamedTuple):
    """What a variable holds just before a position of a block."""

    variable: int
    block: int
    position: int


# An integer is the id of a value.
Node = int | Runs | Contents


class _Summary(NamedTuple):
    source: str | None
    parameters: frozenset[int]


class Dependence(abc.ABC):
    """A search for the sources that a subclass names.

    With `through_control`, a store also depends on the branches that lead to it.
    """

    def __init__(self, module: Module, *, through_control: bool) -> None:
        self.module, self._through_control = module, through_control
        self.functions = flow.functions(module)
        self.calls: dict[int, list[Words]] = defaultdict(list)
        for call in module.find(_CALLS):
            self.calls[call[1][2]].append(call)
        self._summaries: dict[tuple[int, frozenset[Node]], _Summary] = {}
        # For each function, the nodes that are known to depend on no source and no parameter.
        self._independent: dict[int, set[Node]] = defaultdict(set)
        self._entered: set[tuple[int, frozenset[Node]]] = set()
        # Each block's start, function and index, in the order of the code.
        self._blocks = sorted(
            (block.start, function.id, index)
            for function in self.functions.values()
            for index, block in enumerate(function.blocks)
        )

    @abc.abstractmethod
    def source_of(self, instruction: Words) -> str | None:
        """The name of the source that an instruction's result comes straight from, if any."""

    def operands_of(self, instruction: Words) -> list[Node]:
        """What the result of an ordinary instruction depends on."""
        return [*grammar.id_operands(*instruction)]

    def inputs_of_load(self, load: Words) -> list[Node]:
        return self._through(load[1][2], self.place(load))

    @functools.cached_property
    def _writes(self) -> dict[int, list[int]]:
        code, roots = self.module.code, self.module.roots
        found: dict[int, list[int]] = defaultdict(list)
        stores = code.positions(_STORES)
        for position, pointer in zip(stores, code.operands(stores, 0), strict=True):
            found[roots.get(pointer, pointer)].append(position)
        for position in code.positions(_CALLS):
            for pointer in code.at(position)[1][3:]:
                found[roots.get(pointer, pointer)].append(position)
        return found

    def writes(self, variable: int) -> list[Words]:
        """The stores to a variable, and the calls that are given it, in order."""
        return list(map(self.module.code.at, sorted(self._writes.get(variable, ()))))

    def place(self, instruction: Words) -> Place:
        position = self.module.code.position_of(instruction)
        _, function, block = self._blocks[bisect.bisect(self._blocks, (position,)) - 1]
        return Place(function, block, position)

    def source(self, function: int, nodes: Iterable[Node]) -> str | None:
        """A source that the nodes depend on, in some call of their function."""
        key = (function, frozenset(nodes))
        if key in self._entered:
            return None
        self._entered.add(key)
        found, parameters = self._summary(*key)
        for call in self.calls[function] if parameters else ():
            caller = self.place(call).function
            found = found or self.source(caller, self._arguments(call, parameters))
        self._entered.remove(key)
        return found

    def _summary(self, function: int, start: frozenset[Node]) -> _Summary:
        if known := self._summaries.get((function, start)):
            return known
        parameters, independent = self.functions[function].parameters, self._independent[function]
        seen, waiting, found = set(start), list(start), None
        while waiting and not found:
            for node in self._inputs(self.functions[function], waiting.pop()):
                if isinstance(node, str):
                    found = node
                elif node not in seen and node not in independent:
                    seen.add(node)
                    waiting.append(node)
        used = frozenset(index for index, each in enumerate(parameters) if each in seen)
        if not (found or used):
            independent |= seen
        self._summaries[function, start] = _Summary(found, used)
        return self._summaries[function, start]

    def _inputs(self, function: flow.Function, node: Node) -> Iterator[Node | str]:
        """What a node depends on directly. A string is a source."""
        if isinstance(node, Contents):
            yield from self._reaching(function, node)
        elif isinstance(node, Runs):
            for branch in function.deciding_branches[node.block] if self._through_control else ():
                yield from (function.blocks[branch].condition or 0, Runs(branch))
        elif instruction := self.module.definitions.get(node):
            opcode, operands = instruction
            if source := self.source_of(instruction):
                yield source
            elif opcode == _LOAD:
                yield from self.inputs_of_load(instruction)
            elif opcode == _CALL:
                yield from self._from_call(instruction, self._results(operands[2]))
            elif opcode == _PHI:
                yield from operands[2::2]
                for block in function.predecessors[self.place(instruction).block]:
                    if self._through_control:
                        yield from (function.blocks[block].condition or 0, Runs(block))
            else:
                yield from self.operands_of(instruction)

    def _through(self, pointer: int, place: Place) -> list[Node]:
        """A pointer's indices and its variable's contents. Anything else stands for itself."""
        return [
            pointer,
            Contents(self.module.roots.get(pointer, pointer), place.block, place.position),
        ]

    def _arguments(self, call: Words, parameters: Iterable[int]) -> list[Node]:
        place = self.place(call)
        return [node for index in parameters for node in self._through(call[1][3 + index], place)]

    def _results(self, callee: int, pointer: int | None = None) -> list[Node]:
        """What a function returns, or what it leaves behind one of its pointer parameters."""
        found: list[Node] = []
        for index, block in enumerate(self.functions[callee].blocks):
            opcode, operands = block.terminator
            if opcode in (Op.Return, Op.ReturnValue):
                left = operands if pointer is None else [Contents(pointer, index, block.end)]
                found += [*left, Runs(index)]
        return found

    def _from_call(self, call: Words, nodes: list[Node]) -> Iterable[Node | str]:
        source, parameters = self._summary(call[1][2], frozenset(nodes))
        return [source] if source else self._arguments(call, parameters)

    def _reaching(self, function: flow.Function, contents: Contents) -> Iterator[Node | str]:
        """The stores whose values a variable may hold at some point."""
        variable, block, position = contents
        writes = self.writes(variable)
        if declared := self.module.variables.get(variable):
            for write in writes if declared.storage == StorageClass.Private else ():
                place = self.place(write)
                if source := self.source(place.function, [*write[1][:2], Runs(place.block)]):
                    yield source
            return
        if len(writes) == 1 and writes[0][0] != _CALL:
            yield from writes[0][1][:2]
            yield Runs(self.place(writes[0]).block)
            return
        for write in reversed(writes):
            place = self.place(write)
            if place.block != block or place.position >= position:
                continue
            yield Runs(block)
            if write[0] == _CALL:
                callee = self.functions[write[1][2]]
                for parameter, argument in zip(callee.parameters, write[1][3:], strict=True):
                    if self.module.roots.get(argument, argument) == variable:
                        yield from self._from_call(write, self._results(callee.id, parameter))
            else:
                yield from write[1][:2]
                if write[1][0] == variable:
                    return
        for earlier in function.predecessors[block] if writes else ():
            yield Contents(variable, earlier, function.blocks[earlier].end)
        if block == 0 or not writes:
            yield variable
