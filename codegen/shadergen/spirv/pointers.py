"""Which variables a module's code uses, reads and writes."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen.spirv import grammar
from shadergen.spirv.enums import Op
from shadergen.spirv.module import Module, Words

CHAINS = grammar.opcodes(Op.AccessChain, Op.InBoundsAccessChain)
ATOMICS = grammar.of_class("Atomic")
# The atomics that both read and write.
ATOMIC_UPDATES = (ATOMICS & grammar.TYPED) - {Op.AtomicLoad}
# The instructions that store through their first operand, and that load through their third.
STORES = grammar.opcodes(
    Op.Store,
    Op.AtomicStore,
    Op.CopyMemory,
    Op.CooperativeMatrixStoreKHR,
    Op.CooperativeMatrixStoreNV,
    Op.CooperativeMatrixStoreTensorNV,
    Op.CooperativeVectorStoreNV,
)
LOADS = ATOMIC_UPDATES | grammar.opcodes(Op.Load, Op.AtomicLoad, Op.CooperativeMatrixLoadKHR)

_DERIVED = CHAINS | grammar.opcodes(Op.PtrAccessChain, Op.CopyObject)


def roots(module: Module) -> dict[int, int]:
    """The variable or parameter that each derived pointer starts from."""
    found: dict[int, int] = {}
    for _, operands in module.find(_DERIVED):
        found[operands[1]] = found.get(operands[2], operands[2])
    return found


def written(module: Module) -> set[int]:
    """The variables that the code stores to."""
    root = roots(module)
    pointers = [operands[0] for _, operands in module.find(STORES)]
    pointers += [operands[2] for _, operands in module.find(ATOMIC_UPDATES)]
    return {root.get(pointer, pointer) for pointer in pointers}


def used(module: Module, variables: Iterable[int]) -> set[int]:
    """Those of the variables that some instruction names."""
    unseen = set(variables)
    found = set(unseen)
    if unseen:
        unseen -= {operands[2] for _, operands in module.find(CHAINS)}
    for opcode, operands in module.code if unseen else ():
        if not unseen.isdisjoint(operands):
            unseen.difference_update(grammar.id_operands(opcode, operands))
            if not unseen:
                break
    return found - unseen


def first_use(module: Module, variable: int) -> Words | None:
    uses = (each for each in module.code if variable in grammar.id_operands(*each))
    return next(uses, None)
