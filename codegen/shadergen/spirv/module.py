"""A SPIR-V module: its declarations as tables, and its functions' instructions as `Code`."""

from __future__ import annotations

import array
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from shadergen.spirv import grammar
from shadergen.spirv.code import Code, Definitions
from shadergen.spirv.code import Words as Words
from shadergen.spirv.enums import Decoration, FPEncoding, Op
from shadergen.spirv.errors import (
    MODULE_BYTES,
    TYPE_DEPTH,
    ModulePastLimit,
    UnreadableModule,
    reading,
)

MAGIC = b"\x03\x02\x23\x07"

_HEADER_WORDS = 5
_TYPES = grammar.of_class("Type-Declaration") & grammar.UNTYPED
_CONSTANTS = grammar.of_class("Constant-Creation") | {Op.Undef.value}
_NAME, _STRUCT = Op.Name.value, Op.TypeStruct.value
_NUMBERS = grammar.opcodes(Op.TypeInt, Op.TypeFloat)
# The types that repeat one element.
_SERIES = grammar.opcodes(
    Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeRuntimeArray, Op.TypeCooperativeMatrixKHR
)
_STARTS, _ENDS = grammar.opcodes(Op.Function), grammar.opcodes(Op.FunctionEnd)
_DERIVED = grammar.opcodes(Op.AccessChain, Op.InBoundsAccessChain, Op.PtrAccessChain, Op.CopyObject)
_ENCODINGS: dict[int, str] = {
    FPEncoding.BFloat16KHR: "bf16",
    FPEncoding.Float8E4M3EXT: "f8e4m3",
    FPEncoding.Float8E5M2EXT: "f8e5m2",
}


class EntryPoint(NamedTuple):
    """A function that a pipeline can start at, with its execution model."""

    model: int
    function: int
    name: str


class Variable(NamedTuple):
    """A variable declared outside any function. `type` is the type of its contents."""

    storage: int
    type: int
    initializer: int | None = None


