"""Arrays that specialization constants have given a length which cannot work."""

from __future__ import annotations

import itertools

from shadergen.spirv.constants import specialize
from shadergen.spirv.enums import Decoration, Op
from shadergen.spirv.layout import TypeLayout

_ARRAYS = (Op.TypeArray, Op.TypeRuntimeArray)


def array_fault(layout: TypeLayout) -> str | None:
    """What is wrong with an array's length, once the constants are set."""
    module = layout.module
    specialized = [
        kind
        for kind, (opcode, operands) in module.types.items()
        if opcode == Op.TypeArray
        and module.constants[operands[1]][0] != Op.Constant
        and operands[1] in layout.values
    ]
    if not specialized:
        return None
    for kind in specialized:
        if not 0 < (count := layout.count(kind)) < 2**31:
            return f"the constants give {_described(layout, kind)} a length of {count:,}"
    # A compiler fixes offsets and strides from the constants' defaults, and no driver moves them.
    default = TypeLayout(module, specialize(module, {})[0])
    for kind, (opcode, operands) in module.types.items():
        if opcode == Op.TypeStruct:
            offsets = [module.decoration(kind, Decoration.Offset, i) for i in range(len(operands))]
            pairs = itertools.pairwise(each for each in offsets if each is not None)
            rooms = [(part, b - a) for part, (a, b) in zip(operands, pairs, strict=False) if b > a]
        else:
            stride = opcode in _ARRAYS and module.decoration(kind, Decoration.ArrayStride)
            rooms = [(operands[0], stride)] if stride else []
        for part, room in rooms:
            size = layout.extent(part)[0]
            if module.type(part)[0] in (*_ARRAYS, Op.TypeStruct) and (
                size > room or size != default.extent(part)[0]
            ):
                return (
                    f"a constant sets the size of {_described(layout, part)}, but what follows it "
                    "in the block stays where the default put it; make it last, or use a macro"
                )
    return None


def _described(layout: TypeLayout, kind: int) -> str:
    """The first variable or member that has a type."""
    module = layout.module
    keys: list[tuple[int, int | None]] = [
        (identifier, None) for identifier, each in module.variables.items() if each.type == kind
    ]
    for struct, (opcode, operands) in module.types.items():
        if opcode == Op.TypeStruct and kind in operands:
            keys.append((struct, operands.index(kind)))
    return next((f"`{module.names[key]}`" for key in keys if module.names.get(key)), "an array")
