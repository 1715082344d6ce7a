"""The calls that `bench` and `tune` time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.harness.reference.contents import ReferenceData, make_reference_data
from shadergen.harness.reference.inputs import finite_number
from shadergen.pack.manifest import Value, spell_values
from shadergen.pack.plan import Plan
from shadergen.spec import schema
from shadergen.spec.calls import RecordedCall
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import combinations, is_among
from shadergen.spec.request import VariantRequest

InputData = Mapping[Text, schema.Data]


@dataclass(frozen=True)
class Workload:
    """A call to time. `bytes`, `flops`, `data` and `uncached` are as in a spec's `benchmarks`."""

    op: str
    name: str
    axes: dict[str, Value]
    call: Mapping[str, Any]
    bytes: Text | None = None
    flops: Text | None = None
    data: InputData = field(default_factory=dict)
    uncached: Sequence[str] = ()

    def scalars(self, tested: OpUnderTest) -> Scalars:
        for variant in tested.entry.variants:
            if variant.axes == self.axes:
                return tested.complete(variant, self.call, getattr(self.name, "where", None))
        raise ShadergenError(f"the pack has no {self.op} with {spell_values(self.axes)}")

    def reference_data(self, tested: OpUnderTest, plan: Plan) -> ReferenceData:
        name = Text(self.name, tested.op.name.where)
        case = schema.Case(name=name, call={}, data=dict(self.data))
        return make_reference_data(tested, plan, self.scalars(tested), 0, case)

    def traffic(self, tested: OpUnderTest, plan: Plan) -> float:
        """The least that must cross the memory bus: inputs read once, outputs written once."""
        if self.bytes:
            return self._evaluate(self.bytes, tested, plan)
        names = (*plan.variant.inputs, *plan.variant.outputs)
        return sum(plan.buffers[name].dense_bytes for name in names)

    def operations(self, tested: OpUnderTest, plan: Plan) -> float | None:
        """The floating-point operations of one call, if the spec counts them."""
        return self._evaluate(self.flops, tested, plan) if self.flops else None

    def _evaluate(self, source: Text, tested: OpUnderTest, plan: Plan) -> float:
        return float(finite_number(source, tested.expression_values(plan, self.scalars(tested))))


def workloads(
    op: OpSpec,
    request: VariantRequest,
    calls: Sequence[Mapping[str, Any]],
    quick: bool,
    data: InputData | None = None,
    recorded: Sequence[RecordedCall] = (),
) -> Iterator[Workload]:
    """The user's calls, else the spec's. Axes follow `--set`, else the spec, else defaults.

    `data` is the user's, and outranks a case's. The `recorded` calls have axes of their own.
    """
    section = op.spec.benchmarks or schema.Benchmarks()
    check_input_names([*section.uncached, *(n for case in section.cases for n in case.data)], [op])
    common = Workload(str(op.name), "", {}, {}, None, section.flops, data or {}, section.uncached)
    for call in calls:
        for axes in _axes(op, request, {}):
            yield replace(common, name=spell_values(dict(call)), axes=axes, call=call)
    for each in recorded:
        if each.op == op.name and each.axes in _axes(op, request, op.spec.axes):
            label = Text(spell_values(each.arguments), each.op.where)
            yield replace(common, name=label, axes=each.axes, call=each.arguments)
    for case in section.cases if not (calls or recorded) else ():
        sizes: dict[str, Any] = dict((case.call | (case.quick if quick else {})).items())
        kept = {name: each for name, each in case.data.items() if name not in common.data}
        own = replace(common, name=case.name, call=sizes, data={**kept, **common.data})
        for axes in _axes(op, request, section.axes | case.axes):
            yield replace(own, axes=axes, bytes=case.bytes, flops=case.flops or section.flops)


def check_input_names(names: Iterable[Text], ops: Sequence[OpSpec]) -> None:
    known = [name for op in ops for name in op.spec.inputs]
    for name in names:
        if name not in known:
            raise ShadergenError(f"no input `{name}`{suggest(name, known)}", name.where)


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
