"""From a point of the matrix to a variant's contract: tensors, conditions, bindings and grids."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.expressions.expression import Expression
from shadergen.expressions.tree import Tree, names_in
from shadergen.pack import manifest
from shadergen.pack.manifest import spell_values
from shadergen.spec import schema
from shadergen.spec.load import Op
from shadergen.spec.matrix import Point
from shadergen.spec.passes import Draft, draft_pass
from shadergen.spec.request import Layout
from shadergen.spec.scope import Scope


@dataclass(frozen=True)
class Resolved:
    """A variant as its spec describes it. Its files and limits come from the compilers."""

    point: Point
    variant: manifest.Variant
    drafts: list[Draft]
    attributes: dict[str, manifest.ScalarType]


def resolve(point: Point, layout: Layout) -> Resolved | None:
    """None where the kernel's `requires` can hold for no call at all."""
    spec, kernel = point.op.spec, point.kernel.spec
    scope = Scope(point.values)
    attributes = {str(name): scope.scalar_type(a.type) for name, a in spec.attributes.items()}
    inputs = {name: tensor for name, tensor in spec.inputs.items() if scope.holds(tensor.condition)}
    sizes = {size for tensor in inputs.values() for size in tensor.shape}
    scope.bind([name for name in point.op.dimensions if name in sizes])
    scope.bind([name for name, kind in attributes.items() if kind != "f32"])
    lets = scope.let(spec.let) | scope.let(kernel.let)
    requires = []
    for entry in spec.requires + kernel.requires:
        rule = entry if isinstance(entry, schema.Requirement) else schema.Requirement(test=entry)
        test = scope.condition(rule.test) if scope.holds(rule.condition) else True
        if test is False and point.unlisted:
            message = f"{spell_values(point.tunables)} breaks `{rule.test}`"
            raise ShadergenError(
                f"{rule.message}: {message}" if rule.message else message, rule.test.where
            )
        if test is False:
            return None
        if test is not True:
            requires.append(manifest.Condition(test, str(rule.message) if rule.message else None))
    variant = manifest.Variant(
        id=point.id,
        kernel=str(point.kernel.name),
        axes=point.axes,
        tunables=point.tunables,
        features=[],
        limits=manifest.Limits(0, 0, 0, 0),
        requires=requires,
        when=[test for test in map(scope.condition, kernel.when) if test is not True],
        let={},
        inputs=_tensors(inputs, scope),
        outputs=_tensors(spec.outputs, scope),
        scratch=_tensors(kernel.scratch, scope),
        passes=[],
    )
    _check_aliases(spec, variant)
    drafts = [
        draft_pass(name, step, scope, variant, attributes, layout, kernel.features)
        for name, step in point.kernel.passes.items()
        if scope.holds(step.condition)
    ]
    if not drafts:
        raise ShadergenError("every pass of this kernel is turned off", point.kernel.name.where)
    _check_flow(spec, variant, drafts)
    variant.passes = [draft.record for draft in drafts]
    variant.let = _needed(lets, _trees_of(variant))
    return Resolved(point, variant, drafts, attributes)


def _tensors(declared: Mapping[Text, schema.Tensor], scope: Scope) -> dict[str, manifest.Tensor]:
    tensors = {}
    for name, tensor in declared.items():
        if scope.holds(tensor.condition):
            shape = [scope.integer(size) for size in tensor.shape]
            tensors[str(name)] = manifest.Tensor(scope.dtype(tensor.dtype), shape)
            if isinstance(tensor, schema.Output) and tensor.alias and scope.holds(tensor.alias_if):
                tensors[name].alias = str(tensor.alias)
    return tensors


def _check_aliases(spec: schema.Spec, variant: manifest.Variant) -> None:
    taken = set()
    for name in spec.outputs:
        output = variant.outputs.get(name)
        if output and name in variant.inputs:
            output.alias = str(name)
        if output and output.alias:
            shared = variant.inputs.get(output.alias)
            if not shared or (shared.dtype, shared.shape) != (output.dtype, output.shape):
                message = (
                    f"to share its buffer, `{name}` needs the type and shape of `{output.alias}`"
                )
                raise ShadergenError(message, name.where)
            if output.alias in taken:
                raise ShadergenError(
                    f"two outputs share the buffer of `{output.alias}`", name.where
                )
            taken.add(output.alias)


def _check_flow(spec: schema.Spec, variant: manifest.Variant, drafts: list[Draft]) -> None:
    """Nothing is read before it is written, and every output is written."""
    filled, written = set(variant.inputs), set()
    for draft in drafts:
        for name in draft.spec.reads:
            absent = name not in variant.outputs and name not in variant.scratch
            if not (absent or name in filled or name in draft.spec.writes):
                raise ShadergenError(f"`{name}` is read before any pass writes it", name.where)
        filled.update(draft.spec.writes)
        written.update(draft.spec.writes)
    for name in spec.outputs:
        if name in variant.outputs and name not in written:
            message = f"no pass of the kernel `{variant.kernel}` lists `{name}` under `writes`"
            raise ShadergenError(message, name.where)


def _trees_of(variant: manifest.Variant) -> list[Tree]:
    groups = (variant.inputs, variant.outputs, variant.scratch)
    trees = [size for group in groups for tensor in group.values() for size in tensor.shape]
    for step in variant.passes:
        fields = step.params.fields if step.params else []
        own = [field.value for field in fields if isinstance(field.value, str | list)]
        step.let = _needed(step.let, [*own, *(step.workgroups or ())])
        trees += [*own, *(step.workgroups or ()), *step.let.values()]
    return trees


def _needed(lets: dict[str, Tree], uses: Iterable[Tree]) -> dict[str, Tree]:
    names = {name for tree in uses for name in names_in(tree)}
    for name, tree in reversed(lets.items()):
        if name in names:
            names |= names_in(tree)
    return {name: tree for name, tree in lets.items() if name in names}


def describe_op(op: Op, resolved: list[Resolved]) -> manifest.Op:
    """The op's manifest entry, but for its variants."""
    spec = op.spec
    deciding: set[str] = set()
    for tensor in spec.inputs.values():
        deciding.add(tensor.dtype)
        deciding.update(Expression(tensor.condition).names if tensor.condition else ())
    for name, source in reversed(spec.derive.items()):
        if name in deciding:
            deciding.update(Expression(source).names)
    return manifest.Op(
        summary=str(spec.summary or ""),
        spec=os.fsencode(op.path.stem).decode(errors="replace") + ".yaml",
        axes={
            str(name): manifest.Axis(_plain(values[0]), name in deciding)
            for name, values in spec.axes.items()
        },
        dimensions=op.dimensions,
        attributes={
            str(name): _attribute(name, attribute, {each.attributes[name] for each in resolved})
            for name, attribute in spec.attributes.items()
        },
        variants=[],
    )


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, str) else value


def _attribute(
    name: Text, attribute: schema.Attribute, kinds: set[manifest.ScalarType]
) -> manifest.Attribute:
    if "f32" in kinds and len(kinds) > 1:
        raise ShadergenError(f"`{name}` must be a float in all variants or in none", name.where)
    default = attribute.default
    for kind in sorted(kinds):
        if default is not None and (default - default != 0 or not manifest.fits(default, kind)):
            raise ShadergenError(f"the default of `{name}` does not fit {kind}", name.where)
    if default is not None and "f32" in kinds:
        default = float(default)
    widest = next(iter(kinds)) if len(kinds) == 1 else "i64"
    return manifest.Attribute(widest, default)
