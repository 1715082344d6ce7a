"""The warning `private-memory`: more memory for each invocation than WGSL guarantees.

WGSL promises 8 KiB for the variables of a function, and 8 KiB for the private globals. Vulkan
states no limit, but a driver spills so much to slow memory, or refuses the pipeline.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from shadergen.spirv import grammar, pointers
from shadergen.spirv.enums import Op, StorageClass
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import workgroup_size

_GUARANTEED_BYTES = 8192
_VARIABLES = grammar.opcodes(Op.Variable)
_CALLS, _STORES = grammar.opcodes(Op.FunctionCall), grammar.opcodes(Op.Store)
_DECLARATIONS = grammar.opcodes(Op.Function, Op.Variable)


def private_memory(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    if all(opcode != Op.TypeArray for opcode, _ in module.types.values()):
        return
    private = {i: v.type for i, v in module.variables.items() if v.storage == StorageClass.Private}
    pointer_types = Counter(module.code.operands(module.code.positions(_VARIABLES), 0))
    counts = Counter(private.values())
    for kind, count in pointer_types.items():
        counts[module.types[kind][1][1]] += count
    with_arrays = _with_arrays(module)
    extents = {kind: layout.extent(kind)[0] if kind in with_arrays else 0 for kind in counts}
    if sum(extents[kind] * count for kind, count in counts.items()) <= _GUARANTEED_BYTES:
        return
    groups = [("the private arrays", private)]
    for opcode, operands in module.find(_DECLARATIONS):
        if opcode == Op.Function:
            name = module.names.get((operands[1], None), "").partition("(")[0]
            groups.append((f"the arrays of {f'`{name}`' if name else 'a function'}", {}))
        else:
            groups[-1][1][operands[1]] = module.types[operands[0]][1][1]
    if workgroup_size(module, layout.values) == (1, 1, 1):
        # Until the host sets the workgroup size, a tile that is divided by it seems huge.
        extents = {kind: 0 if _is_computed(module, kind) else n for kind, n in extents.items()}
    changing, messages = _changing(module), {}
    for owner, group in groups:
        sizes = {each: extents[kind] for each, kind in group.items() if each in changing}
        if (total := sum(sizes.values())) > _GUARANTEED_BYTES:
            largest = max(sorted(sizes), key=sizes.__getitem__)
            name = module.names.get((largest, None), "")
            messages[largest] = (
                f"{owner} take {total:,} bytes for each invocation, and WGSL guarantees "
                f"{_GUARANTEED_BYTES:,}" + (f"; the largest is `{name}`" if name else "")
            )
    uses = pointers.first_uses(module, messages)
    for variable, message in messages.items():
        yield LintMessage(message, uses.get(variable))


def _with_arrays(module: Module) -> set[int]:
    """The types that hold an array.

    Only arrays count. glslang makes a variable of each named value, which lives in registers.
    """
    found: set[int] = set()
    for kind, (opcode, operands) in module.types.items():
        if opcode == Op.TypeArray or (opcode == Op.TypeStruct and not found.isdisjoint(operands)):
            found.add(kind)
    return found


def _is_computed(module: Module, kind: int) -> bool:
    """Whether a type is an array with a length that is worked out from specialization constants."""
    opcode, operands = module.type(kind)
    return opcode == Op.TypeArray and (
        module.constants[operands[1]][0] == Op.SpecConstantOp or _is_computed(module, operands[0])
    )


def _changing(module: Module) -> set[int]:
    """The variables that are more than a table of constants, which a driver keeps only once.

    glslang copies such a table into a variable wherever it is indexed at run time.
    """
    code, root = module.code, module.roots
    stores = code.positions(_STORES)
    found = {each for _, operands in module.find(_CALLS) for each in operands[3:]}
    for pointer, value in zip(code.operands(stores, 0), code.operands(stores, 1), strict=True):
        if pointer in root or value not in module.constants:
            found.add(pointer)
    return {root.get(pointer, pointer) for pointer in found}