class Module:
    """A parsed module. Raises `UnreadableModule`.

    Names and decorations are keyed by (id, member), with a member of None for the id itself.
    `types` and `constants` leave out the result id, so a constant's words start with its type.
    """

    @reading()
    def __init__(self, data: bytes) -> None:
        if not data.startswith(MAGIC):
            raise UnreadableModule("it is not SPIR-V")
        if len(data) > MODULE_BYTES:
            raise ModulePastLimit(f"it is past the limit of {MODULE_BYTES >> 20} MiB")
        words = array.array("I", data)
        self.version = (words[1] >> 16 & 0xFF, words[1] >> 8 & 0xFF)
        self.capabilities: set[int] = set()
        self.extensions: list[str] = []
        self.instruction_sets: dict[int, str] = {}
        self.entry_points: list[EntryPoint] = []
        self.modes: list[Words] = []
        self.names: dict[tuple[int, int | None], str] = {}
        self.aliases: dict[int, list[str]] = defaultdict(list)
        self.decorations: dict[tuple[int, int | None], dict[int, int]] = defaultdict(dict)
        self.types: dict[int, Words] = {}
        self.constants: dict[int, Words] = {}
        self.variables: dict[int, Variable] = {}
        self._scalar_names: dict[int, str] = {}
        self._type_depths: dict[int, int] = {}
        self.code = Code(words, self._read_declarations(data, words))
        self.opcodes = self.code.opcodes
        if len(self.code.positions(_STARTS)) > len(self.code.positions(_ENDS)):
            raise UnreadableModule("a function is cut short")

    def _read_declarations(self, data: bytes, words: array.array[int]) -> int:
        """Read up to the first function, and return its position."""
        position, size, function = _HEADER_WORDS, len(words), Op.Function.value
        while position < size and (opcode := (word := words[position]) & 0xFFFF) != function:
            following = position + (word >> 16)
            if not position < following <= size:
                raise UnreadableModule("an instruction is cut short")
            if opcode == _NAME:
                self._name(words[position + 1], data[4 * position + 8 : 4 * following])
            elif declare := _DECLARATIONS.get(opcode):
                declare(self, opcode, words[position + 1 : following].tolist())
            position = following
        return min(position, size)

    def find(self, wanted: frozenset[int]) -> list[Words]:
        """The functions' instructions with one of these opcodes, in order."""
        return list(map(self.code.at, self.code.positions(wanted)))

    @functools.cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.code)

    @functools.cached_property
    def roots(self) -> dict[int, int]:
        """The variable or parameter that each derived pointer starts from."""
        derived, operands = self.code.positions(_DERIVED), self.code.operands
        found: dict[int, int] = {}
        for pointer, base in zip(operands(derived, 1), operands(derived, 2), strict=True):
            found[pointer] = found.get(base, base)
        return found

    def type_of(self, value: int) -> int:
        """The type of a constant, or of a value in a function."""
        return (self.constants.get(value) or self.definitions[value])[1][0]

    def pointee(self, pointer: int) -> Variable:
        """The storage class that a pointer points into, and the type that it points to."""
        if pointer in self.variables:
            return self.variables[pointer]
        storage, *target = self.types[self.type_of(pointer)][1]
        return Variable(storage, target[0] if target else 0)

    def decoration(self, target: int, kind: Decoration, member: int | None = None) -> int | None:
        """The decoration's first operand, 1 if it has none, and None where it is absent."""
        found = self.decorations.get((target, member))
        return found.get(kind) if found else None

    def type(self, identifier: int) -> Words:
        return self.types.get(identifier) or (Op.Nop, [])

    def scalar_name(self, identifier: int) -> str:
        """A name such as `f16` for a scalar type. Handles and pointers count as `u64`."""
        if identifier not in self._scalar_names:
            self._scalar_names[identifier] = self._scalar_name(identifier)
        return self._scalar_names[identifier]

    def _scalar_name(self, identifier: int) -> str:
        opcode, operands = self.type(identifier)
        if opcode == Op.TypeInt:
            return f"{'i' if operands[1] else 'u'}{operands[0]}"
        if opcode == Op.TypeFloat:
            plain = f"f{operands[0]}"
            return _ENCODINGS.get(operands[1], plain) if operands[1:] else plain
        return "bool" if opcode == Op.TypeBool else "u64"

    def component_name(self, identifier: int) -> str:
        """The `scalar_name` of a scalar type, or of a vector type's components."""
        opcode, operands = self.type(identifier)
        return self.scalar_name(operands[0] if opcode == Op.TypeVector else identifier)

    def _name(self, target: int, text: bytes) -> None:
        # glslang gives a constant a further name for each `const` that is defined as it.
        name = _decoded(text)
        if self.names.setdefault((target, None), name) != name:
            self.aliases[target].append(name)

    def _member_name(self, opcode: int, operands: list[int]) -> None:
        self.names[operands[0], operands[1]] = string(operands[2:])

    def _decorate(self, opcode: int, operands: list[int]) -> None:
        self.decorations[operands[0], None][operands[1]] = [*operands, 1][2]

    def _member_decorate(self, opcode: int, operands: list[int]) -> None:
        self.decorations[operands[0], operands[1]][operands[2]] = [*operands, 1][3]

    def _type(self, opcode: int, operands: list[int]) -> None:
        identifier, *rest = operands
        depths, depth = self._type_depths, 0
        # Only a pointer may be used before it is declared, so no type can hold itself.
        for part in rest if opcode == _STRUCT else rest[:1] if opcode in _SERIES else ():
            depth = max(depth, depths.setdefault(part, 0) + 1)
        if identifier in depths and opcode != Op.TypePointer:
            raise UnreadableModule("a type is declared twice, or holds itself")
        if depth > TYPE_DEPTH:
            raise ModulePastLimit(f"its types nest past the limit of {TYPE_DEPTH} levels")
        if opcode in _NUMBERS and not 0 < rest[0] <= 64:
            raise UnreadableModule(f"it has a number of {rest[0]:,} bits")
        self.types[identifier], depths[identifier] = (opcode, rest), depth

    def _constant(self, opcode: int, operands: list[int]) -> None:
        self.constants[operands[1]] = (opcode, [operands[0], *operands[2:]])

    def _variable(self, opcode: int, operands: list[int]) -> None:
        pointee = self.types[operands[0]][1][1]
        self.variables[operands[1]] = Variable(operands[2], pointee, *operands[3:])

    def _setting(self, opcode: int, operands: list[int]) -> None:
        if opcode == Op.Capability:
            self.capabilities.add(operands[0])
        elif opcode == Op.Extension:
            self.extensions.append(string(operands))
        elif opcode == Op.ExtInstImport:
            self.instruction_sets[operands[0]] = string(operands[1:])
        elif opcode == Op.EntryPoint:
            self.entry_points.append(EntryPoint(operands[0], operands[1], string(operands[2:])))
        elif opcode in (Op.ExecutionMode, Op.ExecutionModeId):
            self.modes.append((operands[1], operands[2:]))


_Declare = Callable[[Module, int, list[int]], None]


def _each(opcodes: Iterable[int], declare: _Declare) -> dict[int, _Declare]:
    return {int(opcode): declare for opcode in opcodes}


_DECLARATIONS = {
    **_each([Op.MemberName], Module._member_name),
    **_each([Op.Decorate], Module._decorate),
    **_each([Op.MemberDecorate], Module._member_decorate),
    **_each(_TYPES, Module._type),
    **_each(_CONSTANTS, Module._constant),
    **_each([Op.Variable], Module._variable),
    **_each([*grammar.of_class("Mode-Setting"), Op.Extension, Op.ExtInstImport], Module._setting),
}


def is_whole(data: bytes) -> bool:
    """Whether a compiler's output is a module that was written to its end."""
    if data.startswith(MAGIC) and data.endswith((1 << 16 | Op.FunctionEnd).to_bytes(4, "little")):
        return True
    # Debug information may follow the last function.
    try:
        return bool(Module(data).code)
    except UnreadableModule:
        return False


def string(words: Sequence[int]) -> str:
    return _decoded(array.array("I", words).tobytes())


@functools.lru_cache(maxsize=4096)
def _decoded(text: bytes) -> str:
    """A string that ends with a null. The variants of a kernel repeat the same few names."""
    return text.partition(b"\0")[0].decode(errors="replace")
