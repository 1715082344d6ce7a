"""From a caller's tensors and keywords to axes, dimensions and attributes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from shadergen.diagnostics import suggest
from shadergen.dtypes import fits
from shadergen.expressions.tree import Refusal, Tree, spell
from shadergen.pack.manifest import Op, Value, Variant, spell_value, spell_values
from shadergen.pack.plan import Target
from shadergen.pack.selection import Selection, select


@dataclass(frozen=True)
class Shaped:
    """All that planning needs to know of a tensor."""

    dtype: str
    shape: tuple[int, ...]


def choose_plan(
    name: str, op: Op, tensors: Mapping[str, Shaped], keywords: Mapping[str, Value], target: Target
) -> Selection:
    inputs = {tensor for variant in op.variants for tensor in variant.inputs}
    for keyword in (*tensors, *keywords):
        known = [*sorted(inputs), *op.attributes, *op.axes]
        if keyword not in known:
            message = f"{name} has no input, attribute or axis `{keyword}`{suggest(keyword, known)}"
            raise Refusal(message, notes=[f"it has: {', '.join(known)}"])
        if (keyword in inputs) != (keyword in tensors):
            wanted = "a NumPy array" if keyword in inputs else "a single value, not an array"
            raise Refusal(f"`{keyword}` must be {wanted}")
    example = _example(name, op, tensors, keywords)
    scalars = _dimensions(op, example, tensors) | _attributes(op, keywords)
    try:
        selection = select(op, example.axes, scalars, target)
    except Refusal as refusal:
        notes = [
            *_once_each(refusal.diagnostics[0].notes),
            f"{name} takes {_signature(example)}",
            *_offers(_substitutes(op, example, scalars, target)),
        ]
        raise Refusal(refusal.reason, notes=notes) from None
    for tensor, given in tensors.items():
        if given.shape != (wanted_shape := selection.plan.buffers[tensor].shape):
            raise Refusal(
                f"`{tensor}` has the shape {list(given.shape)}, and must have {list(wanted_shape)}",
                notes=[f"{name} takes {_signature(example)}"],
            )
    return selection


def _example(
    name: str, op: Op, tensors: Mapping[str, Shaped], keywords: Mapping[str, Value]
) -> Variant:
    """A variant with the axes that the call means."""
    by_axes = list({repr(variant.axes): variant for variant in op.variants}.values())
    fixed = {
        axis: keywords.get(axis, entry.default)
        for axis, entry in op.axes.items()
        if axis in keywords or not entry.implied
    }
    for axis, value in fixed.items():
        offered = list(dict.fromkeys(variant.axes[axis] for variant in by_axes))
        if value not in offered:
            words = list(map(spell_value, offered))
            raise Refusal(
                f"the pack has no {name} with {axis}={spell_value(value)}"
                + suggest(spell_value(value), words),
                notes=[f"it has {axis}: {', '.join(words)}"],
            )
    chosen = [v for v in by_axes if all(v.axes[axis] == value for axis, value in fixed.items())]
    if not chosen:
        raise Refusal(
            f"the pack has no {name} with {spell_values(fixed)}",
            notes=_offers(spell_values(variant.axes) for variant in by_axes),
        )
    types = {tensor: given.dtype for tensor, given in tensors.items()}
    matching = [v for v in chosen if types == {n: each.dtype for n, each in v.inputs.items()}]
    if not matching:
        given = ", ".join(f"{tensor}: {dtype}" for tensor, dtype in types.items()) or "no inputs"
        right_names = [variant for variant in chosen if variant.inputs.keys() == types.keys()]
        which = "types" if right_names else "inputs"
        raise Refusal(
            f"wrong {which}: the pack has no {name} that takes {given}"
            + (f" with {spell_values(fixed)}" if fixed else ""),
            notes=_offers(map(_signature, right_names or chosen)),
        )
    return min(matching, key=lambda v: [v.axes[axis] != a.default for axis, a in op.axes.items()])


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
    for variant in {repr(variant.axes): variant for variant in op.variants}.values():
        changes = {axis: v for axis, v in variant.axes.items() if v != refused.axes[axis]}
        if len(changes) == 1 and _shapes(variant) == _shapes(refused):
            with contextlib.suppress(Refusal):
                select(op, variant.axes, scalars, target)
                yield f"{spell_values(changes)}, which can run these sizes on this device"


def _shapes(variant: Variant) -> dict[str, list[Tree]]:
    return {name: tensor.shape for name, tensor in variant.inputs.items()}


def _offers(lines: Iterable[str]) -> list[str]:
    return [f"it has {line}" for line in dict.fromkeys(lines)]


def _signature(variant: Variant) -> str:
    return ", ".join(
        f"{name}: {tensor.dtype}[{', '.join(map(spell, tensor.shape))}]"
        for name, tensor in variant.inputs.items()
    )


def _dimensions(op: Op, variant: Variant, tensors: Mapping[str, Shaped]) -> dict[str, float]:
    """Each dimension, from its first use. The other uses are checked against the plan."""
    found: dict[str, float] = {}
    for name, tensor in variant.inputs.items():
        shape = tensors[name].shape
        if len(shape) != len(tensor.shape):
            wanted = ", ".join(map(spell, tensor.shape))
            raise Refusal(f"`{name}` has the shape {list(shape)}, and must have [{wanted}]")
        for size, value in zip(tensor.shape, shape, strict=True):
            if isinstance(size, str) and size in op.dimensions:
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
