"""Which variables a module's code uses, reads and writes."""

from __future__ import annotations

from collections.abc import Iterable

from shadergen.spirv import grammar
from shadergen.spirv.enums import Decoration, Op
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
_NON_PRIVATE = 0x20
_SHARING = (Decoration.Coherent, Decoration.Volatile)


def written(module: Module) -> set[int]:
    """The variables that the code stores to."""
    code = module.code
    pointers = code.operands(code.positions(STORES), 0)
    pointers += code.operands(code.positions(ATOMIC_UPDATES), 2)
    return {module.roots.get(pointer, pointer) for pointer in pointers}


def incoherent(module: Module) -> set[int]:
    """The variables that the code loads or stores with no promise to other workgroups.

    That promise is a decoration or, in Vulkan's memory model, an operand of the access.
    """
    found = set()
    for opcode, operands in module.find(grammar.opcodes(Op.Load, Op.Store)):
        pointer, flags = (
            (operands[2], operands[3:]) if opcode == Op.Load else (operands[0], operands[2:])
        )
        if not (flags and flags[0] & _NON_PRIVATE):
            found.add(module.roots.get(pointer, pointer))

    def is_decorated(variable: int) -> bool:
        block = module.variables[variable].type
        keys = [(variable, None), *((block, i) for i in range(len(module.type(block)[1])))]
        return any(
            module.decoration(key, kind, member) for key, member in keys for kind in _SHARING
        )

    return {each for each in found & module.variables.keys() if not is_decorated(each)}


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
