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
_DECLARATIONS = grammar.opcodes(Op.Function, Op.Variable)


def private_memory(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    if all(opcode != Op.TypeArray for opcode, _ in module.types.values()):
        return
    private = {i: v.type for i, v in module.variables.items() if v.storage == StorageClass.Private}
    pointer_types = Counter(module.code.operands(module.code.positions(_VARIABLES), 0))
    counts = Counter(private.values())
    for kind, count in pointer_types.items():
        counts[module.types[kind][1][1]] += count
    extents = {kind: layout.extent(kind)[0] if _has_array(module, kind) else 0 for kind in counts}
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
    for owner, group in groups:
        if sum(extents[kind] for kind in group.values()) > _GUARANTEED_BYTES:
            sizes = {each: extents[group[each]] for each in _changing(module) & group.keys()}
            if (total := sum(sizes.values())) > _GUARANTEED_BYTES:
                largest = max(sorted(sizes), key=sizes.__getitem__)
                name = module.names.get((largest, None), "")
                message = (
                    f"{owner} take {total:,} bytes for each invocation, and WGSL guarantees "
                    f"{_GUARANTEED_BYTES:,}" + (f"; the largest is `{name}`" if name else "")
                )
                yield LintMessage(message, pointers.first_use(module, largest))


def _has_array(module: Module, kind: int) -> bool:
    """Whether a type holds an array.

    Only arrays count. glslang makes a variable of each named value, which lives in registers.
    """
    opcode, operands = module.type(kind)
    members = operands if opcode == Op.TypeStruct else []
    return opcode == Op.TypeArray or any(_has_array(module, member) for member in members)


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
    root = module.roots
    found = set()
    for opcode, operands in module.find(grammar.opcodes(Op.Store, Op.FunctionCall)):
        if opcode == Op.FunctionCall:
            found.update(operands[3:])
        elif operands[0] in root or operands[1] not in module.constants:
            found.add(operands[0])
    return {root.get(pointer, pointer) for pointer in found}
