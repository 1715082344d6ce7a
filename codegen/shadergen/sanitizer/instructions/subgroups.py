"""Subgroup arithmetic, votes and shuffles."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.findings import NotSanitized
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import Array, Value, derived, lane_taint, signed, unsigned
from shadergen.spirv.enums import GroupOperation, Op
from shadergen.spirv.grammar import name_of


def by_subgroup(machine: Machine, data: Array, idle: Any) -> Array:
    """The data with a row for each subgroup, and `idle` where a lane is not running or missing."""
    grid = machine.grid
    data = np.where(machine.lanes.mask, data, np.array(idle, data.dtype))
    if grid.width % grid.subgroups.size == 0:
        return data.reshape(*data.shape[:-1], -1, grid.subgroups.size)
    shape = (*data.shape[:-1], grid.workgroups * grid.subgroups_each, grid.subgroups.size)
    rows = np.full(shape, idle, data.dtype)
    rows[..., grid.subgroup, grid.subgroup_lane] = data
    return rows


def by_lane(machine: Machine, rows: Array) -> Array:
    """Data with a row for each subgroup, flattened to one axis of lanes: `by_subgroup` undone."""
    result: Array = rows[..., machine.grid.subgroup, machine.grid.subgroup_lane]
    return result


def combined(machine: Machine, data: Array, ufunc: Any, idle: Any, how: int, cluster: int) -> Array:
    """A reduction over each cluster of a subgroup, or a scan over the subgroup."""
    rows = by_subgroup(machine, data, idle)
    if how in (GroupOperation.Reduce, GroupOperation.ClusteredReduce):
        clusters = rows.reshape(*rows.shape[:-1], -1, cluster)
        return by_lane(machine, ufunc.reduce(clusters, -1, data.dtype).repeat(cluster, -1))
    rows = ufunc.accumulate(rows, -1, data.dtype)
    if how == GroupOperation.ExclusiveScan:
        rows = np.roll(rows, 1, -1)
        rows[..., 0] = idle
    return by_lane(machine, rows)


def whole_subgroup(machine: Machine, data: Array, ufunc: Any, idle: Any) -> Array:
    size = machine.grid.subgroups.size
    return combined(machine, data, ufunc, idle, GroupOperation.Reduce, size)


def pooled_taint(machine: Machine, value: Value) -> Array | None:
    """The taint of a result that depends on the value in every running lane of the subgroup."""
    taint = lane_taint([value])
    return None if taint is None else whole_subgroup(machine, taint, np.maximum, 0)


def _identity(ufunc: Any, dtype: np.dtype[Any]) -> Any:
    if ufunc.identity is not None:
        return np.array(ufunc.identity).astype(dtype)
    if dtype.kind == "f":
        return np.inf if ufunc is np.fmin else -np.inf
    return np.iinfo(dtype).max if ufunc is np.fmin else np.iinfo(dtype).min


def _arithmetic(ufunc: Any, is_signed: bool = False) -> Builder:
    def build(context: Context, instruction: Instruction) -> Step:
        _, how, operand, *rest = instruction.operands
        if how > GroupOperation.ClusteredReduce:
            raise NotSanitized(f"the group operation {name_of(GroupOperation, how)}")
        wanted = context.integer(rest[0]) if rest else 0

        def step(machine: Machine) -> Value:
            value, size = context.registers[operand], machine.grid.subgroups.size
            cluster, data = (
                min(wanted or size, size),
                signed(value.data) if is_signed else value.data,
            )
            data = combined(machine, data, ufunc, _identity(ufunc, data.dtype), how, cluster)
            taint = value.taint
            if taint is not None:
                taint = combined(machine, taint, np.maximum, 0, how, cluster)
            what = f"a cluster of {wanted} invocations is larger than the subgroup"
            too_large = machine.undefined(np.array([wanted > size]), what, instruction.frame)
            return derived(unsigned(data) if is_signed else data, taint, too_large)

        return step

    return build


def first_running(machine: Machine) -> Array:
    """For each lane, the place in its subgroup of the first lane that is running."""
    last = machine.grid.subgroups.size - 1
    return whole_subgroup(machine, machine.grid.subgroup_lane, np.minimum, last)


def _from_lane(machine: Machine, data: Array, source: Array) -> Array:
    result: Array = by_subgroup(machine, data, 0)[..., machine.grid.subgroup, source]
    return result


def _vote(decide: Callable[[Machine, Array], Array]) -> Builder:
    def build(context: Context, instruction: Instruction) -> Step:
        def step(machine: Machine) -> Value:
            value = context.registers[instruction.operands[1]]
            return derived(decide(machine, value.data), pooled_taint(machine, value))

        return step

    return build


def _all_equal(machine: Machine, data: Array) -> Array:
    same = data == _from_lane(machine, data, first_running(machine))
    return whole_subgroup(machine, same.reshape(-1, same.shape[-1]).all(0), np.logical_and, True)


def _shuffle(source_of: Callable[..., Array]) -> Builder:
    """The builder of an operation that takes a value from another lane.

    `source_of` takes the machine, each lane's place in its subgroup, and the other operands.
    """

    def build(context: Context, instruction: Instruction) -> Step:
        def step(machine: Machine) -> Value:
            grid = machine.grid
            value, *others = (context.registers[each] for each in instruction.operands[1:])
            numbers = (other.data.astype(np.int64) for other in others)
            wanted = source_of(machine, grid.subgroup_lane, *numbers)
            source = wanted % grid.subgroups.size
            absent = (source != wanted) | ~_from_lane(machine, machine.lanes.mask, source)
            what = "a value is taken from a lane of the subgroup that is inactive or does not exist"
            return derived(
                _from_lane(machine, value.data, source),
                None if value.taint is None else _from_lane(machine, value.taint, source),
                lane_taint(others),
                machine.undefined(absent, what, instruction.frame),
            )

        return step

    return build


def _rotated(machine: Machine, own: Array, delta: Array, cluster: Array | None = None) -> Array:
    span = machine.grid.subgroups.size if cluster is None else cluster
    result: Array = own - own % span + (own + delta) % span
    return result


def _elect(context: Context, instruction: Instruction) -> Step:
    return lambda machine: Value(machine.grid.subgroup_lane == first_running(machine))


BUILDERS: dict[Op, Builder] = {
    Op.GroupNonUniformElect: _elect,
    Op.GroupNonUniformAll: _vote(lambda m, data: whole_subgroup(m, data, np.logical_and, True)),
    Op.GroupNonUniformAny: _vote(lambda m, data: whole_subgroup(m, data, np.logical_or, False)),
    Op.GroupNonUniformAllEqual: _vote(_all_equal),
    Op.GroupNonUniformBroadcast: _shuffle(lambda m, own, lane: lane),
    Op.GroupNonUniformBroadcastFirst: _shuffle(lambda m, own: first_running(m)),
    Op.GroupNonUniformShuffle: _shuffle(lambda m, own, lane: lane),
    Op.GroupNonUniformShuffleXor: _shuffle(lambda m, own, mask: own ^ mask),
    Op.GroupNonUniformShuffleUp: _shuffle(lambda m, own, delta: own - delta),
    Op.GroupNonUniformShuffleDown: _shuffle(lambda m, own, delta: own + delta),
    Op.GroupNonUniformQuadBroadcast: _shuffle(lambda m, own, n: np.where(n < 4, own & ~3 | n, -1)),
    Op.GroupNonUniformQuadSwap: _shuffle(lambda m, own, direction: own ^ (direction + 1)),
    Op.GroupNonUniformRotateKHR: _shuffle(_rotated),
    Op.GroupNonUniformIAdd: _arithmetic(np.add),
    Op.GroupNonUniformFAdd: _arithmetic(np.add),
    Op.GroupNonUniformIMul: _arithmetic(np.multiply),
    Op.GroupNonUniformFMul: _arithmetic(np.multiply),
    Op.GroupNonUniformSMin: _arithmetic(np.fmin, is_signed=True),
    Op.GroupNonUniformUMin: _arithmetic(np.fmin),
    Op.GroupNonUniformFMin: _arithmetic(np.fmin),
    Op.GroupNonUniformSMax: _arithmetic(np.fmax, is_signed=True),
    Op.GroupNonUniformUMax: _arithmetic(np.fmax),
    Op.GroupNonUniformFMax: _arithmetic(np.fmax),
    Op.GroupNonUniformBitwiseAnd: _arithmetic(np.bitwise_and),
    Op.GroupNonUniformBitwiseOr: _arithmetic(np.bitwise_or),
    Op.GroupNonUniformBitwiseXor: _arithmetic(np.bitwise_xor),
    Op.GroupNonUniformLogicalAnd: _arithmetic(np.logical_and),
    Op.GroupNonUniformLogicalOr: _arithmetic(np.logical_or),
    Op.GroupNonUniformLogicalXor: _arithmetic(np.logical_xor),
}
