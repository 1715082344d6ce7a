"""The warning `binding-clash`: resources of different kinds at one binding.

A binding has one descriptor type, so at most one of them can work. Several views of one buffer are
sound, and so are an image and its sampler, and a clashing declaration that the code never uses.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from shadergen.spirv import pointers
from shadergen.spirv.enums import Decoration, Op, StorageClass
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module

# The value of an image type's `Sampled` operand for an image that is used without a sampler.
_STORAGE_IMAGE = 2


def binding_clash(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    places: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    for variable in module.variables:
        if (number := module.decoration(variable, Decoration.Binding)) is not None:
            group = module.decoration(variable, Decoration.DescriptorSet) or 0
            places[group, number][variable] = _kind(module, variable)
    mixed = {place: kinds for place, kinds in places.items() if len({*kinds.values()}) > 1}
    used = pointers.first_uses(module, (each for kinds in mixed.values() for each in kinds))
    for (group, number), kinds in mixed.items():
        # The first variable of each kind.
        clashing = {kinds[each]: each for each in reversed(kinds) if each in used}
        if len(clashing) > 1:
            first, second = sorted(clashing.values(), key=list(kinds).index)[:2]
            both = " and ".join(f"{kinds[each]}{_named(module, each)}" for each in (first, second))
            place = f"binding {number}" + (f" of set {group}" if group else "")
            yield LintMessage(f"{place} is both {both}", used[second])


def _element(module: Module, variable: int) -> int:
    kind = module.variables[variable].type
    while module.type(kind)[0] in (Op.TypeArray, Op.TypeRuntimeArray):
        kind = module.type(kind)[1][0]
    return kind


def _kind(module: Module, variable: int) -> str:
    element = _element(module, variable)
    opcode, operands = module.type(element)
    if opcode == Op.TypeStruct:
        storage = module.variables[variable].storage == StorageClass.StorageBuffer
        old_style = module.decoration(element, Decoration.BufferBlock)
        return "a storage buffer" if storage or old_style else "a uniform buffer"
    if opcode == Op.TypeImage and operands[5] == _STORAGE_IMAGE:
        return "a storage image"
    if opcode in (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage):
        return "a texture"
    return "an acceleration structure" if opcode == Op.TypeAccelerationStructureKHR else "a handle"


def _named(module: Module, variable: int) -> str:
    block = _element(module, variable)
    name = module.names.get((variable, None)) or module.names.get((block, None))
    return f" (`{name}`)" if name else ""
