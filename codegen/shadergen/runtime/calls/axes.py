"""The axes that a call means: those that it names, and those that its tensors imply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from shadergen.diagnostics import suggest
from shadergen.expressions.tree import Argument, Refusal
from shadergen.pack.manifest import Op, Value, Variant, spell_value, spell_values
from shadergen.runtime.calls.operands import Shaped, spell_shape
from shadergen.runtime.tensor import BYTES


def one_for_each_axes(op: Op) -> list[Variant]:
    """One variant for each choice of axes. Where they differ, it is that with the most views."""
    groups: dict[str, list[Variant]] = {}
    for variant in op.variants:
        groups.setdefault(repr(variant.axes), []).append(variant)
    return [max(group, key=lambda each: len(each.view_attributes())) for group in groups.values()]


def example_for(
    name: str,
    op: Op,
    tensors: Mapping[str, Shaped],
    keywords: Mapping[str, Value | Argument],
    views: Mapping[str, str],
) -> Variant:
    """A variant with the axes that the call means. `views` says why each view is one."""
    fixed = {
        axis: keywords.get(axis, entry.default)
        for axis, entry in op.axes.items()
        if axis in keywords or not (entry.implied or entry.view_of)
    }
    examples = one_for_each_axes(op)
    chosen = _with_axes(name, examples, fixed)
    input_names = {tensor for variant in examples for tensor in variant.inputs}
    inputs = {tensor: given for tensor, given in tensors.items() if tensor in input_names}
    matching = _with_inputs(name, chosen, inputs, fixed)
    for tensor, given in inputs.items():
        if given.dtype == BYTES:
            _require_encoding(tensor, [v for v in chosen if v.inputs.keys() == inputs.keys()])
    for tensor, given in tensors.items():
        if tensor not in inputs:
            matching = _with_output(name, matching, tensor, given, examples)
    for tensor, reason in views.items():
        matching = [v for v in matching if v.tensors[tensor].view or v.tensors[tensor].strided]
        if not matching:
            message = f"{name} takes no view of `{tensor}` here, and {reason}"
            raise Refusal(message, notes=[_view_advice(op, tensor, keywords)])
    return min(matching, key=lambda v: [v.axes[axis] != a.default for axis, a in op.axes.items()])


def offers(lines: Iterable[str]) -> list[str]:
    return [f"it has {line}" for line in dict.fromkeys(lines)]


def signature(variant: Variant) -> str:
    return (
        ", ".join(
            f"{name}: {tensor.type_name}{spell_shape(tensor)}"
            for name, tensor in variant.inputs.items()
        )
        or "no inputs"
    )


def _with_axes(
    name: str, variants: Sequence[Variant], fixed: Mapping[str, Value | Argument]
) -> list[Variant]:
    for axis, value in fixed.items():
        offered = list(dict.fromkeys(variant.axes[axis] for variant in variants))
        if value not in offered:
            words = list(map(spell_value, offered))
            raise Refusal(
                f"the pack has no {name} with {axis}={spell_value(value)}"
                + suggest(spell_value(value), words),
                notes=[
                    f"it has {axis}: {', '.join(words)}",
                    f"if the spec has that value, `shadergen build --set {axis}="
                    f"{','.join([*words, spell_value(value)])}` builds it too",
                ],
            )
    chosen = [v for v in variants if all(v.axes[axis] == value for axis, value in fixed.items())]
    if not chosen:
        raise Refusal(
            f"the pack has no {name} with {spell_values(fixed)}",
            notes=offers(spell_values(variant.axes) for variant in variants),
        )
    return chosen


def _with_inputs(
    name: str,
    variants: Sequence[Variant],
    inputs: Mapping[str, Shaped],
    fixed: Mapping[str, Value | Argument],
) -> list[Variant]:
    right_names = [variant for variant in variants if variant.inputs.keys() == inputs.keys()]
    matching = [
        variant
        for variant in right_names
        if all(given.has_type_of(variant.inputs[tensor]) for tensor, given in inputs.items())
    ]
    if not matching:
        given = ", ".join(f"{n}: {each.dtype}" for n, each in inputs.items()) or "no inputs"
        notes = offers(map(signature, right_names or variants))
        if any(each.encoding for variant in right_names for each in variant.inputs.values()):
            notes.append(f"an encoded tensor is given as its bytes, in {BYTES} (uint8)")
        raise Refusal(
            f"wrong {'types' if right_names else 'inputs'}: the pack has no {name} that takes "
            + given
            + (f" with {spell_values(fixed)}" if fixed else ""),
            notes=notes,
        )
    return matching


def _require_encoding(tensor: str, variants: Sequence[Variant]) -> None:
    """Bytes do not say what they hold, so the call's axes must leave the tensor only one type."""
    types = [variant.inputs[tensor].type_name for variant in variants]
    if len(set(types)) == 1:
        return
    open_axes = [axis for axis in variants[0].axes if len({v.axes[axis] for v in variants}) > 1]
    deciding = [
        axis
        for axis in open_axes
        if len({(v.axes[axis], each) for v, each in zip(variants, types, strict=True)})
        == len({v.axes[axis] for v in variants})
    ]
    axes = deciding[:1] or open_axes
    encoded = [variant for variant in variants if variant.inputs[tensor].encoding]
    raise Refusal(
        f"`{tensor}` is bytes, so its encoding must be named: give "
        + " and ".join(f"`{axis}`" for axis in axes),
        notes=offers(spell_values({axis: v.axes[axis] for axis in axes}) for v in encoded),
    )


def _with_output(
    name: str, variants: Sequence[Variant], tensor: str, given: Shaped, others: Sequence[Variant]
) -> list[Variant]:
    def takes(variant: Variant) -> bool:
        return tensor in variant.outputs and given.has_type_of(variant.outputs[tensor])

    if matching := list(filter(takes, variants)):
        return matching
    first = variants[0]
    same_inputs = [each for each in others if signature(each) == signature(first)]
    changes = [changed_axes(first, each) for each in filter(takes, same_inputs)]
    notes = offers(f"{spell_values(each)}, which gives that" for each in changes if len(each) == 1)
    if tensor not in first.outputs:
        raise Refusal(f"this call of {name} has no output `{tensor}`", notes=notes)
    wanted = first.outputs[tensor].type_name
    raise Refusal(f"the output `{tensor}` is {given.dtype}, and must be {wanted}", notes=notes)


def changed_axes(before: Variant, after: Variant) -> dict[str, Value]:
    return {axis: value for axis, value in after.axes.items() if value != before.axes[axis]}


def _view_advice(op: Op, tensor: str, keywords: Mapping[str, Value | Argument]) -> str:
    for axis, entry in op.axes.items():
        if tensor in entry.view_of:
            if axis in keywords:
                return f"leave out `{axis}`, which is inferred"
            values = "false,true" if isinstance(entry.default, bool) else "VALUE,VALUE"
            return f"`shadergen build --set {axis}={values}` builds variants that take one"
    return f"give it a tensor of its own, or `view: true` in {op.spec} and in its shaders"
