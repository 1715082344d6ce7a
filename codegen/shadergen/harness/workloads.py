"""The calls that `bench` and `tune` time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.harness.data import number
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.manifest import Value, spell_values
from shadergen.pack.plan import Plan
from shadergen.spec import schema
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import combinations, is_among
from shadergen.spec.request import VariantRequest


@dataclass(frozen=True)
class Workload:
    op: str
    name: str
    axes: dict[str, Value]
    call: Mapping[str, float]
    bytes: Text | None = None

    def scalars(self, tested: OpUnderTest) -> Scalars:
        scalars = tested.scalars(self.call)
        for variant in tested.entry.variants:
            if variant.axes == self.axes:
                needed = tested.needed(variant)
                if missing := [name for name in needed if name not in scalars]:
                    where = getattr(self.name, "where", None)
                    raise ShadergenError(f"this call of {self.op} needs `{missing[0]}`", where)
                return {name: scalars[name] for name in needed}
        raise ShadergenError(f"the pack has no {self.op} with {spell_values(self.axes)}")

    def traffic(self, tested: OpUnderTest, plan: Plan) -> float:
        """The least that must cross the memory bus: inputs read once, outputs written once."""
        if self.bytes:
            return float(number(self.bytes, tested.values(plan.variant) | self.scalars(tested)))
        buffers = [plan.buffers[name] for name in (*plan.variant.inputs, *plan.variant.outputs)]
        return sum(math.prod(buffer.shape) * DTYPES[buffer.dtype].bytes for buffer in buffers)


def workloads(
    op: OpSpec, request: VariantRequest, calls: Sequence[Mapping[str, float]], quick: bool
) -> Iterator[Workload]:
    """The user's calls, else the spec's. Axes follow `--set`, else the spec, else defaults."""
    section = op.spec.benchmarks or schema.Benchmarks()
    for call in calls:
        for axes in _axes(op, request, {}):
            yield Workload(str(op.name), spell_values(dict(call)), axes, call)
    for case in section.cases if not calls else ():
        sizes: dict[str, float] = dict((case.call | (case.quick if quick else {})).items())
        for axes in _axes(op, request, section.axes | case.axes):
            yield Workload(str(op.name), case.name, axes, sizes, case.bytes)


def _axes(
    op: OpSpec, request: VariantRequest, listed: Mapping[Text, list[Value]]
) -> Iterator[dict[str, Value]]:
    for name, values in listed.items():
        if name not in op.spec.axes:
            raise ShadergenError(f"no axis `{name}`{suggest(name, op.spec.axes)}", name.where)
        if unknown := [value for value in values if value not in op.spec.axes[name]]:
            raise ShadergenError(f"the axis `{name}` has no value `{unknown[0]}`", name.where)
    settings = dict(request.settings)
    return combinations(
        {
            str(name): [value for value in values if is_among(value, settings[name])]
            if name in settings
            else listed.get(name, values[:1])
            for name, values in op.spec.axes.items()
        }
    )
