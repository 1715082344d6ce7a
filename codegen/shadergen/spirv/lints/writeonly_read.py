"""The warning `writeonly-read`: glslang does not always notice a read of a `writeonly` buffer."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from shadergen.spirv.enums import Decoration, Op
from shadergen.spirv.layout import Layout
from shadergen.spirv.lints.finding import Finding
from shadergen.spirv.module import Module
from shadergen.spirv.pointers import CHAINS, LOADS


def writeonly_read(module: Module, layout: Layout) -> Iterator[Finding]:
    unreadable: dict[int, str] = {}
    member = functools.cache(functools.partial(_member, layout))
    for _, operands in module.find(CHAINS):
        base = operands[2]
        if base in unreadable:
            unreadable[operands[1]] = unreadable[base]
        elif base in module.variables and operands[3:] and (name := member(base, operands[3])):
            unreadable[operands[1]] = name
    for load in module.find(LOADS) if unreadable else ():
        if name := unreadable.get(load[1][2]):
            yield Finding(f"`{name}` is declared writeonly, and is read", load)


def _member(layout: Layout, variable: int, index: int) -> str | None:
    """The name of the buffer member that an access chain enters, if it may not be read."""
    module = layout.module
    block = module.variables[variable].type
    if module.type(block)[0] != Op.TypeStruct:
        return None
    member = layout.values[index]
    whole = module.decoration(variable, Decoration.NonReadable)
    if whole or module.decoration(block, Decoration.NonReadable, member):
        return module.names.get((block, member), "a buffer")
    return None
