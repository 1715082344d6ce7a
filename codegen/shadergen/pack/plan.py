"""From a variant and a call's sizes to buffers, packed params and grids."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.dtypes import DTYPES, fits, pack_scalar
from shadergen.expressions.formula import compute
from shadergen.expressions.tree import Refusal, evaluate, integers_of, spell
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import (
    DISPATCH_FOLD_WIDTH,
    Condition,
    Encoding,
    Limits,
    Op,
    Params,
    Pass,
    Tensor,
    Variant,
)
from shadergen.rounding import ceil_div

MOST_ELEMENTS = 2**31 - 1

LIMIT_NAMES = {
    "invocations": "invocations a workgroup",
    "workgroup_bytes": "bytes of workgroup memory",
    "storage_buffers": "storage buffers",
    "push_constant_bytes": "bytes of push constants",
}
PAST_THE_BINDING_LIMIT = "ask the device for a higher limit, or split the call by rows"


@dataclass(frozen=True)
class Target:
    """What a planner knows of a device. Its `name` decides which tuning applies.

    With no `maker`, it gets the variants that are meant for every GPU.
    """

    language: Language
    features: frozenset[str]
    limits: Limits
    binding_bytes: int
    workgroups: int = DISPATCH_FOLD_WIDTH
    dialect: Dialect | None = None
    name: str | None = None
    maker: str | None = None


@dataclass(frozen=True)
class Strides:
    """Where a view lies in its buffer, in elements. The axes after `axis` are dense."""

    axis: int
    offset: int
    stride: int


@dataclass(frozen=True)
class Buffer:
    """A tensor with its sizes known. `size` is in bytes, padded to what its bindings need."""

    dtype: str
    shape: tuple[int, ...]
    size: int
    encoding: Encoding | None = None
    view: Strides | None = None

    @property
    def dense_bytes(self) -> int:
        """The bytes of its elements alone, with no gaps or padding."""
        if self.encoding:
            return math.prod(self.shape) // self.encoding.values * self.encoding.bytes
        return math.prod(self.shape) * DTYPES[self.dtype].bytes


@dataclass(frozen=True)
class Launch:
    """One dispatch of a pass, with its packed params and its grid of workgroups.

    The grid of an indirect pass is zeros, since the device reads it from `step.indirect`.
    """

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
        if step.workgroups is None and step.indirect is None:
            return "its spec gives no `workgroups`"
        for binding in step.bindings:
            if binding.kind != "storage" or binding.name not in tensors:
                return f"its spec declares no tensor for the binding `{binding.name}`"
        fields = step.params.fields if step.params else []
        if any(field.value is None and field.formula is None for field in fields):
            return "its spec gives no values for the shader's params"
    return None


def unsupported(variant: Variant, target: Target) -> str | None:
    """Why a device cannot run a variant, whatever the sizes."""
    if any(step.files.get(target.language, target.dialect) is None for step in variant.passes):
        for dialect in Dialect if target.language == Language.WGSL else ():
            if all(step.files.get(Language.WGSL, dialect) for step in variant.passes):
                return f"has WGSL only for {dialect}"
        return f"has no {Language(target.language).label}"
    needed = variant.limits
    if target.language == Language.WGSL:
        needed = Limits(needed.invocations, needed.workgroup_bytes, needed.storage_buffers, 0)
    for feature in variant.features_for(target.language, target.dialect):
        if feature not in target.features:
            return f"needs the feature `{feature}`, which the device lacks"
    return exceeded_limit(needed, target.limits)


def preconditions(op: Op, variant: Variant) -> list[Condition]:
    """All that a call must meet: it gives no view that the variant would ignore, and `requires`."""
    taken = variant.view_attributes()
    dense = [
        Condition(["==", name, 0], f"this variant takes no view of `{attribute.view_of}`")
        for name, attribute in op.attributes.items()
        if attribute.view_of and name not in taken
    ]
    return dense + variant.requires


def plan_variant(
    variant: Variant, scalars: Mapping[str, float], target: Target, op: Op | None = None
) -> Plan:
    """Plan one variant, given its dimensions and attributes. Raises `Refusal`.

    A view that the call does not give is dense. With `op`, one that the variant lacks is refused.
    """
    if reason := unlaunchable(variant) or unsupported(variant, target):
        raise Refusal(reason)
    views = [n for n, each in op.attributes.items() if each.view_of] if op else None
    values = dict.fromkeys(views or variant.view_attributes(), 0) | integers_of(scalars)
    for condition in preconditions(op, variant) if op else variant.requires:
        if not evaluate(condition.test, values):
            rule = f"requires {spell(condition.test)}"
            raise Refusal(f"{condition.message} ({rule})" if condition.message else rule)
    for name, tree in variant.let.items():
        values[name] = evaluate(tree, values)
    buffers = {
        name: _buffer(name, tensor, values, granule(variant, name), target)
        for name, tensor in variant.tensors.items()
    }
    launches = []
    for step in variant.passes:
        own = dict(values)
        for name, tree in step.let.items():
            own[name] = evaluate(tree, own)
        grid = (0, 0, 0) if step.indirect else _grid(step, own, target)
        if step.indirect or 0 not in grid:
            params = _pack(step.params, scalars, own) if step.params else b""
            launches.append(Launch(step, params, grid))
    return Plan(variant, buffers, launches)


def granule(variant: Variant, name: str) -> int:
    """The bytes that a buffer's size is rounded up to: whole bound elements, and whole words."""
    tensors = variant.tensors
    storage = tensors[name].alias or name
    sharing = {other for other, tensor in tensors.items() if (tensor.alias or other) == storage}
    sizes = [
        binding.element_bytes or 1
        for step in variant.passes
        for binding in step.bindings
        if binding.name in sharing
    ]
    return math.lcm(4, *sizes)


def _buffer(
    name: str, tensor: Tensor, values: Mapping[str, int], unit: int, target: Target
) -> Buffer:
    shape = tuple(evaluate(size, values) for size in tensor.shape)
    elements = math.prod(shape)
    if elements > MOST_ELEMENTS:
        raise Refusal(f"`{name}` has {elements:,} elements, past 32-bit indexing (2^31-1)")
    dense = elements * DTYPES[tensor.dtype].bytes
    used = dense if tensor.bytes is None else evaluate(tensor.bytes, values)
    size = max(1, ceil_div(used, unit)) * unit
    if size > target.binding_bytes:
        raise Refusal(
            f"`{name}` takes {size:,} bytes, past the binding limit of {target.binding_bytes:,}; "
            + PAST_THE_BINDING_LIMIT
        )
    strides = None
    if view := tensor.view:
        strides = Strides(view.axis, evaluate(view.offset, values), evaluate(view.stride, values))
    return Buffer(tensor.dtype, shape, size, tensor.encoding, strides)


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
        if field.value is None:
            assert field.formula is not None
            value = compute(field.formula, scalars, values)
        elif isinstance(field.value, int | float):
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
