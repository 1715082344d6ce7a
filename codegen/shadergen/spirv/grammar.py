"""What Khronos's grammar says of each instruction and capability, beyond its name.

In grammar.json, an instruction has a class and a signature with one letter an operand: `t` is the
result type, `r` the result, `i` an id, `s` a string and `n` any other literal. `*` repeats the
letter before it. A capability has the capabilities that it implies, and the extensions that add it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path

import msgspec

from shadergen.spirv.enums import Capability, Op


class _Grammar(msgspec.Struct):
    instructions: dict[str, tuple[str, str]]
    capabilities: dict[str, tuple[list[str], list[str]]]


_GRAMMAR = msgspec.json.decode(Path(__file__).with_name("grammar.json").read_bytes(), type=_Grammar)
_SIGNATURES = {Op[name].value: signature for name, (_, signature) in _GRAMMAR.instructions.items()}

# The opcodes whose operands start with a result type and a result, and with a result alone.
TYPED = frozenset(opcode for opcode, letters in _SIGNATURES.items() if letters.startswith("tr"))
UNTYPED = frozenset(opcode for opcode, letters in _SIGNATURES.items() if letters.startswith("r"))


def opcodes(*members: Op) -> frozenset[int]:
    """A set of plain integers, which is much faster to search than one of enum members."""
    return frozenset(member.value for member in members)


def of_class(name: str) -> frozenset[int]:
    """The opcodes of one of the grammar's classes, such as `Atomic`."""
    rows = _GRAMMAR.instructions.items()
    return frozenset(Op[opcode].value for opcode, (kind, _) in rows if kind == name)


def name_of(kind: type[IntEnum], value: int) -> str:
    """An enumerant's name. One that is newer than the grammar is called like `Capability9999`."""
    try:
        return kind(value).name
    except ValueError:
        return f"{kind.__name__}{value}"


def id_operands(opcode: int, operands: Sequence[int]) -> Sequence[int]:
    """The ids that an instruction uses, other than its result type.

    Ids that follow a string or a mask, such as a load's memory scope, are left out.
    """
    letters = _SIGNATURES.get(opcode, "")
    found: list[int] = []
    for place, letter in enumerate(letters[: len(operands)]):
        if letter == "s" or letter == "*":
            break
        if letter == "i" and letters[place + 1 : place + 2] == "*":
            return [*found, *operands[place:]]
        if letter == "i":
            found.append(operands[place])
    return found


def implied_capabilities(names: Iterable[str]) -> set[str]:
    """The capabilities, with all that declaring them declares too."""
    found = set(names)
    for name in found & _GRAMMAR.capabilities.keys():
        found |= implied_capabilities(_GRAMMAR.capabilities[name][0])
    return found


def extensions_of(capability: Capability) -> list[str]:
    """The SPIR-V extensions, any one of which adds the capability."""
    return _GRAMMAR.capabilities[capability.name][1]
