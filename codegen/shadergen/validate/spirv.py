"""A SPIR-V module's declarations, as tables."""

from __future__ import annotations

import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

MAGIC = b"\x03\x02\x23\x07"
# The last instruction of every whole module.
FUNCTION_END = b"\x38\x00\x01\x00"

_HEADER_WORDS = 5


class Op(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    LINE = 8
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_MATRIX = 24
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT_TRUE = 41
    CONSTANT_COMPOSITE = 44
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    VARIABLE = 59
    LOAD = 61
    STORE = 62
    ACCESS_CHAIN = 65
    IN_BOUNDS_ACCESS_CHAIN = 66
    DECORATE = 71
    MEMBER_DECORATE = 72
    S_REM = 138
    S_MOD = 139
    ATOMIC_LOAD = 227
    ATOMIC_STORE = 228
    EXECUTION_MODE_ID = 331


class Decoration(IntEnum):
    SPEC_ID = 1
    BUFFER_BLOCK = 3
    ARRAY_STRIDE = 6
    BUILT_IN = 11
    NON_WRITABLE = 24
    NON_READABLE = 25
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    UNIFORM = 2
    WORKGROUP = 4
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12


CHAINS = (Op.ACCESS_CHAIN, Op.IN_BOUNDS_ACCESS_CHAIN)
# The atomics that both read and write.
ATOMIC_UPDATES = {*range(229, 243), 5614, 5615, 6035}

Instruction = tuple[int, Sequence[int]]


class Module:
    """Names and decorations are keyed by (id, member), with a member of None for the id itself.

    Raises ValueError or IndexError on what is not SPIR-V.
    """

    def __init__(self, data: bytes) -> None:
        if not data.startswith(MAGIC):
            raise ValueError("not SPIR-V")
        self._words = array.array("I", data)
        self._body = len(self._words)
        self.capabilities: set[int] = set()
        self.modes: list[Instruction] = []
        self.names: dict[tuple[int, int | None], str] = {}
        self.decorations: dict[tuple[int, int | None], dict[int, int]] = defaultdict(dict)
        self.types: dict[int, Instruction] = {}
        self.constants: dict[int, Instruction] = {}
        self.variables: dict[int, tuple[int, int]] = {}
        for position, opcode, operands in self._scan(_HEADER_WORDS):
            if opcode == Op.FUNCTION:
                self._body = position
                break
            self._declare(opcode, operands)

    def body(self) -> Iterator[tuple[int, int, Sequence[int]]]:
        return self._scan(self._body)

    def written(self) -> set[int]:
        """The variables that the code stores to."""
        roots: dict[int, int] = {}
        pointers = set()
        for _, opcode, operands in self.body():
            if opcode in CHAINS:
                roots[operands[1]] = roots.get(operands[2], operands[2])
            elif opcode in (Op.STORE, Op.ATOMIC_STORE):
                pointers.add(operands[0])
            elif opcode in ATOMIC_UPDATES:
                pointers.add(operands[2])
        return {roots.get(pointer, pointer) for pointer in pointers}

    def _scan(self, position: int) -> Iterator[tuple[int, int, Sequence[int]]]:
        words = self._words
        while position < len(words):
            length = words[position] >> 16
            if not length:
                raise ValueError("an instruction of no length")
            yield position, words[position] & 0xFFFF, words[position + 1 : position + length]
            position += length

    def _declare(self, opcode: int, operands: Sequence[int]) -> None:
        if opcode == Op.NAME:
            self.names[operands[0], None] = _string(operands[1:])
        elif opcode == Op.MEMBER_NAME:
            self.names[operands[0], operands[1]] = _string(operands[2:])
        elif opcode == Op.DECORATE:
            self.decorations[operands[0], None][operands[1]] = [*operands, 1][2]
        elif opcode == Op.MEMBER_DECORATE:
            self.decorations[operands[0], operands[1]][operands[2]] = [*operands, 1][3]
        elif Op.TYPE_BOOL <= opcode <= Op.TYPE_POINTER:
            self.types[operands[0]] = (opcode, operands[1:])
        elif Op.CONSTANT_TRUE <= opcode <= Op.SPEC_CONSTANT_OP:
            self.constants[operands[1]] = (opcode, [operands[0], *operands[2:]])
        elif opcode == Op.VARIABLE:
            self.variables[operands[1]] = (operands[2], self.types[operands[0]][1][1])
        elif opcode == Op.CAPABILITY:
            self.capabilities.add(operands[0])
        elif opcode in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
            self.modes.append((operands[1], operands[2:]))

    def decoration(self, target: int, kind: Decoration, member: int | None = None) -> int | None:
        return self.decorations.get((target, member), {}).get(kind)

    def type(self, identifier: int) -> Instruction:
        """An image, a sampler or the like has opcode 0."""
        return self.types.get(identifier, (0, ()))

    def scalar_name(self, identifier: int) -> str:
        opcode, operands = self.type(identifier)
        if opcode == Op.TYPE_INT:
            return f"{'i' if operands[1] else 'u'}{operands[0]}"
        if opcode == Op.TYPE_FLOAT:
            return f"f{operands[0]}"
        return "bool" if opcode == Op.TYPE_BOOL else "u64"


def _string(words: Sequence[int]) -> str:
    return array.array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")
