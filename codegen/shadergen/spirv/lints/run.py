"""Every lint, by the name of its warning."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from shadergen.spirv.constants import specialize
from shadergen.spirv.enums import Op
from shadergen.spirv.errors import reading
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.binding_clash import binding_clash
from shadergen.spirv.lints.component_store import component_store
from shadergen.spirv.lints.divergent_barrier import divergent_barrier
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.lints.private_memory import private_memory
from shadergen.spirv.lints.signed_modulo import signed_modulo
from shadergen.spirv.lints.unbounded_tanh import unbounded_tanh
from shadergen.spirv.lints.writeonly_read import writeonly_read
from shadergen.spirv.module import Module

LINTS: dict[str, Callable[[Module, TypeLayout], Iterable[LintMessage]]] = {
    "writeonly-read": writeonly_read,
    "signed-modulo": signed_modulo,
    "divergent-barrier": divergent_barrier,
    "component-store": component_store,
    "private-memory": private_memory,
    "binding-clash": binding_clash,
    "unbounded-tanh": unbounded_tanh,
}
# WGSL defines a signed `%`, has no `writeonly`, and lets each entry point use a binding in its own
# way. Its compilers refuse the rest of what those three lints look for.
_NOT_FOR_WGSL = ("writeonly-read", "signed-modulo", "binding-clash")


class LintWarning(NamedTuple):
    """A lint's finding, by the name of its warning.

    `line` is 0 unless the module was compiled with debug information.
    """

    name: str
    message: str
    line: int


@reading()
def lint(
    module: Module, given: Mapping[str, float], *, from_wgsl: bool = False
) -> list[LintWarning]:
    """A module's warnings in the order of their lines. `given` sets specialization constants."""
    layout = TypeLayout(module, specialize(module, given)[0])
    names = [name for name in LINTS if not (from_wgsl and name in _NOT_FOR_WGSL)]
    found = [(name, each) for name in names for each in LINTS[name](module, layout)]
    lines = _lines(module) if found else {}
    warnings = (LintWarning(name, text, lines.get(id(at), 0)) for name, (text, at) in found)
    return sorted(dict.fromkeys(warnings), key=lambda warning: warning.line)


def _lines(module: Module) -> dict[int, int]:
    """The source line of each instruction, by the instruction's identity."""
    lines, line = {}, 0
    for instruction in module.code:
        if instruction[0] == Op.Line:
            line = instruction[1][1]
        lines[id(instruction)] = line
    return lines
