"""The indices of an access chain: checking them, and spelling them for a message."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.sanitizer.findings import Finding, Frame
from shadergen.sanitizer.lanes import at_lane
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.types import Type, TypeKind
from shadergen.sanitizer.values import Array, Pointer, Value, largest, signed


def spell(name: str, kind: Type, indices: Sequence[Value], lane: int) -> str:
    """What one lane points at, such as `tile[3].sum`."""
    for index in indices:
        number = int(at_lane(signed(index.data), lane))
        if kind.kind is TypeKind.STRUCT:
            # A GLSL block may have no name, and naga wraps a buffer in a struct of one member.
            name = ".".join(filter(None, (name, kind.names[number])))
        else:
            name += f"[{number}]"
        kind = kind.parts[number if kind.kind is TypeKind.STRUCT else 0]
    return name


def name_at(pointer: Pointer, lane: int, depth: int | None = None) -> str:
    variable = pointer.variable
    return f"`{spell(variable.name, variable.type, pointer.indices[:depth], lane)}`"


def checked_index(
    machine: Machine, pointer: Pointer, depth: int, count: int, verb: str, frame: Frame
) -> int | Array:
    """One index of a pointer, for the running lanes, once it is known to be below `count`."""
    index = pointer.indices[depth]
    if index.taint is not None:
        machine.require_clean(index.taint, "uses that value as an index", frame)
    picked = machine.lanes.pick(index.data)
    if len(picked) == 1:
        if (single := picked.item()) < count:
            return int(single)
    elif largest(picked) < count:
        return picked
    lane = machine.lanes.first(picked >= count)
    element, array = name_at(pointer, lane, depth + 1), name_at(pointer, lane, depth)
    message = f"{element} is outside {array}, which has {count:,} element{'s' * (count != 1)}"
    raise Finding("out-of-bounds", message, machine.event(lane, f"{verb} it", frame))
