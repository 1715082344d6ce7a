"""Where a module's instructions stand in its functions, and where each variable is written."""

from __future__ import annotations

import bisect
import functools
from collections import defaultdict
from typing import NamedTuple

from shadergen.spirv import flow, grammar
from shadergen.spirv.enums import Op
from shadergen.spirv.module import Module, Words

_CALLS, _STORES = grammar.opcodes(Op.FunctionCall), grammar.opcodes(Op.Store)


class Place(NamedTuple):
    """Where an instruction is: its function, its block's index, and its position in the code."""

    function: int
    block: int
    position: int


class Places:
    """An index of a module's functions."""

    def __init__(self, module: Module) -> None:
        self._module, self._code = module, module.code
        self.functions = flow.functions(module)
        self._in_order = list(self.functions.values())
        self._starts = [function.start for function in self._in_order]
        self._writes: dict[int, list[Place]] = {}

    def of(self, instruction: Words) -> Place:
        return self._of_position(self._code.position_of(instruction))

    def end_of(self, function: int, block: int) -> Place:
        return Place(function, block, self.functions[function].blocks[block].end)

    def instruction(self, place: Place) -> Words:
        return self._code.at(place.position)

    def calls(self, function: int) -> list[Words]:
        """The instructions that call a function."""
        return list(map(self._code.at, self._called_at.get(function, ())))

    def writes(self, variable: int) -> list[Place]:
        """The stores to a variable, and the calls that are given it, in structured order."""
        if variable not in self._writes:
            positions = self._written_at.get(variable, ())
            self._writes[variable] = sorted(map(self._of_position, positions))
        return self._writes[variable]

    def last_write(self, variable: int, before: Place) -> Place | None:
        """The last of a variable's `writes` that stands before a place."""
        writes = self.writes(variable)
        count = bisect.bisect_left(writes, before)
        return writes[count - 1] if count else None

    def _of_position(self, position: int) -> Place:
        function = self._in_order[bisect.bisect(self._starts, position) - 1]
        return Place(function.id, function.block_at(position), position)

    @functools.cached_property
    def _called_at(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = defaultdict(list)
        calls = self._code.positions(_CALLS)
        for position, callee in zip(calls, self._code.operands(calls, 2), strict=True):
            found[callee].append(position)
        return found

    @functools.cached_property
    def _written_at(self) -> dict[int, list[int]]:
        code, roots = self._code, self._module.roots
        found: dict[int, list[int]] = defaultdict(list)
        stores = code.positions(_STORES)
        for position, pointer in zip(stores, code.operands(stores, 0), strict=True):
            found[roots.get(pointer, pointer)].append(position)
        for position in code.positions(_CALLS):
            for pointer in code.operands_from(position, 3):
                found[roots.get(pointer, pointer)].append(position)
        return found
