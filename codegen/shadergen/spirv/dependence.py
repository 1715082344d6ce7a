"""What a value, or the fact that a block runs, depends on: through variables, loops and calls.

The search runs backwards from the one thing that is asked about, so it costs little. A node is the
id of a value, or one of the classes below. The parts of one variable are not told apart.
"""

from __future__ import annotations

import abc
from collections.abc import Hashable, Iterable, Iterator

import msgspec

from shadergen.spirv import grammar
from shadergen.spirv.enums import Op, StorageClass
from shadergen.spirv.module import Module, Words
from shadergen.spirv.places import Place, Places
from shadergen.spirv.propagation import InCall, Propagation

_LOAD, _STORE, _CALL, _PHI = Op.Load.value, Op.Store.value, Op.FunctionCall.value, Op.Phi.value


class Runs(msgspec.Struct, frozen=True):
    """The fact that a block runs, once its function has been called."""

    function: int
    block: int


class Called(msgspec.Struct, frozen=True):
    """The fact that a function is called."""

    function: int


class _Result(msgspec.Struct, frozen=True):
    """What a function returns, or what it leaves behind one of its pointer parameters."""

    function: int
    pointer: int | None = None


class _AnyArgument(msgspec.Struct, frozen=True):
    """What all the calls of a function give for one parameter."""

    parameter: int


class _AfterWrite(msgspec.Struct, frozen=True):
    """What a local variable holds just after a write."""

    variable: int
    write: Place


class _OnEntry(msgspec.Struct, frozen=True):
    """What a local variable holds when a block begins."""

    variable: int
    function: int
    block: int


class _AnyStore(msgspec.Struct, frozen=True):
    """What any function stores to a private global."""

    variable: int


class Dependence(Propagation):
    """A search for the sources that a subclass names.

    With `through_control`, a store also depends on the branches that lead to it.
    """

    def __init__(self, module: Module, *, through_control: bool) -> None:
        self.module, self._through_control = module, through_control
        self.places = Places(module)
        self._functions = self.places.functions
        self._parameters = {
            parameter: (function.id, index)
            for function in self._functions.values()
            for index, parameter in enumerate(function.parameters)
        }
        super().__init__(self._parameters)

    @abc.abstractmethod
    def source_of(self, instruction: Words) -> str | None:
        """The name of the source that an instruction's result comes straight from, if any."""

    def operands_of(self, instruction: Words) -> Iterable[Hashable]:
        """What the result of an ordinary instruction depends on."""
        return grammar.id_operands(*instruction)

    def inputs_of_load(self, load: Words) -> Iterable[Hashable]:
        return self._through(load[1][2], load)

    def arguments(self, parameter: int, call: int) -> Iterable[Hashable]:
        if not call:
            return [_AnyArgument(parameter)]
        instruction = self.module.definitions[call]
        return self._through(instruction[1][3 + self._parameters[parameter][1]], instruction)

    def inputs(self, node: Hashable) -> Iterable[Hashable]:
        if type(node) is int:
            return self._of_value(node)
        return self._of_other(node)

    def _of_value(self, value: int) -> Iterable[Hashable]:
        if not (instruction := self.module.definitions.get(value)):
            return ()
        opcode, operands = instruction
        if source := self.source_of(instruction):
            return [source]
        if opcode == _LOAD:
            return self.inputs_of_load(instruction)
        if opcode == _CALL:
            return [InCall(_Result(operands[2]), value)]
        if opcode == _PHI:
            function, block, _ = self.places.of(instruction)
            earlier = self._functions[function].predecessors[block]
            return [*operands[2::2], *self._branches(function, earlier)]
        return self.operands_of(instruction)

    def _of_other(self, node: Hashable) -> Iterator[Hashable]:
        places = self.places
        match node:
            case Runs(function, block) if self._through_control:
                deciding = self._functions[function].deciding_branches[block]
                yield from self._branches(function, deciding)
            case _AfterWrite(variable, write):
                yield from self._after_write(variable, write)
            case _OnEntry(variable, function, block):
                yield from self._on_entry(variable, function, block)
            case _Result(function, pointer):
                yield from self._result(function, pointer)
            case _AnyArgument(parameter):
                for call in places.calls(self._parameters[parameter][0]):
                    yield from map(InCall, self.arguments(parameter, call[1][1]))
            case Called(function):
                for place in map(places.of, places.calls(function)):
                    yield from (InCall(Runs(*place[:2])), Called(place.function))
            case _AnyStore(variable):
                for place in places.writes(variable):
                    yield from map(InCall, [*places.instruction(place)[1][:2], Runs(*place[:2])])

    def _branches(self, function: int, blocks: Iterable[int]) -> Iterator[Hashable]:
        """What decides which way control leaves these blocks."""
        for block in blocks if self._through_control else ():
            yield self._functions[function].blocks[block].condition or 0
            yield Runs(function, block)

    def _through(self, pointer: int, reader: Words) -> list[Hashable]:
        """A pointer's indices and its variable's contents. Anything else stands for itself."""
        variable = self.module.roots.get(pointer, pointer)
        if declared := self.module.variables.get(variable):
            private = declared.storage == StorageClass.Private
            return [pointer, _AnyStore(variable)] if private else [pointer]
        # glslang gives a function pointers, and naga values, which no call writes to.
        if self.module.types[self.module.type_of(variable)][0] != Op.TypePointer:
            return [pointer]
        return [pointer, self._contents(variable, self.places.of(reader))]

    def _contents(self, variable: int, place: Place) -> Hashable:
        """The node for what a local variable holds just before a place."""
        writes = self.places.writes(variable)
        if not writes:
            return variable
        if len(writes) == 1 and self.places.instruction(writes[0])[0] == _STORE:
            return _AfterWrite(variable, writes[0])
        last = self.places.last_write(variable, place)
        if last and last[:2] == place[:2]:
            return _AfterWrite(variable, last)
        return _OnEntry(variable, place.function, place.block)

    def _after_write(self, variable: int, write: Place) -> Iterator[Hashable]:
        opcode, operands = self.places.instruction(write)
        yield Runs(write.function, write.block)
        if opcode == _STORE:
            yield from operands[:2]
            if operands[0] == variable:
                return
        else:
            callee = self._functions[operands[2]]
            for parameter, argument in zip(callee.parameters, operands[3:], strict=True):
                if self.module.roots.get(argument, argument) == variable:
                    yield InCall(_Result(callee.id, parameter), operands[1])
        # Some of the variable may be left as it was.
        yield self._contents(variable, write)

    def _on_entry(self, variable: int, function: int, block: int) -> Iterator[Hashable]:
        graph = self._functions[function]
        # No path leads from a write to a block this early, so the search need not go on.
        if block == 0 or block < graph.earliest_reached[self.places.writes(variable)[0].block]:
            yield variable
            return
        for earlier in graph.predecessors[block]:
            yield self._contents(variable, self.places.end_of(function, earlier))

    def _result(self, function: int, pointer: int | None) -> Iterator[Hashable]:
        for index, block in enumerate(self._functions[function].blocks):
            opcode, operands = block.terminator
            if opcode in (Op.Return, Op.ReturnValue):
                end = self.places.end_of(function, index)
                yield from operands if pointer is None else [self._contents(pointer, end)]
                yield Runs(function, index)
