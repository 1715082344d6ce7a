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


def written(module: Module) -> set[int]:
    """The variables that the code stores to."""
    code = module.code
    pointers = code.operands(code.positions(STORES), 0)
    pointers += code.operands(code.positions(ATOMIC_UPDATES), 2)
    return {module.roots.get(pointer, pointer) for pointer in pointers}


def used(module: Module, variables: Iterable[int]) -> set[int]:
    """Those of the variables that some instruction names."""
    code, unseen = module.code, set(variables)
    found = set(unseen)
    if unseen:
        unseen.difference_update(code.operands(code.positions(CHAINS | LOADS), 2))
    for opcode, operands in code.holding(unseen):
        unseen.difference_update(grammar.id_operands(opcode, operands))
        if not unseen:
            break
    return found - unseen


def first_use(module: Module, variable: int) -> Words | None:
    uses = (
        each for each in module.code.holding({variable}) if variable in grammar.id_operands(*each)
    )
    return next(uses, None)
