"""What a compiled shader binds and needs, read from its SPIR-V."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec

from shadergen.expressions.tree import ceil_div
from shadergen.pack.manifest import Access, Binding, Constant, Field, Limits
from shadergen.validate.constants import specialize
from shadergen.validate.spirv import Decoration, Module, Op, Storage

_LOCAL_SIZE, _LOCAL_SIZE_ID, _WORKGROUP_SIZE_BUILT_IN = 17, 38, 25
_MOST_FIELDS = 1024
_U32 = 2**32 - 1
_FEATURES = {
    9: "f16Arithmetic",
    10: "f64",
    11: "i64",
    22: "i16",
    39: "i8",
    4433: "f16",
    4448: "i8Storage",
    **dict.fromkeys(range(61, 69), "subgroups"),
}


class Block(msgspec.Struct):
    """Push constants, or a uniform buffer, with vectors and arrays spelt out as scalars."""

    size: int
    fields: list[Field]


class Resource(msgspec.Struct):
    """A storage buffer has the `scalar` type of its array; a uniform buffer has a `block`.

    `written` is set on a read-write buffer that the code does store to.
    """

    binding: Binding
    scalar: str | None = None
    block: Block | None = None
    written: bool = False


class Reflection(msgspec.Struct):
    resources: list[Resource]
    push_constants: Block | None
    constants: list[Constant]
    workgroup_size: tuple[int, int, int] | None
    workgroup_bytes: int
    features: list[str]

    @property
    def limits(self) -> Limits:
        x, y, z = self.workgroup_size or (0, 0, 0)
        storage = {
            (each.binding.set, each.binding.binding)
            for each in self.resources
            if each.binding.kind == "storage"
        }
        push = self.push_constants.size if self.push_constants else 0
        return Limits(min(x * y * z, _U32), min(self.workgroup_bytes, _U32), len(storage), push)


def reflect(module: Module, given: Mapping[str, float]) -> Reflection:
    values, constants = specialize(module, given)
    types = _Types(module, values)
    written = functools.cache(module.written)
    resources, push_constants, workgroup_bytes = [], None, 0
    for variable, (storage, pointee) in module.variables.items():
        if storage == Storage.WORKGROUP:
            # WebGPU counts each variable in whole 16 bytes.
            workgroup_bytes += ceil_div(types.extent(pointee)[0], 16) * 16
        elif storage == Storage.PUSH_CONSTANT:
            push_constants = types.block(pointee)
        elif storage in (Storage.UNIFORM_CONSTANT, Storage.UNIFORM, Storage.STORAGE_BUFFER):
            resource = _resource(types, variable, storage, pointee)
            resource.written = resource.binding.access == "readWrite" and variable in written()
            resources.append(resource)
    resources.sort(key=lambda each: (each.binding.set, each.binding.binding))
    features = sorted({_FEATURES[each] for each in module.capabilities if each in _FEATURES})
    size = _workgroup_size(module, values)
    return Reflection(resources, push_constants, constants, size, workgroup_bytes, features)


def _workgroup_size(module: Module, values: dict[int, Any]) -> tuple[int, int, int] | None:
    size = None
    for mode, operands in module.modes:
        if mode in (_LOCAL_SIZE, _LOCAL_SIZE_ID):
            size = [values[each] if mode == _LOCAL_SIZE_ID else each for each in operands]
    for identifier, value in values.items():
        if module.decoration(identifier, Decoration.BUILT_IN) == _WORKGROUP_SIZE_BUILT_IN:
            size = value
    return (int(size[0]), int(size[1]), int(size[2])) if size else None


def _resource(types: _Types, variable: int, storage: int, pointee: int) -> Resource:
    module = types.module
    opcode, members = module.type(pointee)

    def marked(decoration: Decoration) -> bool:
        own = module.decoration(variable, decoration)
        each = [module.decoration(pointee, decoration, index) for index in range(len(members))]
        return bool(own or (each and all(each)))

    kind: Literal["storage", "uniform", "opaque"] = "opaque"
    if opcode == Op.TYPE_STRUCT:
        old_style = module.decoration(pointee, Decoration.BUFFER_BLOCK)
        kind = "storage" if old_style or storage == Storage.STORAGE_BUFFER else "uniform"
    access: Access = "write" if marked(Decoration.NON_READABLE) else "readWrite"
    binding = Binding(
        module.names.get((variable, None)) or module.names.get((pointee, 0), ""),
        module.decoration(variable, Decoration.DESCRIPTOR_SET) or 0,
        module.decoration(variable, Decoration.BINDING) or 0,
        kind,
        "read" if kind == "uniform" or marked(Decoration.NON_WRITABLE) else access,
        0,
    )
    if kind == "uniform":
        return Resource(binding, block=types.block(pointee))
    if kind == "storage" and members and module.type(members[-1])[0] == Op.TYPE_RUNTIME_ARRAY:
        binding.element_bytes = module.decoration(members[-1], Decoration.ARRAY_STRIDE) or 0
        element = module.type(members[-1])[1][0]
        scalars = {field.type for field in types.block(element).fields}
        return Resource(binding, scalar=scalars.pop() if len(scalars) == 1 else None)
    return Resource(binding)


class _Types:
    def __init__(self, module: Module, values: dict[int, Any]) -> None:
        self.module = module
        self.values = values

    def extent(self, identifier: int) -> tuple[int, int]:
        """Size and alignment: as decorated, or else by the std430 rules."""
        opcode, operands = self.module.type(identifier)
        if opcode in (Op.TYPE_INT, Op.TYPE_FLOAT):
            return operands[0] // 8, operands[0] // 8
        if opcode == Op.TYPE_VECTOR:
            part = self.extent(operands[0])[0]
            return part * operands[1], part * (2 if operands[1] == 2 else 4)
        if opcode in (Op.TYPE_ARRAY, Op.TYPE_MATRIX):
            return self._stride(identifier) * self._count(identifier), self.extent(operands[0])[1]
        if opcode != Op.TYPE_STRUCT:
            return (4, 4) if opcode == Op.TYPE_BOOL else (8, 8)
        end, alignment = 0, 1
        for index, member in enumerate(operands):
            size, own = self.extent(member)
            offset = self.module.decoration(identifier, Decoration.OFFSET, index)
            end = max(end, (ceil_div(end, own) * own if offset is None else offset) + size)
            alignment = max(alignment, own)
        return end, alignment

    def _count(self, identifier: int) -> int:
        opcode, operands = self.module.type(identifier)
        return int(self.values[operands[1]]) if opcode == Op.TYPE_ARRAY else operands[1]

    def _stride(self, identifier: int) -> int:
        opcode, operands = self.module.type(identifier)
        size, alignment = self.extent(operands[0])
        natural = size if opcode == Op.TYPE_VECTOR else ceil_div(size, alignment) * alignment
        return self.module.decoration(identifier, Decoration.ARRAY_STRIDE) or natural

    def block(self, identifier: int) -> Block:
        fields = zip(range(_MOST_FIELDS), self._fields(identifier, "", 0), strict=False)
        return Block(self.extent(identifier)[0], [field for _, field in fields])

    def _fields(self, identifier: int, name: str, offset: int) -> Iterator[Field]:
        opcode, operands = self.module.type(identifier)
        if opcode == Op.TYPE_STRUCT:
            for index, member in enumerate(operands):
                own = self.module.names.get((identifier, index), "")
                start = offset + (self.module.decoration(identifier, Decoration.OFFSET, index) or 0)
                yield from self._fields(member, f"{name}.{own}".strip("."), start)
        elif opcode in (Op.TYPE_VECTOR, Op.TYPE_ARRAY, Op.TYPE_MATRIX):
            stride = self._stride(identifier)
            for index in range(self._count(identifier)):
                yield from self._fields(operands[0], f"{name}[{index}]", offset + index * stride)
        else:
            yield Field(name, self.module.scalar_name(identifier), offset)
