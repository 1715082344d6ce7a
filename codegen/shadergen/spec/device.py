"""What a kernel asks of a device: a subgroup size, a cooperative-matrix shape, and a maker."""

from __future__ import annotations

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.features import MATRIX_TYPES, matrix_feature
from shadergen.makers import MAKERS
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


def makers(kernel: schema.Kernel, scope: Scope) -> list[str]:
    """The makers whose GPUs the kernel is meant for. An empty list stands for all."""
    source = kernel.makers
    if isinstance(source, list):
        return [name for name in MAKERS if name in source]
    names = scope.value(source)
    if not isinstance(names, list):
        raise ShadergenError(f"`makers` is `{names}`, and must be a list", source.where)
    for name in map(str, names):
        if name not in MAKERS:
            tail = suggest(name, MAKERS) or f"; the makers are {', '.join(MAKERS)}"
            raise ShadergenError(f"unknown maker `{name}`{tail}", source.where)
    return [name for name in MAKERS if name in names]


def _type(name: Text, scope: Scope) -> str:
    value = scope.values.get(name, name)
    if value not in MATRIX_TYPES:
        message = f"a matrix cannot hold `{value}`; the types are {', '.join(MATRIX_TYPES)}"
        raise ShadergenError(message, name.where)
    return str(value)
