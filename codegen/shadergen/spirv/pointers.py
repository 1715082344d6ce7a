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
    code, wanted = module.code, set(variables)
    # Most are found here, which costs far less than a search of every word.
    found = wanted.intersection(code.operands(code.positions(CHAINS | LOADS), 2) if wanted else ())
    return found.union(first_uses(module, wanted - found))


def first_uses(module: Module, variables: Iterable[int]) -> dict[int, Words]:
    """The first instruction that names each of the variables. One that none names is left out."""
    unseen, found = set(variables), {}
    for instruction in module.code.holding(unseen):
        for variable in unseen.intersection(grammar.id_operands(*instruction)):
            found[variable] = instruction
            unseen.remove(variable)
        if not unseen:
            break
    return found
