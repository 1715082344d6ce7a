"""Variables that each invocation has to itself: locals, private globals and built-in inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from shadergen.sanitizer.findings import Event, Finding, Frame, TooLarge
from shadergen.sanitizer.lanes import Lanes
from shadergen.sanitizer.limits import MOST_PRIVATE_BYTES
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.paths import checked_index
from shadergen.sanitizer.types import Type, TypeKind
from shadergen.sanitizer.values import Array, Pointer, Value, derived, select, vector, with_part

# Each index is one number where the running lanes agree, and otherwise has a number for every lane.
_Path = Sequence[int | Array]
# A store to a part copies the list of parts, and may lead to a blend of each. This is that cost for
# each byte of the variable, in the units of `Machine.work`.
_WORK_A_BYTE = 0.01


class PrivateVariable:
    """A variable held as a value, since no other lane can see it.

    A store by only some lanes is kept aside, and is blended in when other lanes next look. So a
    stretch of code under one condition costs no more than it would with all lanes running. The
    first `value` may be a function that makes it, as most variables never need theirs.
    """

    __slots__ = ("_aside", "_aside_lanes", "_owners", "_value", "name", "type")

    def __init__(self, name: str, kind: Type, value: Any, owners: Lanes) -> None:
        self.name = name
        self.type = kind
        self._value = self._aside = value
        self._owners = owners
        self._aside_lanes: Lanes | None = None

    def load(self, machine: Machine, pointer: Pointer, frame: Frame) -> Any:
        value = self._value
        if self._aside_lanes is not None or callable(value):
            value = self._whole(machine.lanes)
        if pointer.indices:
            value = _part(value, self._path(machine, pointer, "reads", frame))
        if type(value) is Value and value.taint is not None:
            # Lanes that are not running may never have set it, which need slow no one down.
            return derived(value.data, _as_read(machine, value.taint * machine.lanes.mask, frame))
        return value

    def store(self, machine: Machine, pointer: Pointer, value: Any, frame: Frame) -> None:
        lanes = machine.lanes
        if pointer.indices:
            if self.type.size * machine.grid.count > MOST_PRIVATE_BYTES:
                raise TooLarge
            machine.work += _WORK_A_BYTE * self.type.size
            path = self._path(machine, pointer, "writes", frame)
            value = _replaced(self._whole(lanes), path, value)
        if lanes is self._owners or lanes is machine.alive:
            self._value, self._aside_lanes = value, None
        else:
            if self._aside_lanes not in (None, lanes):
                self._whole(lanes)
            self._aside, self._aside_lanes = value, lanes

    def _whole(self, lanes: Lanes) -> Any:
        if self._aside_lanes is lanes:
            return self._aside
        if callable(self._value):
            self._value = self._value()
        if self._aside_lanes is not None:
            self._value = select(self._aside_lanes.mask, self._aside, self._value)
            self._aside_lanes = None
        return self._value

    def _path(self, machine: Machine, pointer: Pointer, verb: str, frame: Frame) -> _Path:
        kind = self.type
        path: list[int | Array] = []
        for depth, index in enumerate(pointer.indices):
            if kind.kind is TypeKind.STRUCT:
                path.append(member := index.data.item(0))
                kind = kind.parts[member]
                continue
            picked = checked_index(machine, pointer, depth, kind.count, verb, frame)
            if isinstance(picked, int):
                path.append(picked)
            elif not np.count_nonzero(picked != picked[0]):
                path.append(picked.item(0))
            else:
                path.append(np.where(machine.lanes.mask, index.data, picked[0]))
            kind = kind.parts[0]
        return path


def _as_read(machine: Machine, taint: Array, frame: Frame) -> Array:
    """A loaded taint. If it only says that a variable is not set, it now names this read too."""
    if (worst := int(taint.max())) not in machine.causes.unset:
        return taint
    unset, stack = machine.causes.finding(worst), (frame, *machine.calls)

    def explain(lane: int) -> Finding:
        read = Event(f"{machine.grid.name(lane)} reads it", stack)
        return Finding(unset.kind, unset.message, read)

    read = machine.taint(taint == worst, explain)
    return taint if read is None else np.maximum(taint, read)


def _part(value: Any, path: _Path) -> Any:
    for depth, index in enumerate(path):
        if not isinstance(index, int):
            numbers, choice = np.unique(index, return_inverse=True)
            rest = path[depth + 1 :]
            return _gathered([_part(value[number], rest) for number in numbers.tolist()], choice)
        value = value[index]
    return value


def _gathered(options: list[Any], choice: Array) -> Any:
    """For each lane, the option that it chose."""
    if type(options[0]) is list:
        return [_gathered([*parts], choice) for parts in zip(*options, strict=True)]

    def take(table: Array) -> Array:
        return np.take_along_axis(table, choice.reshape(*[1] * (table.ndim - 1), -1), 0)[0, ...]

    both = vector(options)
    return derived(take(both.data), None if both.taint is None else take(both.taint))


def _replaced(whole: Any, path: _Path, part: Any) -> Any:
    if not path:
        return part
    index, rest = path[0], path[1:]
    if isinstance(index, int):
        return with_part(whole, [index], _replaced(whole[index], rest, part) if rest else part)
    for number in np.unique(index).tolist():
        old = whole[number]
        whole = with_part(whole, [number], select(index == number, _replaced(old, rest, part), old))
    return whole
