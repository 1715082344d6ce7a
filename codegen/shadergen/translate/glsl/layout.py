"""Struct members as GLSL declares them, with the padding that gives them WGSL's offsets."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from shadergen.rounding import round_up
from shadergen.translate.glsl import names
from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.types import Member, Structure, Type


@functools.lru_cache(maxsize=1024)
def member_names(struct: Structure) -> dict[str, str]:
    taken = {member.name for member in struct.members}
    found = {}
    for member in struct.members:
        name = member.name
        # After a dot, GLSL takes `length` for a method.
        reserved = names.is_reserved(name) or name == "length"
        found[name] = names.fresh(name, taken) if reserved else name
        taken.add(found[name])
    return found


@functools.lru_cache(maxsize=1024)
def fields(struct: Structure) -> list[tuple[Member, int | None]]:
    """Each GLSL member, with the position of its WGSL member, or None if it is padding.

    std430 places members as WGSL does, so only `@align` and `@size` cause padding.
    """
    spelled = member_names(struct)
    taken = set(spelled.values())
    found: list[tuple[Member, int | None]] = []

    def pad(start: int, end: int, alignment: int) -> None:
        while round_up(start, alignment) < end:
            narrow = start % 4 or end - start < 4 or struct.alignment < 4
            name = names.fresh(f"padding{start}", taken)
            found.append((Member(name, types.F16 if narrow else types.U32, start), None))
            start += 2 if narrow else 4

    end = 0
    for position, member in enumerate(struct.members):
        pad(end, member.offset, _alignment(member.type))
        found.append((Member(spelled[member.name], member.type, member.offset), position))
        end = member.offset + types.layout(member.type)[0]
    if not ends_with_runtime_array(struct):
        pad(end, struct.size, max(_alignment(member.type) for member, _ in found))
    return found


@functools.lru_cache(maxsize=1024)
def has_padding(type: Type) -> bool:
    """Whether a type's GLSL has padding members, at any depth."""
    if isinstance(type, Structure):
        return any(at is None or has_padding(member.type) for member, at in fields(type))
    return isinstance(type, types.Array) and has_padding(type.element)


def unpadded_parts(type: Type, path: str = "") -> Iterator[str]:
    """The paths, such as `.items[1].a`, of the largest parts of a type that have no padding."""
    if not has_padding(type):
        yield path
    elif isinstance(type, Structure):
        for member in type.members:
            yield from unpadded_parts(member.type, f"{path}.{member_names(type)[member.name]}")
    elif isinstance(type, types.Array):
        for index in range(type.count):
            yield from unpadded_parts(type.element, f"{path}[{index}]")


def ends_with_runtime_array(struct: Structure) -> bool:
    last = struct.members[-1].type
    return isinstance(last, types.Array) and not last.count


def _alignment(type: Type) -> int:
    """The alignment in std430, which knows nothing of `@align`."""
    if isinstance(type, Structure):
        return max(_alignment(member.type) for member, _ in fields(type))
    return _alignment(type.element) if isinstance(type, types.Array) else types.layout(type)[1]


def fits_std140(type: Type) -> bool:
    """Whether std140, which rounds structs, arrays and columns to 16 bytes, keeps every offset."""
    if isinstance(type, types.Array | types.Matrix):
        return types.layout(type)[0] // type.count % 16 == 0 and fits_std140(type.element)
    if not isinstance(type, Structure):
        return True
    end = 0
    for member, _ in fields(type):
        size, alignment = types.layout(member.type)
        if not types.width(member.type):
            size, alignment = round_up(size, 16), 16
        if round_up(end, alignment) != member.offset or not fits_std140(member.type):
            return False
        end = member.offset + size
    return True
