"""Variables in memory that invocations share: buffers, push constants and workgroup variables."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from shadergen.sanitizer.findings import Finding, Frame
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.memory import WatchedMemory
from shadergen.sanitizer.paths import checked_index, name_at
from shadergen.sanitizer.shadow import Shadow
from shadergen.sanitizer.transfer import Transfer
from shadergen.sanitizer.types import Type, TypeKind
from shadergen.sanitizer.values import Array, Pointer, Value, require_holdable


class Address(NamedTuple):
    """Where a pointer leads, in bytes from the start of its variable, for each running lane.

    `parent` is the composite that the last index went into, and `start` is where that begins.
    """

    type: Type
    offset: Any
    parent: Type
    start: Any


@dataclass(eq=False)
class SharedVariable:
    """A variable's view of a shared memory.

    `size` is in bytes. With `per_workgroup`, the memory holds a copy for each workgroup.
    """

    name: str
    type: Type
    memory: WatchedMemory
    shadow: Shadow | None
    size: int
    per_workgroup: bool = False
    # What was read by indices that all lanes share, from memory that nothing can write.
    _constants: dict[tuple[int, ...], Any] = field(default_factory=dict)

    def locate(self, machine: Machine, pointer: Pointer, verb: str, frame: Frame) -> Address:
        offset: Any = 0
        kind, parent, start = self.type, self.type, offset
        for depth, index in enumerate(pointer.indices):
            parent, start = kind, offset
            if kind.kind is TypeKind.STRUCT:
                member = index.data.item(0)
                offset, kind = offset + kind.offsets[member], kind.parts[member]
                continue
            count = kind.count or self.length(kind, offset)
            picked = checked_index(machine, pointer, depth, count, verb, frame)
            number = picked if isinstance(picked, int) else picked.astype(np.int64)
            offset, kind = offset + number * kind.stride, kind.parts[0]
        if self.type.size > self.size and np.any(past := offset + kind.size > self.size):
            lane = machine.lanes.first(np.atleast_1d(past))
            message = f"{name_at(pointer, lane)} is outside its binding of {self.size:,} bytes"
            raise Finding("out-of-bounds", message, machine.event(lane, f"{verb} it", frame))
        return Address(kind, offset, parent, start)

    def length(self, array: Type, offset: int) -> int:
        """The elements of the run-time array that starts at an offset."""
        return max(0, self.size - offset) // array.stride

    def transfer(
        self, machine: Machine, pointer: Pointer, offsets: Array, kind: Type, frame: Frame
    ) -> Transfer:
        name = functools.partial(name_at, pointer)
        offsets = self._in_memory(machine, offsets)
        return Transfer(machine, self.memory, self.shadow, offsets, kind.dtype, name, frame)

    def load(self, machine: Machine, pointer: Pointer, frame: Frame) -> Any:
        # Half of a kernel's loads are of its params, so those are made only once.
        key = self._constant_indices(pointer) if self.shadow is None else None
        if key in self._constants:
            return self._constants[key]
        place = self.locate(machine, pointer, "reads", frame)
        value = self._read(machine, pointer, place.type, place.offset, frame)
        if key is not None:
            self._constants[key] = value
        return value

    def _constant_indices(self, pointer: Pointer) -> tuple[int, ...] | None:
        """A pointer's indices, if all lanes share them, and they and the memory are clean."""
        numbers = []
        for index in pointer.indices:
            if len(index.data) > 1 or index.taint is not None:
                return None
            numbers.append(index.data.item())
        return tuple(numbers) if self.memory.taints is None else None

    def _read(
        self, machine: Machine, pointer: Pointer, kind: Type, offset: Any, frame: Frame
    ) -> Any:
        if kind.kind is TypeKind.SCALAR or kind.kind is TypeKind.VECTOR:
            return self.transfer(machine, pointer, _offsets(kind, offset), kind, frame).read()
        return [
            self._read(machine, pointer, part, offset + own, frame) for part, own in _parts(kind)
        ]

    def store(self, machine: Machine, pointer: Pointer, value: Any, frame: Frame) -> None:
        place = self.locate(machine, pointer, "writes", frame)
        widened = None
        if place.parent.kind is TypeKind.VECTOR and pointer.indices:
            # Metal stores a component by reading the vector and writing all of it back.
            start = place.start + np.zeros(len(machine.lanes.indices), np.int64)
            widened = self._in_memory(machine, _offsets(place.parent, start))

        def write(kind: Type, offset: Any, part: Any) -> None:
            if type(part) is Value:
                transfer = self.transfer(machine, pointer, _offsets(kind, offset), kind, frame)
                transfer.write(part, widened)
            else:
                for (inner, own), each in zip(_parts(kind), part, strict=True):
                    write(inner, offset + own, each)

        write(place.type, place.offset, value)

    def clear(self, machine: Machine, pointer: Pointer, frame: Frame) -> None:
        """Store a null array or struct in one step, as naga does to all of workgroup memory."""
        place = self.locate(machine, pointer, "writes", frame)
        grain = self.memory.grain
        cell = Type(TypeKind.SCALAR, np.dtype(f"u{grain}"), grain, grain)
        offsets = np.arange(0, place.type.size, cell.size)[:, None] + place.offset
        zeros = Value(np.zeros((len(offsets), 1), cell.dtype))
        self.transfer(machine, pointer, offsets, cell, frame).write(zeros)

    def _in_memory(self, machine: Machine, offsets: Array) -> Array:
        return offsets + machine.lanes.workgroup * self.size if self.per_workgroup else offsets


def _parts(kind: Type) -> list[tuple[Type, int]]:
    require_holdable(kind)
    if kind.kind is TypeKind.STRUCT:
        return list(zip(kind.parts, kind.offsets, strict=True))
    return [(kind.parts[0], index * kind.stride) for index in range(kind.count)]


@functools.cache
def _components(size: int, stride: int) -> Array:
    return np.arange(0, size, stride)[:, None]


def _offsets(kind: Type, offset: Any) -> Array:
    """The offset of each component of a scalar or a vector."""
    if kind.kind is TypeKind.VECTOR:
        result: Array = _components(kind.size, kind.stride) + offset
        return result
    return np.array([offset]) if type(offset) is int else offset
