"""The instructions of a module's functions, indexed by opcode and decoded only on demand.

A build reads a thousand modules of a thousand instructions each, and looks closely at few of them.
"""

from __future__ import annotations

import array
import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from shadergen.spirv import grammar
from shadergen.spirv.errors import UnreadableModule

# An opcode, and the words that follow it.
Words = tuple[int, list[int]]


class Code:
    """The instructions from the word `start` on. An instruction's position is its first word's.

    Each instruction is decoded once, so `is` tells two equal ones apart.
    """

    def __init__(self, words: array.array[int], start: int) -> None:
        self._words = words
        self._starts: list[int] = []
        self._decoded: dict[int, Words] = {}
        self._positions: dict[int, int] = {}
        by_opcode: dict[int, list[int]] = defaultdict(list)
        position, size, append = start, len(words), self._starts.append
        while position < size and (word := words[position]) > 0xFFFF:
            by_opcode[word & 0xFFFF].append(position)
            append(position)
            position += word >> 16
        if position != size:
            raise UnreadableModule("an instruction is cut short")
        self._by_opcode = dict(by_opcode)
        self.opcodes = frozenset(by_opcode)

    def __iter__(self) -> Iterator[Words]:
        return map(self.at, self._starts)

    def __len__(self) -> int:
        return len(self._starts)

    def at(self, position: int) -> Words:
        found = self._decoded.get(position)
        if found is None:
            word = self._words[position]
            operands = self._words[position + 1 : position + (word >> 16)].tolist()
            found = self._decoded[position] = (word & 0xFFFF, operands)
            self._positions[id(found)] = position
        return found

    def before(self, position: int) -> Words:
        """The last instruction that starts before a position."""
        return self.at(self._starts[bisect.bisect_left(self._starts, position) - 1])

    def between(self, start: int, end: int) -> list[Words]:
        first, last = (bisect.bisect_left(self._starts, each) for each in (start, end))
        return list(map(self.at, self._starts[first:last]))

    def holding(self, ids: Set[int]) -> Iterator[Words]:
        """For each word that equals one of the ids, its instruction. The word may be a literal."""
        if ids and self._starts:
            first = self._starts[0]
            is_held = map(ids.__contains__, self._words[first:])
            for position in itertools.compress(itertools.count(first), is_held):
                yield self.before(position + 1)

    def position_of(self, instruction: Words) -> int:
        return self._positions[id(instruction)]

    def positions(self, wanted: frozenset[int]) -> list[int]:
        """Where the instructions with one of these opcodes are, in order."""
        found: list[int] = []
        for opcode in wanted & self.opcodes:
            found += self._by_opcode[opcode]
        found.sort()
        return found

    def operands(self, positions: Iterable[int], index: int) -> list[int]:
        """Operand `index` of the instruction at each position, read without decoding the rest."""
        words, offset = self._words, 1 + index
        return [words[position + offset] for position in positions]

    def operands_from(self, position: int, index: int) -> Iterable[int]:
        """One instruction's operands from `index` on, read without decoding it."""
        return self._words[position + 1 + index : position + (self._words[position] >> 16)]


class Definitions(Mapping[int, Words]):
    """The instruction that computes each value in a function, by the value's id."""

    def __init__(self, code: Code) -> None:
        positions = code.positions(grammar.TYPED)
        self._code = code
        self._positions = dict(zip(code.operands(positions, 1), positions, strict=True))

    def __getitem__(self, value: int) -> Words:
        return self._code.at(self._positions[value])

    def __iter__(self) -> Iterator[int]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)
