"""The warning `component-store`: Metal stores one component of a vector by rewriting all of it.

So invocations that each store their own component of a shared or storage vector race there. A loop
over the components is left alone, since one invocation then writes them all.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from shadergen.spirv import grammar, pointers
from shadergen.spirv.dependence import Dependence
from shadergen.spirv.enums import Op, StorageClass
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module, Words

_SHARED = (
    StorageClass.Workgroup,
    StorageClass.StorageBuffer,
    StorageClass.Uniform,
    StorageClass.PhysicalStorageBuffer,
)
_POINTER = Op.TypePointer.value
_MESSAGE = (
    "a store to a run-time component of a shared vector rewrites the whole vector on Metal, "
    "which races with stores to its other components; store whole vectors, or use scalars"
)


def component_store(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    code = module.code
    shared = {
        identifier
        for identifier, (opcode, operands) in module.types.items()
        if opcode == _POINTER and operands[0] in _SHARED
    }
    chains = code.positions(pointers.CHAINS)
    into_shared = itertools.compress(chains, map(shared.__contains__, code.operands(chains, 0)))
    indices = {
        operands[1]: operands[-1]
        for _, operands in map(code.at, into_shared)
        if operands[-1] not in module.constants and _enters_vector(layout, operands)
    }
    stores = module.find(grammar.opcodes(Op.Store)) if indices else []
    if not (stores := [store for store in stores if store[1][0] in indices]):
        return
    dependence = _RunTimeInputs(module, through_control=False)
    for store in stores:
        if dependence.source(indices[store[1][0]]):
            yield LintMessage(_MESSAGE, store)


class _RunTimeInputs(Dependence):
    def source_of(self, instruction: Words) -> str | None:
        opcode, operands = instruction
        if opcode not in pointers.LOADS:
            return None
        own = (StorageClass.Function, StorageClass.Private)
        return None if self.module.pointee(operands[2]).storage in own else "an input"


def _enters_vector(layout: TypeLayout, chain: list[int]) -> bool:
    module = layout.module
    if len(chain) < 4:
        return False
    kind = module.pointee(chain[2]).type
    for index in chain[3:-1]:
        opcode, operands = module.type(kind)
        kind = operands[layout.values[index] if opcode == Op.TypeStruct else 0]
    return module.type(kind)[0] == Op.TypeVector
