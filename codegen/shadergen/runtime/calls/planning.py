"""From a caller's tensors and keywords to the plan that serves them."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping

from shadergen.diagnostics import suggest
from shadergen.dtypes import fits
from shadergen.expressions.tree import Refusal, Tree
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

__all__ = ["Shaped", "choose_plan"]


def choose_plan(
    name: str,
    op: Op,
    tensors: Mapping[str, Shaped],
    keywords: Mapping[str, Value],
    target: Target,
    alignment: int = 256,
) -> Selection:
    """Plan a call. `tensors` has its inputs and any outputs. Bindings start at `alignment`."""
    _check_names(name, op, tensors, keywords)
    views = {n: why for n, given in tensors.items() if (why := given.why_a_view(alignment))}
    example = example_for(name, op, tensors, keywords, views)
    sizes = _bare_sizes(example, tensors)
    scalars: dict[str, float] = {each: sizes[each] for each in example.binds(op.dimensions)}
    scalars |= _attributes(op, {**sizes, **keywords})
    for tensor in views:
        declared = example.tensors[tensor]
        # An output that overwrites an input has that input's view.
        if declared.alias in (None, tensor):
            scalars |= tensors[tensor].view_attributes(tensor, declared, alignment)
    try:
        selection = select(op, example.axes, scalars, target)
    except Refusal as refusal:
        notes = [
            *_once_each(refusal.diagnostics[0].notes),
            f"{name} takes {signature(example)}",
            *offers(_substitutes(op, example, scalars, target)),
        ]
        raise Refusal(refusal.reason, notes=notes) from None
    for tensor, given in tensors.items():
        if given.shape != (wanted := given.expected_shape(selection.plan.buffers[tensor])):
            raise Refusal(
                f"`{tensor}` has the shape {list(given.shape)}, and must have {list(wanted)}",
                notes=[f"{name} takes {signature(example)}"],
            )
    return selection


def _check_names(
    name: str, op: Op, tensors: Mapping[str, Shaped], keywords: Mapping[str, Value]
) -> None:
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
            raise Refusal(f"`{keyword}` must be a single value, not an array")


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
    op: Op, refused: Variant, scalars: Mapping[str, float], target: Target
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


def _attributes(op: Op, keywords: Mapping[str, Value]) -> dict[str, float]:
    values = {}
    for name, attribute in op.attributes.items():
        value = keywords.get(name, attribute.default)
        if value is None:
            raise Refusal(f"the attribute `{name}` ({attribute.type}) has no default; give it")
        if isinstance(value, str) or not fits(value, attribute.type):
            raise Refusal(f"the attribute `{name}` is {attribute.type}, which cannot be {value!r}")
        values[name] = float(value) if attribute.type == "f32" else math.trunc(value)
    return values
