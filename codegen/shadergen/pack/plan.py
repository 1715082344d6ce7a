"""From a variant and a call's sizes to buffers, packed params and grids."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shadergen.dtypes import DTYPES, fits, pack_scalar
from shadergen.expressions.formula import compute
from shadergen.expressions.tree import (
    Argument,
    Refusal,
    evaluate,
    evaluate_size,
    flattened,
    integers_of,
    names_in,
    spell,
)
from shadergen.languages import Dialect, Language
from shadergen.pack.layouts import Placement, derived_names, lay_out, operand_groups
from shadergen.pack.manifest import (
    DISPATCH_FOLD_WIDTH,
    MOST_ELEMENTS,
    Condition,
    Encoding,
    Limits,
    Op,
    Params,
    Pass,
    Variant,
)
from shadergen.rounding import ceil_div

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
    """A tensor with its sizes known. `size` is in bytes, padded to what its bindings need.

    A view of rows has a `view`, and a tensor with `view: any` a `placement`.
    """

    dtype: str
    shape: tuple[int, ...]
    size: int
    encoding: Encoding | None = None
    view: Strides | None = None
    placement: Placement | None = None

    @property
    def is_view(self) -> bool:
        return bool(self.view or self.placement)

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
    """All that a host needs to run one call: the buffers to bind, and the launches in order.

    `values` are the call's integers, with all that the variant derived from them.
    """

    variant: Variant
    buffers: dict[str, Buffer]
    launches: list[Launch]
    values: dict[str, int] = field(default_factory=dict, compare=False)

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
        if any(each.value is None and each.formula is None for each in fields):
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


def call_values(
    variant: Variant, call: Mapping[str, Argument], conditions: Sequence[Condition] = ()
) -> tuple[dict[str, int], dict[str, Placement]]:
    """What a variant's conditions can use of a call, and where its strided tensors lie.

    The tensors are laid out before the first of `conditions` that needs it, so that an earlier
    one can guard their sizes. Raises `Refusal`.
    """
    values = dict.fromkeys(variant.view_attributes(), 0) | integers_of(call)
    groups = operand_groups(variant.inputs, variant.outputs)
    guards = guard_count(conditions, derived_names(groups)) if groups else 0
    _require(conditions[:guards], values)
    placements = lay_out(groups, call, values)
    _require(conditions[guards:], values)
    return values, placements


def guard_count(conditions: Sequence[Condition], derived: Sequence[str]) -> int:
    """How many conditions come before the first that uses a derived name."""
    uses = (not names_in(each.test).isdisjoint(derived) for each in conditions)
    return next((index for index, used in enumerate(uses) if used), len(conditions))


def _require(conditions: Sequence[Condition], values: Mapping[str, int]) -> None:
    for condition in conditions:
        if not evaluate(condition.test, values):
            raise Refusal(reason_of(condition))


def reason_of(condition: Condition) -> str:
    """Why a call fails a condition. A very long test would only bury its message."""
    rule = f"requires {spell(condition.test)}"
    if condition.message and len(rule) > 200:
        return condition.message
    return f"{condition.message} ({rule})" if condition.message else rule


def plan_variant(
    variant: Variant, call: Mapping[str, Argument], target: Target, op: Op | None = None
) -> Plan:
    """Plan one variant, given its dimensions, attributes and layouts. Raises `Refusal`.

    A view that the call does not give is dense. With `op`, one that the variant lacks is refused.
    """
    if reason := unlaunchable(variant) or unsupported(variant, target):
        raise Refusal(reason)
    if op:
        call = {**{name: 0 for name, each in op.attributes.items() if each.view_of}, **call}
    conditions = preconditions(op, variant) if op else variant.requires
    values, placements = call_values(variant, call, conditions)
    scalars = flattened(call) | values
    for name, tree in variant.let.items():
        values[name] = evaluate(tree, values)
    buffers = {
        name: _buffer(variant, name, placements.get(tensor.alias or name), values, target)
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
    return Plan(variant, buffers, launches, values)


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
    variant: Variant, name: str, placed: Placement | None, values: Mapping[str, int], target: Target
) -> Buffer:
    tensor, unit = variant.tensors[name], granule(variant, name)
    shape = placed.shape if placed else tuple(evaluate_size(n, values) for n in tensor.shape)
    elements = math.prod(shape)
    if elements > MOST_ELEMENTS:
        raise Refusal(f"`{name}` has {elements:,} elements, past 32-bit indexing (2^31-1)")
    spanned = (placed.extent if placed else elements) * DTYPES[tensor.dtype].bytes
    used = spanned if tensor.bytes is None else evaluate_size(tensor.bytes, values)
    size = max(1, ceil_div(used, unit)) * unit
    if size > target.binding_bytes:
        raise Refusal(
            f"`{name}` takes {size:,} bytes, past the binding limit of {target.binding_bytes:,}; "
            + PAST_THE_BINDING_LIMIT
        )
    strides = None
    if view := tensor.view:
        strides = Strides(
            view.axis, *(evaluate_size(n, values) for n in (view.offset, view.stride))
        )
    placement = placed if tensor.strided else None
    return Buffer(tensor.dtype, shape, size, tensor.encoding, strides, placement)


def _grid(step: Pass, values: Mapping[str, int], target: Target) -> tuple[int, int, int]:
    counts = [evaluate_size(count, values) for count in step.workgroups or ()]
    if len(counts) == 1:
        counts = [min(counts[0], DISPATCH_FOLD_WIDTH), ceil_div(counts[0], DISPATCH_FOLD_WIDTH), 1]
    x, y, z = counts
    if 0 not in counts and max(counts) > target.workgroups:
        raise Refusal(f"the grid {x} x {y} x {z} is past {target.workgroups:,} workgroups a side")
    return x, y, z


def _pack(params: Params, scalars: Mapping[str, float], values: Mapping[str, int]) -> bytes:
    packed = bytearray(params.size)
    for each in params.fields:
        if each.value is None:
            assert each.formula is not None
            value = compute(each.formula, scalars, values)
        elif isinstance(each.value, int | float):
            value = each.value
        elif isinstance(each.value, str) and each.value in scalars:
            value = scalars[each.value]
        else:
            value = evaluate(each.value, values)
        if not fits(value, each.type):
            raise Refusal(f"the param `{each.name}` is {value}, which does not fit {each.type}")
        data = pack_scalar(value, each.type)
        packed[each.offset : each.offset + len(data)] = data
    return bytes(packed)
