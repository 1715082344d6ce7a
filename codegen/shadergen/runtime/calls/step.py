"""One call of an op, planned and bound to its tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shadergen.expressions.tree import Argument, Refusal
from shadergen.pack.call_log import CallLog
from shadergen.pack.manifest import Op, Value, spell_values
from shadergen.pack.plan import Plan
from shadergen.runtime.calls.axes import changed_axes, offers
from shadergen.runtime.calls.catalogue import Catalogue
from shadergen.runtime.calls.operands import Shaped, bytes_before
from shadergen.runtime.calls.planning import Keywords, PlannedCall, choose_plan
from shadergen.runtime.shared.device import Array, Region
from shadergen.runtime.shared.host_arrays import host_dtype, is_written_by_words
from shadergen.runtime.shared.ownership import SharedDevice
from shadergen.runtime.tensor import Tensor, parts_of, type_name, upload

_MOST_PLANS = 1024
# Makes a tensor of a shape and a type, in a buffer of at least so many bytes.
Allocate = Callable[[Any, Any, int], Tensor]


@dataclass(frozen=True)
class Step:
    """A plan, with a region for each of its inputs and outputs."""

    op: str
    plan: Plan
    regions: dict[str, Region]


def shaped(given: Array | Tensor) -> Shaped:
    if isinstance(given, Tensor):
        return Shaped(given.dtype, given.shape, parts_of(given)[1])
    return Shaped(type_name(given.dtype), given.shape)


class Binder:
    """Makes the steps of a pack's ops on a device. Layers repeat calls, so it keeps the plans."""

    def __init__(self, catalogue: Catalogue, shared: SharedDevice) -> None:
        self.catalogue, self.shared = catalogue, shared
        self.calls = CallLog()
        self._plans: dict[str, tuple[Op, PlannedCall]] = {}

    def bind(
        self, op: str, arguments: Mapping[str, Any], allocate: Allocate
    ) -> tuple[Step, dict[str, Tensor]]:
        """Plan a call, upload its arrays, and make the outputs that it does not give."""
        with self.shared:
            operands, keywords = _split_arguments(arguments)
            entry, call = self._plan(
                op, {n: shaped(each) for n, each in operands.items()}, keywords
            )
        plan = call.selection.plan
        tensors = {name: each for name, each in operands.items() if isinstance(each, Tensor)}
        for name in operands:
            if name not in tensors and name not in plan.variant.inputs:
                raise Refusal(f"the output `{name}` must be a Tensor, or be left out")
            if name in tensors and parts_of(tensors[name])[0].shared is not self.shared:
                raise Refusal(f"`{name}` is a tensor of another Runtime")
        _check_sharing(op, entry, plan, tensors)
        for name in plan.variant.inputs | plan.variant.outputs:
            buffer, given = plan.buffers[name], operands.get(name)
            if isinstance(given, np.ndarray):
                tensors[name] = upload(self.shared, given, buffer.size)
            elif given is None and plan.storage_of(name) != name:
                tensors[name] = tensors[plan.storage_of(name)]
            elif given is None:
                tensors[name] = allocate(call.shapes[name], host_dtype(buffer), buffer.size)
        return Step(op, plan, {n: _region(plan, n, each) for n, each in tensors.items()}), tensors

    def _plan(
        self, op: str, tensors: Mapping[str, Shaped], keywords: Keywords
    ) -> tuple[Op, PlannedCall]:
        key = repr((op, tensors, keywords))
        if key not in self._plans:
            if len(self._plans) == _MOST_PLANS:
                self._plans.clear()
            target, alignment = self.shared.target, self.shared.alignment
            entry = self.catalogue.entry_for(op, tensors, keywords, alignment)
            call = choose_plan(op, entry, tensors, keywords, target, alignment)
            self._plans[key] = entry, call
            self.calls.add(op, entry, call.selection.plan.variant.axes, call.arguments)
        return self._plans[key]


def _split_arguments(
    arguments: Mapping[str, Any],
) -> tuple[dict[str, Array | Tensor], Keywords]:
    """Arrays and tensors, and the rest. None stands for an argument that is left out."""
    operands = {}
    keywords: dict[str, Value | Argument] = {}
    for name, given in arguments.items():
        value = _plain(given)
        if isinstance(value, np.ndarray | Tensor):
            operands[name] = value
        elif isinstance(value, bool | int | float | str) or _is_list_of_numbers(value):
            keywords[name] = value
        elif value is not None:
            kind = type(given).__name__
            raise Refusal(
                f"`{name}` is a {kind}; give a NumPy array, a Tensor, a string or numbers"
            )
    return operands, keywords


def _is_list_of_numbers(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, int | float) for item in value)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(item.item() if isinstance(item, np.generic) else item for item in value)
    return value.item() if isinstance(value, np.generic) else value


def _check_sharing(name: str, op: Op, plan: Plan, tensors: Mapping[str, Tensor]) -> None:
    """A buffer that a call writes may stand for only one of its tensors, or for a spec's alias.

    That holds for views that do not overlap too. WebGPU refuses a dispatch that has one buffer
    both read-only and writable, whatever the ranges, and a program must mean the same everywhere.
    """
    for output in plan.variant.outputs:
        owner = plan.storage_of(output)
        if output in tensors and not (owner in tensors and _same(tensors[output], tensors[owner])):
            raise Refusal(f"`{output}` overwrites `{owner}`: give the same tensor, or none")
        for other in tensors if owner in tensors else ():
            shares = parts_of(tensors[other])[0] is parts_of(tensors[owner])[0]
            if shares and plan.storage_of(other) != owner:
                raise _shared_buffer(name, op, plan, output, other)


def _same(first: Tensor, second: Tensor) -> bool:
    (storage, layout), (other_storage, other_layout) = parts_of(first), parts_of(second)
    return storage is other_storage and layout.same_elements(other_layout)


def _shared_buffer(name: str, op: Op, plan: Plan, output: str, other: str) -> Refusal:
    aliasing = [v for v in op.variants if output in v.outputs and v.outputs[output].alias == other]
    changes = [changed_axes(plan.variant, variant) for variant in aliasing]
    notes = offers(
        f"{spell_values(each)}, with which `{output}` overwrites `{other}`"
        for each in changes
        if len(each) == 1
    )
    use = "written twice" if other in plan.variant.outputs else "both read and written"
    return Refusal(
        f"`{output}` and `{other}` are in one buffer, which would be {use}, "
        f"and this {name} has no alias for that",
        notes=[*notes, f"give `{output}` a buffer of its own; views of one buffer count as one"],
    )


def _region(plan: Plan, name: str, tensor: Tensor) -> Region:
    buffer, memory = plan.buffers[name], parts_of(tensor)[0].memory
    region = Region(memory, shaped(tensor).start - bytes_before(buffer), buffer.size)
    if region.offset + region.size > memory.size:
        raise Refusal(f"`{name}` must be bound as {region.size:,} bytes, past its buffer's end")
    if name in plan.variant.outputs and is_written_by_words(plan, name) and not buffer.is_view:
        end = region.offset + buffer.dense_bytes
        if end % 4 and end < parts_of(tensor)[0].size:
            raise Refusal(
                f"`{name}` ends inside a 32-bit word, and this op would write all of that word",
                notes=[f"give `{name}` a buffer of its own, or the end of one"],
            )
    return region
