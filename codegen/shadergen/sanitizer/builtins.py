"""The values of a compute shader's built-in inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.sanitizer.findings import NotSanitized
from shadergen.sanitizer.lanes import Grid, coordinates
from shadergen.sanitizer.values import Array, Value
from shadergen.spirv.enums import BuiltIn
from shadergen.spirv.grammar import name_of

BALLOT_BITS = np.arange(128)[:, None]


def ballot(bits: Array) -> Array:
    """Four words for each column of a table with a row of booleans for each of 128 lanes."""
    return np.packbits(bits.T, axis=1, bitorder="little").copy().view("<u4").T


def _mask(compare: Callable[[Array, Array], Array]) -> Callable[[Grid], Array]:
    return lambda grid: ballot(
        compare(BALLOT_BITS, grid.subgroup_lane) & (grid.subgroups.size > BALLOT_BITS)
    )


def _global_id(grid: Grid) -> Array:
    corner = coordinates(grid.workgroup, grid.counts) * np.array(grid.size)[:, None]
    result: Array = corner + coordinates(grid.local_index, grid.size)
    return result


_BUILT_INS: dict[int, Callable[[Grid], Any]] = {
    BuiltIn.NumWorkgroups: lambda grid: [[count] for count in grid.counts],
    BuiltIn.WorkgroupSize: lambda grid: [[size] for size in grid.size],
    BuiltIn.WorkgroupId: lambda grid: coordinates(grid.workgroup, grid.counts),
    BuiltIn.LocalInvocationId: lambda grid: coordinates(grid.local_index, grid.size),
    BuiltIn.GlobalInvocationId: _global_id,
    BuiltIn.LocalInvocationIndex: lambda grid: grid.local_index,
    BuiltIn.SubgroupSize: lambda grid: [grid.subgroups.size],
    BuiltIn.NumSubgroups: lambda grid: [grid.subgroups_each],
    BuiltIn.SubgroupId: lambda grid: grid.subgroup_id,
    BuiltIn.SubgroupLocalInvocationId: lambda grid: grid.subgroup_lane,
    BuiltIn.SubgroupEqMask: _mask(np.equal),
    BuiltIn.SubgroupGeMask: _mask(np.greater_equal),
    BuiltIn.SubgroupGtMask: _mask(np.greater),
    BuiltIn.SubgroupLeMask: _mask(np.less_equal),
    BuiltIn.SubgroupLtMask: _mask(np.less),
}


def built_in(which: int, grid: Grid) -> Value:
    if which not in _BUILT_INS:
        raise NotSanitized(f"the built-in {name_of(BuiltIn, which)}")
    return Value(np.array(_BUILT_INS[which](grid), np.uint32))
