"""From a caller's tensors and keywords to the plan that serves them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from shadergen.diagnostics import suggest
from shadergen.expressions.tree import Argument, Refusal, Tree
from shadergen.migration import upgrade_notes
from shadergen.pack.manifest import Op, Value, Variant, spell_values
from shadergen.pack.plan import Target
from shadergen.pack.selection import Selection, select
from shadergen.runtime.calls.axes import (
    changed_axes,
    example_for,
    offers,
    one_for_each_axes,
    signature,
)
from shadergen.runtime.calls.operands import Shaped
from shadergen.runtime.shared.host_arrays import host_shape
from shadergen.runtime.tensor import BYTES

__all__ = ["Keywords", "PlannedCall", "Shaped", "choose_plan", "example_of"]

Keywords = Mapping[str, Value | Argument]


@dataclass(frozen=True)
class PlannedCall:
    """A selection, what the planner was given, and each tensor's shape as the caller has it."""

    selection: Selection
    arguments: dict[str, Argument]
    shapes: dict[str, tuple[int, ...]]


def example_of(
    name: str, op: Op, tensors: Mapping[str, Shaped], keywords: Keywords, alignment: int
) -> Variant:
    """A variant with the axes that a call means."""
    _check_names(name, op, tensors, keywords)
    views = {n: why for n, given in tensors.items() if (why := given.why_a_view(alignment))}
    return example_for(name, op, tensors, keywords, views)


def choose_plan(
    name: str,
    op: Op,
    tensors: Mapping[str, Shaped],
    keywords: Keywords,
    target: Target,
    alignment: int = 256,
) -> PlannedCall:
    """Plan a call. `tensors` has its inputs and any outputs. Bindings start at `alignment`."""
    example = example_of(name, op, tensors, keywords, alignment)
    sizes, flat = _bare_sizes(example, tensors), _flat_groups(op, example, tensors)
    arguments: dict[str, Argument] = {each: sizes[each] for each in example.binds(op.dimensions)}
    arguments |= _attributes(op, {**sizes, **keywords})
    for tensor, given in tensors.items():
        declared = example.tensors[tensor]
        # An output that overwrites an input has that input's view.
        if declared.strided and declared.alias in (None, tensor):
            arguments |= given.layout_arguments(tensor, declared, alignment)
        elif declared.alias in (None, tensor) and given.why_a_view(alignment):
            arguments |= given.view_attributes(tensor, declared, alignment)
    try:
        selection = select(op, example.axes, arguments, target)
    except Refusal as refusal:
        notes = [
            *_once_each(refusal.diagnostics[0].notes),
            f"{name} takes {signature(example)}",
            *offers(_substitutes(op, example, arguments, target)),
        ]
        raise Refusal(refusal.reason, notes=notes) from None
    shapes = {}
    for tensor, declared in (example.inputs | example.outputs).items():
        buffer, own = selection.plan.buffers[tensor], tensors.get(tensor)
        shape = buffer.shape if own and own.dtype != BYTES else host_shape(buffer)
        if (axis := declared.group) is not None and declared.group_name in flat:
            shape = (*shape[:axis], *flat[declared.group_name], *shape[axis + 1 :])
        if own and own.shape != shape:
            raise Refusal(
                f"`{tensor}` has the shape {list(own.shape)}, and must have {list(shape)}",
                notes=[f"{name} takes {signature(example)}"],
            )
        shapes[tensor] = shape
    return PlannedCall(selection, arguments, shapes)


def _flat_groups(
    op: Op, variant: Variant, tensors: Mapping[str, Shaped]
) -> dict[str | None, tuple[int, ...]]:
    """The sizes of each group that the planner sees as one dimension, from its first input."""
    return {
        declared.group_name: tensors[name].group_sizes(name, declared)
        for name, declared in reversed(variant.inputs.items())
        if declared.group_name in op.dimensions
    }


def _check_names(name: str, op: Op, tensors: Mapping[str, Shaped], keywords: Keywords) -> None:
    inputs = {tensor for variant in op.variants for tensor in variant.inputs}
    outputs = {tensor for variant in op.variants for tensor in variant.outputs} - inputs
    attributes = [each for each, attribute in op.attributes.items() if not attribute.view_of]
    known = [*sorted(inputs), *attributes, *op.axes, *sorted(outputs)]
    for keyword in (*tensors, *keywords):
        if keyword in op.attributes and (viewed := op.attributes[keyword].view_of):
            raise Refusal(f"`{keyword}` is inferred: give a slice of a Tensor as `{viewed}`")
        if keyword not in known:
            message = f"{name} has no input, attribute or axis `{keyword}`{suggest(keyword, known)}"
            raise Refusal(message, notes=[*upgrade_notes(keyword), f"it has: {', '.join(known)}"])
        if keyword in keywords and keyword in inputs | outputs:
            kinds = "a NumPy array or a Tensor" if keyword in inputs else "a Tensor"
            raise Refusal(f"`{keyword}` must be {kinds}")
        if keyword in tensors and keyword not in inputs | outputs:
            listed = keyword in op.attributes and op.attributes[keyword].count
            raise Refusal(
                f"`{keyword}` must be {'a list' if listed else 'a single value'}, not an array"
            )


def _once_each(notes: Iterable[str]) -> list[str]:
    """Notes of the form `variant: reason`, with one line for each reason."""
    variants: dict[str, list[str]] = {}
    for note in notes:
        variant, _, reason = note.partition(": ")
        variants.setdefault(reason, []).append(variant)
    return [
        f"{first}{f' and {len(rest)} more' if rest else ''}: {reason}"
        for reason, (first, *rest) in variants.items()
    ]


def _substitutes(
    op: Op, refused: Variant, scalars: Mapping[str, Argument], target: Target
) -> Iterator[str]:
    """The changes to one axis with which a refused call would run."""
    for variant in one_for_each_axes(op):
        changes = changed_axes(refused, variant)
        if len(changes) == 1 and _shapes(variant) == _shapes(refused):
            with contextlib.suppress(Refusal):
                select(op, variant.axes, scalars, target)
                yield f"{spell_values(changes)}, which can run these sizes on this device"


def _shapes(variant: Variant) -> dict[str, list[Tree]]:
    return {name: tensor.shape for name, tensor in variant.inputs.items()}


def _bare_sizes(variant: Variant, tensors: Mapping[str, Shaped]) -> dict[str, int]:
    """Each name that stands bare in a shape, from its first use. The plan checks the others."""
    found: dict[str, int] = {}
    for name, declared in variant.tensors.items():
        if name in tensors:
            shape = tensors[name].logical_shape(name, declared)
            for size, value in zip(declared.shape, shape, strict=True):
                if isinstance(size, str):
                    found.setdefault(size, value)
    return found


def _attributes(op: Op, keywords: Keywords) -> dict[str, Argument]:
    values = {}
    for name, attribute in op.attributes.items():
        value, kind = keywords.get(name, attribute.default), attribute.type_name
        if value is None:
            raise Refusal(f"the attribute `{name}` ({kind}) has no default; give it")
        if isinstance(value, str) or not attribute.takes(value):
            raise Refusal(f"the attribute `{name}` is {kind}, which cannot be {value!r:.100}")
        values[name] = attribute.typed(value)
    return values
