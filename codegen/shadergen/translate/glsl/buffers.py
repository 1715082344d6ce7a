"""The interface block that stands for a `var<storage>` or a `var<uniform>`."""

from __future__ import annotations

from shadergen.rounding import round_up
from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.glsl import layout
from shadergen.translate.glsl.code import Code, call
from shadergen.translate.glsl.spelling import Spelling
from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.typed import Symbol
from shadergen.translate.wgsl.types import Structure, Type

_FROM_BITS = {types.F32: "uintBitsToFloat", types.I32: "int", types.U32: ""}


def takes_struct_members(symbol: Symbol) -> bool:
    """Whether a buffer's block has its struct's members, or else the variable as its one member."""
    type = symbol.type
    if not isinstance(type, Structure):
        return False
    return symbol.space == "uniform" or layout.ends_with_runtime_array(type)


def unpacked_uniform(spelling: Spelling, head: str, words: str, name: str, type: Type) -> str:
    """A uniform whose layout std140 lacks, such as `mat2x2`'s. It is bound as words and copied."""
    if types.scalar_count(type) > limits.CONSTANT_SCALARS:
        message = "std140 cannot express this uniform's layout, and it is too large to copy"
        raise SourceError(message, 0)
    count = round_up(types.layout(type)[0], 16) // 16
    before, after = spelling.declarator(type)
    return (
        f"{head} {{ uvec4 {words}[{count}]; }};\n"
        f"{before} {name}{after} = {_unpack(spelling, words, type, 0)};"
    )


def _unpack(spelling: Spelling, words: str, type: Type, offset: int) -> Code:
    if isinstance(type, Structure):
        places = [(member.type, member.offset) for member in type.members]
    elif isinstance(type, types.SEQUENCES):
        stride = types.layout(type)[0] // type.count
        places = [(type.element, position * stride) for position in range(type.count)]
    else:
        word = f"{words}[{offset // 16}].{'xyzw'[offset // 4 % 4]}"
        if type == types.F16:
            half = Code(f"unpackHalf2x16({word}).{'xy'[offset // 2 % 2]}")
            return spelling.cast(half, types.F32, type)
        function = _FROM_BITS.get(types.scalar_of(type), "bool")
        return call(function, word) if function else Code(word)
    parts = [_unpack(spelling, words, part, offset + start) for part, start in places]
    return spelling.construct(type, parts)
