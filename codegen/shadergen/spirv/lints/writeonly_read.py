"""The warning `writeonly-read`: glslang does not always notice a read of a `writeonly` buffer."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from shadergen.spirv.enums import Decoration, Op
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module
from shadergen.spirv.pointers import CHAINS, LOADS

_NON_READABLE = Decoration.NonReadable.value


def writeonly_read(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    unreadable: dict[int, str] = {}
    member = functools.cache(functools.partial(_member, layout))
    code = module.code
    marked = (each for each in module.decorations.values() if _NON_READABLE in each)
    chains = code.positions(CHAINS) if any(marked) else []
    buffers = {variable for variable in module.variables if _has_unreadable(module, variable)}
    for position, base in zip(chains, code.operands(chains, 2), strict=True):
        if base in unreadable:
            unreadable[code.at(position)[1][1]] = unreadable[base]
        elif base in buffers:
            operands = code.at(position)[1]
            if operands[3:] and (name := member(base, operands[3])):
                unreadable[operands[1]] = name
    loads = code.positions(LOADS) if unreadable else []
    for position, pointer in zip(loads, code.operands(loads, 2), strict=True):
        if name := unreadable.get(pointer):
            yield LintMessage(f"`{name}` is declared writeonly, and is read", code.at(position))


def _has_unreadable(module: Module, variable: int) -> bool:
    block = module.variables[variable].type
    opcode, members = module.type(block)
    targets = [(variable, None), *((block, index) for index in range(len(members)))]
    marks = (module.decorations.get(target, ()) for target in targets)
    return opcode == Op.TypeStruct and any(_NON_READABLE in each for each in marks)


def _member(layout: TypeLayout, variable: int, index: int) -> str | None:
    """The name of the buffer member that an access chain enters, if it may not be read."""
    module = layout.module
    block = module.variables[variable].type
    member = layout.values[index]
    whole = module.decoration(variable, Decoration.NonReadable)
    if whole or module.decoration(block, Decoration.NonReadable, member):
        return module.names.get((block, member), "a buffer")
    return None
