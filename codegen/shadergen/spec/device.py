"""The subgroup size and the cooperative-matrix shape that a kernel asks of a device."""

from __future__ import annotations

from shadergen.diagnostics import ShadergenError, Text
from shadergen.features import MATRIX_TYPES, matrix_feature
from shadergen.spec import schema
from shadergen.spec.scope import Scope

_SUBGROUP_SIZES = [2**power for power in range(8)]


def subgroup_size(kernel: schema.Kernel, scope: Scope) -> int | None:
    """The size that the kernel's pipelines must be created with. False or none asks for none."""
    source = kernel.subgroup_size
    size = scope.value(source) if source else None
    if source is None or size is None or size is False:
        return None
    if type(size) is not int or size not in _SUBGROUP_SIZES:
        message = f"`subgroupSize` is {size}, and must be a power of two from 1 to 128"
        raise ShadergenError(message, source.where)
    return size


def matrix_features(kernel: schema.Kernel, scope: Scope) -> list[str]:
    """The feature of the kernel's cooperative-matrix shape, if it gives one."""
    matrix = kernel.matrix
    if matrix is None:
        return []
    sizes = [scope.value(size) for size in matrix.shape]
    if len(sizes) != 3 or not all(type(size) is int and 0 < size < 2**16 for size in sizes):
        raise ShadergenError("a matrix's `shape` is [m, n, k], in integers", matrix.input.where)
    first, total = (_type(each, scope) for each in (matrix.input, matrix.accumulator))
    return [matrix_feature(sizes[0], sizes[1], sizes[2], first, first, total, total)]


def _type(name: Text, scope: Scope) -> str:
    value = scope.values.get(name, name)
    if value not in MATRIX_TYPES:
        message = f"a matrix cannot hold `{value}`; the types are {', '.join(MATRIX_TYPES)}"
        raise ShadergenError(message, name.where)
    return str(value)
