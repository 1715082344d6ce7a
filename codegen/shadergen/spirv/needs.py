"""What a module needs of a device that its capabilities alone do not say."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from shadergen.features import FLOAT_CONTROLS
from shadergen.spirv import grammar
from shadergen.spirv.enums import (
    CooperativeMatrixOperands,
    Decoration,
    ExecutionMode,
    Op,
    Scope,
    StorageClass,
)
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.module import Module
from shadergen.spirv.pointers import ATOMICS

BlockLayout = Literal["scalar", "std430 uniform"]

SUBGROUP_OPERATIONS = grammar.of_class("Non-Uniform") | {Op.GroupNonUniformRotateKHR.value}

_ATOMIC_OPERATIONS: dict[int, Literal["add", "minmax"]] = {
    Op.AtomicFAddEXT: "add",
    Op.AtomicFMinEXT: "minmax",
    Op.AtomicFMaxEXT: "minmax",
}
_ATOMIC_MEMORY: dict[int, Literal["shared", "image"]] = {
    StorageClass.Workgroup: "shared",
    StorageClass.TaskPayloadWorkgroupEXT: "shared",
    StorageClass.Image: "image",
}
_LAID_OUT = (
    StorageClass.Uniform,
    StorageClass.StorageBuffer,
    StorageClass.PushConstant,
    StorageClass.ShaderRecordBufferKHR,
)
_SIGNED_OPERANDS = (
    CooperativeMatrixOperands.MatrixASignedComponentsKHR,
    CooperativeMatrixOperands.MatrixBSignedComponentsKHR,
    CooperativeMatrixOperands.MatrixCSignedComponentsKHR,
    CooperativeMatrixOperands.MatrixResultSignedComponentsKHR,
)


class MatrixShape(msgspec.Struct, frozen=True, order=True):
    """A cooperative-matrix multiply-add: (m x k) of `a` times (k x n) of `b`, plus `c`."""

    m: int
    n: int
    k: int
    a: str
    b: str
    c: str
    result: str
    saturating: bool = False
    scope: str = Scope.Subgroup.name


class AtomicUse(msgspec.Struct, frozen=True, order=True):
    """A kind of atomic, divided as Vulkan's features divide them.

    The `operation` is `basic` for all integer atomics, and for a float's load, store and exchange.
    """

    memory: Literal["buffer", "shared", "image"]
    type: str
    operation: Literal["basic", "add", "minmax"]


def matrices(module: Module, values: dict[int, Any]) -> list[MatrixShape]:
    found = set()
    wanted = grammar.opcodes(Op.CooperativeMatrixMulAddKHR, Op.CooperativeMatrixMulAddNV)
    for opcode, (result, _, a, b, c, *mask) in module.find(wanted):
        types = [module.type(each)[1] for each in (*map(module.type_of, (a, b, c)), result)]
        flags = mask[0] if mask else 0
        names = [module.scalar_name(each[0]) for each in types]
        for place, signed in enumerate(_SIGNED_OPERANDS):
            # It is the instruction that says whether integers are signed, and not their type.
            if opcode == Op.CooperativeMatrixMulAddKHR and names[place][0] in "iu":
                names[place] = ("i" if flags & signed else "u") + names[place][1:]
        scope, m, k = (int(values[each]) for each in types[0][1:4])
        saturating = bool(flags & CooperativeMatrixOperands.SaturatingAccumulationKHR)
        n, (first, second, addend, total) = int(values[types[1][3]]), names
        scope_name = grammar.name_of(Scope, scope)
        found.add(MatrixShape(m, n, k, first, second, addend, total, saturating, scope_name))
    return sorted(found)


def atomics(module: Module) -> list[AtomicUse]:
    found = set()
    for opcode, operands in module.find(ATOMICS):
        target = module.pointee(operands[2 if opcode in grammar.TYPED else 0])
        memory = _ATOMIC_MEMORY.get(target.storage) or "buffer"
        operation = _ATOMIC_OPERATIONS.get(opcode) or "basic"
        found.add(AtomicUse(memory, module.component_name(target.type), operation))
    return sorted(found)


def subgroup_types(module: Module) -> list[str]:
    """The scalar types that subgroup operations take or give."""
    types = {
        module.type_of(operands[3]) if opcode == Op.GroupNonUniformAllEqual else operands[0]
        for opcode, operands in module.find(SUBGROUP_OPERATIONS)
    }
    return sorted({module.component_name(each) for each in types})


def float_controls(module: Module) -> list[tuple[str, int]]:
    """Each mode of rounding or of subnormals, with the width of the floats that it is for."""
    modes = ((grammar.name_of(ExecutionMode, mode), operands) for mode, operands in module.modes)
    return sorted({(name, operands[0]) for name, operands in modes if name in FLOAT_CONTROLS})


def clocks(module: Module, values: dict[int, Any]) -> list[str]:
    """The scopes of the clocks that the code reads."""
    reads = module.find(grammar.opcodes(Op.ReadClockKHR))
    return sorted({grammar.name_of(Scope, values[operands[2]]) for _, operands in reads})


def block_layout(layout: TypeLayout) -> BlockLayout | None:
    """The layout rules that the module's buffers need, where Vulkan 1.1's are too strict."""
    module = layout.module
    blocks = {(v.storage, v.type) for v in module.variables.values() if v.storage in _LAID_OUT}
    for opcode, operands in module.types.values():
        if opcode == Op.TypePointer and operands[0] == StorageClass.PhysicalStorageBuffer:
            blocks.add((operands[0], operands[1]))
    found: BlockLayout | None = None
    for storage, block in blocks:
        while module.type(block)[0] in (Op.TypeArray, Op.TypeRuntimeArray):
            block = module.type(block)[1][0]
        if module.type(block)[0] != Op.TypeStruct:
            continue
        uniform = storage == StorageClass.Uniform and module.decoration(block, Decoration.Block)
        if not layout.obeys(block, 16 if uniform else 1):
            if not layout.obeys(block):
                return "scalar"
            found = "std430 uniform"
    return found
