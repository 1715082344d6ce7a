"""What a compiled shader binds and needs, read from its SPIR-V."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from shadergen.pack.manifest import Access, Binding, Constant, Field, Limits
from shadergen.rounding import round_up
from shadergen.spirv import needs, pointers
from shadergen.spirv.array_lengths import array_fault
from shadergen.spirv.constants import specialize
from shadergen.spirv.enums import BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass
from shadergen.spirv.errors import reading
from shadergen.spirv.grammar import name_of
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.module import Module
from shadergen.spirv.needs import AtomicUse, BlockLayout, MatrixShape

_MOST_FIELDS = 1024
_U32 = 2**32 - 1
_RESOURCES = (StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer)


class InterfaceBlock(msgspec.Struct):
    """Push constants, or a uniform buffer, with vectors and arrays spelt out as scalars."""

    size: int
    fields: list[Field]


class Resource(msgspec.Struct):
    """A variable with a binding. A storage buffer has the `scalar` type of its array, and a
    uniform buffer has a `block`.

    `written` is set on a read-write buffer that the code does store to. `count` is the length of an
    array of resources, and 0 where the host chooses that length.
    """

    binding: Binding
    scalar: str | None = None
    block: InterfaceBlock | None = None
    written: bool = False
    count: int = 1


class Reflection(msgspec.Struct):
    """What a module binds and needs, once its specialization constants are set.

    `capabilities` holds those that the module declares, by their names in Khronos's grammar.
    `workgroup_bytes` is Vulkan's count, and WebGPU's rounds each variable up to 16 bytes.
    `constant_aliases` gives the id of each specialization constant that has a further name.
    `array_fault` says why an array cannot work at the length that those constants give it.
    `float_controls` has each execution mode for floats with its width, and `clocks` their scopes.
    """

    resources: list[Resource]
    push_constants: InterfaceBlock | None
    constants: list[Constant]
    workgroup_size: tuple[int, int, int] | None
    workgroup_bytes: int
    webgpu_workgroup_bytes: int = 0
    constant_aliases: dict[str, int] = {}
    capabilities: list[str] = []
    extensions: list[str] = []
    version: tuple[int, int] = (1, 0)
    matrices: list[MatrixShape] = []
    block_layout: BlockLayout | None = None
    atomics: list[AtomicUse] = []
    subgroup_types: list[str] = []
    array_fault: str | None = None
    float_controls: list[tuple[str, int]] = []
    clocks: list[str] = []
    zeroes_workgroup_memory: bool = False

    @property
    def limits(self) -> Limits:
        x, y, z = self.workgroup_size or (0, 0, 0)
        buffers: dict[tuple[int, int], int] = {}
        for each in self.resources:
            if each.binding.kind == "storage":
                place = (each.binding.set, each.binding.binding)
                buffers[place] = max(buffers.get(place, 1), each.count)
        push = self.push_constants.size if self.push_constants else 0
        needed = (x * y * z, self.workgroup_bytes, sum(buffers.values()), push)
        return Limits(*(min(figure, _U32) for figure in needed))

    def for_webgpu(self) -> Reflection:
        """The reflection of a module that was compiled from WGSL."""
        return msgspec.structs.replace(self, workgroup_bytes=self.webgpu_workgroup_bytes)


@reading()
def reflect(module: Module, given: Mapping[str, float]) -> Reflection:
    """Read what a module binds and needs. Raises `UnreadableModule`.

    `given` holds values for specialization constants, by name or id.
    """
    values, constants = specialize(module, given)
    layout = TypeLayout(module, values)
    written = functools.cache(lambda: pointers.written(module))
    resources, push_constants = [], None
    for identifier, variable in module.variables.items():
        if variable.storage == StorageClass.PushConstant:
            push_constants = _block(layout, variable.type)
        elif variable.storage in _RESOURCES:
            resource = _resource(layout, identifier)
            resource.written = resource.binding.access == "readWrite" and identifier in written()
            resources.append(resource)
    resources.sort(key=lambda each: (each.binding.set, each.binding.binding))
    workgroup_bytes, webgpu_workgroup_bytes = _workgroup_bytes(layout)
    return Reflection(
        resources,
        push_constants,
        constants,
        workgroup_size(module, values),
        workgroup_bytes,
        webgpu_workgroup_bytes=webgpu_workgroup_bytes,
        constant_aliases={
            name: number
            for identifier, names in module.aliases.items()
            if (number := module.decoration(identifier, Decoration.SpecId)) is not None
            for name in names
        },
        capabilities=sorted(name_of(Capability, each) for each in module.capabilities),
        extensions=sorted(module.extensions),
        version=module.version,
        matrices=needs.matrices(module, values),
        block_layout=needs.block_layout(layout),
        atomics=needs.atomics(module),
        subgroup_types=needs.subgroup_types(module),
        array_fault=array_fault(layout),
        float_controls=needs.float_controls(module),
        clocks=needs.clocks(module, values),
        zeroes_workgroup_memory=any(
            each.initializer and each.storage == StorageClass.Workgroup
            for each in module.variables.values()
        ),
    )


def workgroup_size(module: Module, values: dict[int, Any]) -> tuple[int, int, int] | None:
    size = None
    for mode, operands in module.modes:
        if mode == ExecutionMode.LocalSize:
            size = operands
        elif mode == ExecutionMode.LocalSizeId:
            size = [values[each] for each in operands]
    for identifier, value in values.items():
        if (
            type(value) is list
            and module.decoration(identifier, Decoration.BuiltIn) == BuiltIn.WorkgroupSize
        ):
            size = value
    return (int(size[0]), int(size[1]), int(size[2])) if size else None


def _workgroup_bytes(layout: TypeLayout) -> tuple[int, int]:
    """The workgroup memory that the code uses, as Vulkan counts it and as WebGPU does."""
    module = layout.module
    shared = [i for i, each in module.variables.items() if each.storage == StorageClass.Workgroup]
    types = [module.variables[each].type for each in pointers.used(module, shared)]
    extents = [layout.extent(each) for each in types]
    if any(module.decoration(each, Decoration.Block) for each in types):
        # Blocks in workgroup memory all start at the same address.
        largest = max(size for size, _ in extents)
        return largest, round_up(largest, 16)
    end = 0
    for size, alignment in sorted(extents, key=lambda extent: (-extent[1], extent[0])):
        end = round_up(end, alignment) + size
    return end, sum(round_up(size, 16) for size, _ in extents)


def _block(layout: TypeLayout, identifier: int) -> InterfaceBlock:
    fields = itertools.islice(layout.fields(identifier), _MOST_FIELDS)
    return InterfaceBlock(layout.extent(identifier)[0], list(fields))


def _resource(layout: TypeLayout, variable: int) -> Resource:
    module = layout.module
    storage, pointee, _ = module.variables[variable]
    count = 1
    while module.type(pointee)[0] in (Op.TypeArray, Op.TypeRuntimeArray):
        count *= layout.count(pointee)
        pointee = module.type(pointee)[1][0]
    opcode, operands = module.type(pointee)
    members = operands if opcode == Op.TypeStruct else []

    def marked(decoration: Decoration) -> bool:
        own = module.decoration(variable, decoration)
        each = [module.decoration(pointee, decoration, index) for index in range(len(members))]
        return bool(own or (each and all(each)))

    kind: Literal["storage", "uniform", "opaque"] = "opaque"
    if opcode == Op.TypeStruct:
        old_style = module.decoration(pointee, Decoration.BufferBlock)
        kind = "storage" if old_style or storage == StorageClass.StorageBuffer else "uniform"
    access: Access = "write" if marked(Decoration.NonReadable) else "readWrite"
    binding = Binding(
        module.names.get((variable, None)) or module.names.get((pointee, 0), ""),
        module.decoration(variable, Decoration.DescriptorSet) or 0,
        module.decoration(variable, Decoration.Binding) or 0,
        kind,
        "read" if kind == "uniform" or marked(Decoration.NonWritable) else access,
        0,
    )
    if kind == "uniform":
        return Resource(binding, block=_block(layout, pointee), count=count)
    if members and module.type(members[-1])[0] == Op.TypeRuntimeArray:
        binding.element_bytes = module.decoration(members[-1], Decoration.ArrayStride) or 0
        element = module.type(members[-1])[1][0]
        scalars = {field.type for field in _block(layout, element).fields}
        return Resource(binding, scalar=scalars.pop() if len(scalars) == 1 else None, count=count)
    return Resource(binding, count=count)
