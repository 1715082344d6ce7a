"""What compilers accept and drivers do not, judged on the SPIR-V."""

from __future__ import annotations

from shadergen.validate.spirv import ATOMIC_UPDATES, CHAINS, Decoration, Module, Op
from shadergen.validate.verdict import Problem

WRITEONLY_READ = "writeonly-read"
SIGNED_MODULO = "signed-modulo"

_READS = {Op.LOAD, Op.ATOMIC_LOAD, *ATOMIC_UPDATES}
_OF_INTEREST = {*CHAINS, *_READS, Op.LINE, Op.S_MOD, Op.S_REM}


def lint(module: Module) -> list[Problem]:
    """Findings have lines only where the module was compiled with debug information."""
    found: dict[tuple[str, int], str] = {}
    unreadable: dict[int, str] = {}
    line = 0
    for _, opcode, operands in module.body():
        if opcode not in _OF_INTEREST:
            continue
        if opcode == Op.LINE:
            line = operands[1]
        elif opcode in CHAINS:
            base, first_index = [*operands, 0][2:4]
            if name := unreadable.get(base) or _writeonly(module, base, first_index):
                unreadable[operands[1]] = name
        elif opcode in _READS:
            if name := unreadable.get(operands[2]):
                found[WRITEONLY_READ, line] = f"`{name}` is declared writeonly, and is read"
        else:
            found[SIGNED_MODULO, line] = (
                "`%` on signed integers is undefined for a negative operand; use unsigned ones"
            )
    return [Problem(text, name, line, warning=name) for (name, line), text in found.items()]


def _writeonly(module: Module, base: int, index: int) -> str | None:
    """The name of the buffer member that an access chain enters, if it may not be read."""
    if base not in module.variables:
        return None
    block = module.variables[base][1]
    if module.type(block)[0] != Op.TYPE_STRUCT or index not in module.constants:
        return None
    member = module.constants[index][1][1]
    whole = module.decoration(base, Decoration.NON_READABLE)
    if whole or module.decoration(block, Decoration.NON_READABLE, member):
        return module.names.get((block, member), "a buffer")
    return None
