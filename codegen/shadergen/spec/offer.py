"""What specs can build, found without building: their ops' signatures, for every choice of axes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from shadergen.pack import manifest
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.calls import RecordedCall, check_ops, checked, read_calls
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import first_of_each_axes
from shadergen.spec.resolve import ResolvedVariant, resolve
from shadergen.spec.signature import op_record
from shadergen.spec.tensors import records


def offer_of(op: OpSpec) -> manifest.Op:
    """An op with one variant for each choice of axes, on request or not. None has any passes."""
    resolved = [
        first
        for configs in first_of_each_axes(op)
        if (first := next(filter(None, (resolve(each, BindingLayout()) for each in configs)), None))
    ]
    return op_record(op, resolved, list(map(_outline, resolved)), [], None)


def _outline(variant: ResolvedVariant) -> manifest.Variant:
    return manifest.Variant(
        id=variant.config.id,
        kernel=variant.config.kernel.name,
        axes=variant.config.axes,
        limits=manifest.Limits(0, 0, 0, 0),
        inputs=records(variant.tensors.inputs),
        outputs=records(variant.tensors.outputs),
        passes=[],
    )


def calls_for(path: Path, ops: Sequence[OpSpec]) -> list[RecordedCall]:
    """The calls in a file, each checked against its op's spec."""
    calls = read_calls(path)
    check_ops(calls, [op.name for op in ops], "the specs have")
    offers = {op.name: offer_of(op) for op in ops if any(call.op == op.name for call in calls)}
    return [checked(call, offers[call.op], "the specs have") for call in calls]
