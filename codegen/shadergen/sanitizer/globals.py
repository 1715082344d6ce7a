"""Giving a module's global variables their memory and their first values, for one dispatch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shadergen.rounding import round_up
from shadergen.sanitizer.builtins import built_in
from shadergen.sanitizer.context import Context, unset
from shadergen.sanitizer.findings import NotSanitized, TooLarge
from shadergen.sanitizer.limits import MOST_WORKGROUP_BYTES
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.private import PrivateVariable
from shadergen.sanitizer.shadow import Shadow
from shadergen.sanitizer.shared import SharedVariable
from shadergen.sanitizer.types import TypeKind
from shadergen.sanitizer.values import Pointer
from shadergen.spirv import pointers
from shadergen.spirv.enums import Decoration, StorageClass
from shadergen.spirv.grammar import name_of
from shadergen.spirv.module import Module

_BUFFERS = (StorageClass.StorageBuffer, StorageClass.Uniform)


@dataclass(frozen=True)
class Bindings:
    """The buffers of a dispatch by (set, binding), and its push constants."""

    buffers: Mapping[tuple[int, int], WatchedMemory]
    push_constants: WatchedMemory | None = None

    def of(self, module: Module) -> dict[int, WatchedMemory]:
        """The memory behind each of a module's variables that has some here."""
        found = {}
        for identifier, variable in module.variables.items():
            memory = self.push_constants if variable.storage == StorageClass.PushConstant else None
            if variable.storage in _BUFFERS:
                group = module.decoration(identifier, Decoration.DescriptorSet) or 0
                number = module.decoration(identifier, Decoration.Binding) or 0
                memory = self.buffers.get((group, number))
            if memory:
                found[identifier] = memory
        return found


def declare_globals(
    context: Context, machine: Machine, bindings: Bindings, written: set[int], incoherent: set[int]
) -> None:
    """Put each global variable in its register.

    `written` holds the variables that the code stores to. The rest can have no races. Through
    those in `incoherent`, a workgroup may not see what another has written.
    """
    module, grid = context.module, machine.grid
    bound = bindings.of(module)
    stale = {bound[each] for each in incoherent & bound.keys()}
    shadows = {
        memory: Shadow(memory.cells, grid.count, machine.buffer_ordering, memory not in stale)
        for memory in {bound[each] for each in written & bound.keys()}
    }
    variables: dict[int, SharedVariable | PrivateVariable] = {}
    variables |= _workgroup_variables(context, machine)
    for identifier, (storage, type_id, initializer) in module.variables.items():
        name = context.name(identifier)
        if memory := bound.get(identifier):
            kind = context.types[type_id]
            if kind.kind is not TypeKind.STRUCT:
                raise NotSanitized("an array of buffers")
            shadow = shadows.get(memory)
            variables[identifier] = SharedVariable(name, kind, memory, shadow, len(memory.data))
        elif storage in (StorageClass.Private, StorageClass.Input):
            kind = context.types[type_id]
            if (which := module.decoration(identifier, Decoration.BuiltIn)) is not None:
                value = built_in(which, grid)
            elif initializer:
                value = context.registers[initializer]
            else:
                value = unset(machine.causes, kind, f"`{name}`" if name else "a variable")
            variables[identifier] = PrivateVariable(name, kind, value, grid.all)
    for identifier in pointers.used(module, module.variables.keys() - variables.keys()):
        storage_class = name_of(StorageClass, module.variables[identifier].storage)
        raise NotSanitized(f"a variable of the class {storage_class} with nothing bound to it")
    context.registers.update({i: Pointer(variable) for i, variable in variables.items()})


def _workgroup_variables(context: Context, machine: Machine) -> dict[int, SharedVariable]:
    module, grid = context.module, machine.grid
    own = {i: v for i, v in module.variables.items() if v.storage == StorageClass.Workgroup}
    # Variables that are blocks all start at the same address.
    aliased = any(module.decoration(each.type, Decoration.Block) for each in own.values())
    found, total = {}, 0
    for group in [list(own)] if aliased else [[identifier] for identifier in own]:
        types = [context.types[own[identifier].type] for identifier in group]
        size = round_up(max(kind.size for kind in types), 16)
        if (total := total + size * grid.workgroups) > MOST_WORKGROUP_BYTES:
            raise TooLarge
        zeroed = any(own[identifier].initializer for identifier in group)
        memory = WatchedMemory(np.zeros(size * grid.workgroups, np.uint8), written=zeroed)
        memory.refine(min(map(context.grain, types)))
        shadow = Shadow(memory.cells, grid.count, machine.workgroup_ordering)
        machine.workgroup_shadows.append(shadow)
        for identifier, kind in zip(group, types, strict=True):
            name = context.name(identifier)
            found[identifier] = SharedVariable(name, kind, memory, shadow, size, per_workgroup=True)
    return found
