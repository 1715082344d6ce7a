"""From a variant and a call's sizes to buffers, packed params and grids."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.dtypes import DTYPES, fits, pack_scalar
from shadergen.expressions.tree import Refusal, ceil_div, evaluate, integers_of, spell
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import DISPATCH_FOLD_WIDTH, Limits, Params, Pass, Variant

MOST_ELEMENTS = 2**31 - 1

LIMIT_NAMES = {
    "invocations": "invocations a workgroup",
    "workgroup_bytes": "bytes of workgroup memory",
    "storage_buffers": "storage buffers",
    "push_constant_bytes": "bytes of push constants",
}


@dataclass(frozen=True)
class Target:
    """What a planner knows of a device."""

    language: Language
    features: frozenset[str]
    limits: Limits
    binding_bytes: int
    workgroups: int = DISPATCH_FOLD_WIDTH
    dialect: Dialect | None = None


@dataclass(frozen=True)
class Buffer:
    """A tensor with its sizes known. `size` is in bytes, padded to what its bindings need."""

    dtype: str
    shape: tuple[int, ...]
    size: int


@dataclass(frozen=True)
class Launch:
    """One dispatch of a pass, with its packed params and its grid of workgroups."""

    step: Pass
    params: bytes
    grid: tuple[int, int, int]


@dataclass(frozen=True)
class Plan:
    """All that a host needs to run one call: the buffers to bind, and the launches in order."""

    variant: Variant
    buffers: dict[str, Buffer]
    launches: list[Launch]

    def storage_of(self, name: str) -> str:
        """The name of the tensor in whose memory `name` lives."""
        output = self.variant.outputs.get(name)
        return output.alias if output and output.alias else name


def exceeded_limit(needed: Limits, offered: Limits) -> str | None:
    """The first limit that is passed, in words."""
    for name, words in LIMIT_NAMES.items():
        if getattr(needed, name) > getattr(offered, name):
            return f"needs {getattr(needed, name):,} {words}, of {getattr(offered, name):,} allowed"
    return None


def unlaunchable(variant: Variant) -> str | None:
    """Why no plan can be made for a variant, whatever the device and the sizes."""
    tensors = {*variant.inputs, *variant.outputs, *variant.scratch}
    for step in variant.passes:
        if step.workgroups is None:
            return "its spec gives no `workgroups`"
        for binding in step.bindings:
            if binding.kind != "storage" or binding.name not in tensors:
                return f"its spec declares no tensor for the binding `{binding.name}`"
        if step.params and any(field.value is None for field in step.params.fields):
            return "its spec gives no values for the shader's params"
    return None


def unsupported(variant: Variant, target: Target) -> str | None:
    """Why a device cannot run a variant, whatever the sizes."""
    if any(step.files.get(target.language, target.dialect) is None for step in variant.passes):
        return f"has no {Language(target.language).label}"
    features, needed = variant.features, variant.limits
    if target.language == Language.SPIRV:
        features = features + variant.spirv_features
    else:
        needed = Limits(needed.invocations, needed.workgroup_bytes, needed.storage_buffers, 0)
    for feature in features:
        if feature not in target.features:
            return f"needs the feature `{feature}`, which the device lacks"
    return exceeded_limit(needed, target.limits)


def plan_variant(variant: Variant, scalars: Mapping[str, float], target: Target) -> Plan:
    """Plan one variant, given its dimensions and attributes. Raises `Refusal`."""
    if reason := unlaunchable(variant) or unsupported(variant, target):
        raise Refusal(reason)
    values = integers_of(scalars)
    for condition in variant.requires:
        if not evaluate(condition.test, values):
            rule = f"requires {spell(condition.test)}"
            raise Refusal(f"{condition.message} ({rule})" if condition.message else rule)
    for name, tree in variant.let.items():
        values[name] = evaluate(tree, values)
    buffers = {}
    for name, tensor in (variant.inputs | variant.outputs | variant.scratch).items():
        shape = tuple(evaluate(size, values) for size in tensor.shape)
        buffers[name] = _buffer(name, tensor.dtype, shape, granule(variant, name), target)
    launches = []
    for step in variant.passes:
        own = dict(values)
        for name, tree in step.let.items():
            own[name] = evaluate(tree, own)
        grid = _grid(step, own, target)
        if 0 not in grid:
            params = _pack(step.params, scalars, own) if step.params else b""
            launches.append(Launch(step, params, grid))
    return Plan(variant, buffers, launches)


def granule(variant: Variant, name: str) -> int:
    """The bytes that a buffer's size is rounded up to: whole bound elements, and whole words."""
    tensors = variant.inputs | variant.outputs | variant.scratch
    storage = tensors[name].alias or name
    sharing = {other for other, tensor in tensors.items() if (tensor.alias or other) == storage}
    sizes = [
        binding.element_bytes or 1
        for step in variant.passes
        for binding in step.bindings
        if binding.name in sharing
    ]
    return math.lcm(4, *sizes)


def _buffer(name: str, dtype: str, shape: tuple[int, ...], unit: int, target: Target) -> Buffer:
    elements = math.prod(shape)
    if elements > MOST_ELEMENTS:
        raise Refusal(f"`{name}` has {elements:,} elements, past 32-bit indexing (2^31-1)")
    size = max(1, ceil_div(elements * DTYPES[dtype].bytes, unit)) * unit
    if size > target.binding_bytes:
        raise Refusal(
            f"`{name}` takes {size:,} bytes, past the binding limit of {target.binding_bytes:,}"
        )
    return Buffer(dtype, shape, size)


def _grid(step: Pass, values: Mapping[str, int], target: Target) -> tuple[int, int, int]:
    counts = [evaluate(count, values) for count in step.workgroups or ()]
    if len(counts) == 1:
        counts = [min(counts[0], DISPATCH_FOLD_WIDTH), ceil_div(counts[0], DISPATCH_FOLD_WIDTH), 1]
    x, y, z = counts
    if 0 not in counts and max(counts) > target.workgroups:
        raise Refusal(f"the grid {x} x {y} x {z} is past {target.workgroups:,} workgroups a side")
    return x, y, z


def _pack(params: Params, scalars: Mapping[str, float], values: Mapping[str, int]) -> bytes:
    packed = bytearray(params.size)
    for field in params.fields:
        assert field.value is not None
        if isinstance(field.value, int | float):
            value = field.value
        elif isinstance(field.value, str) and field.value in scalars:
            value = scalars[field.value]
        else:
            value = evaluate(field.value, values)
        if not fits(value, field.type):
            raise Refusal(f"the param `{field.name}` is {value}, which does not fit {field.type}")
        data = pack_scalar(value, field.type)
        packed[field.offset : field.offset + len(data)] = data
    return bytes(packed)
