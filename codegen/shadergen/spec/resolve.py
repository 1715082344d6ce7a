"""From a variant's build-time values to its contract: tensors, conditions, bindings and grids."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from shadergen.diagnostics import ShadergenError
from shadergen.expressions.tree import Tree, item_names, used_lets
from shadergen.features import subgroup_size_feature
from shadergen.pack.manifest import AttributeType, Condition, spell_values
from shadergen.spec import schema
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.device import makers, matrix_features
from shadergen.spec.groups import sizes_of
from shadergen.spec.init_pass import init_pass
from shadergen.spec.matrix import VariantConfig
from shadergen.spec.passes import ResolvedPass, resolve_pass
from shadergen.spec.scope import Scope
from shadergen.spec.tensors import (
    Tensors,
    define_layouts,
    define_views,
    resolve_tensors,
    tensor_conditions,
)


@dataclass(frozen=True)
class ResolvedVariant:
    """A variant as its spec describes it, before any shader is rendered.

    `dimensions` are those that its inputs bind, and `attributes` gives each attribute's type.
    `derived` are the names that the planner works out from its strided tensors.
    `features` are those of its subgroup size and matrix shape, which no shader's text shows.
    """

    config: VariantConfig
    dimensions: list[str]
    attributes: dict[str, AttributeType]
    derived: list[str]
    requires: list[Condition]
    when: list[Tree]
    let: dict[str, Tree]
    tensors: Tensors
    passes: list[ResolvedPass]
    features: list[str]
    optional: bool
    makers: list[str]


def resolve(config: VariantConfig, layout: BindingLayout) -> ResolvedVariant | None:
    """The variant, or None where its `requires` can hold for no call at all."""
    spec, kernel = config.op.spec, config.kernel.spec
    scope = Scope(config.values)
    attributes = {
        item: scope.attribute_type(each.type)
        for name, each in spec.attributes.items()
        for item in item_names(str(name), each.count)
    }
    inputs = [tensor for tensor in spec.inputs.values() if scope.holds(tensor.condition)]
    sizes = {size for tensor in inputs for size in sizes_of(tensor)}
    dimensions = [name for name in config.op.dimensions if name in sizes]
    scope.bind(dimensions)
    scope.bind_attributes(attributes)
    derived = define_layouts(spec, scope)
    lets = scope.let(spec.let)
    define_views(spec, scope)
    lets |= scope.let(kernel.let)
    requires = _requires(config, scope)
    if requires is None:
        return None
    tensors = resolve_tensors(spec, kernel, scope, derived)
    passes = [
        resolve_pass(name, step, config, scope, tensors, attributes, layout)
        for name, step in config.kernel.passes.items()
        if scope.holds(step.condition)
    ]
    if not passes:
        raise ShadergenError("every pass of this kernel is turned off", config.kernel.name.where)
    fills = [init_pass(each, scope, layout) for each in tensors.all.values() if each.spec.init]
    passes = [replace(fill, target_env=passes[0].target_env) for fill in fills] + passes
    _check_flow(config, tensors, passes)
    vectors = defaultdict(list)
    for buffer in (buffer for step in passes for buffer in step.buffers):
        vectors[buffer.binding.name].append(buffer.vector)
    requires += tensor_conditions(tensors, vectors, scope)
    sizes_asked = {step.subgroup_size for step in passes if step.subgroup_size}
    features = [*map(subgroup_size_feature, sizes_asked), *matrix_features(kernel, scope)]
    uses = [tree for tensor in tensors.all.values() for tree in tensor.record.trees()]
    uses += [tree for step in passes for tree in step.trees]
    kept = used_lets(lets, uses)
    preferences = (scope.preference(source, lets, kept) for source in kernel.when)
    return ResolvedVariant(
        config=config,
        dimensions=dimensions,
        attributes=attributes,
        derived=derived,
        requires=requires,
        when=[test for test in preferences if test is not True],
        let=kept,
        tensors=tensors,
        passes=passes,
        features=features,
        optional=bool(kernel.optional) and scope.holds(kernel.optional),
        makers=makers(kernel, scope),
    )


def _requires(config: VariantConfig, scope: Scope) -> list[Condition] | None:
    requires = []
    for entry in config.op.spec.requires + config.kernel.spec.requires:
        rule = entry if isinstance(entry, schema.Requirement) else schema.Requirement(test=entry)
        test = scope.condition(rule.test) if scope.holds(rule.condition) else True
        if test is False and config.unlisted:
            message = f"{spell_values(config.tunables)} breaks `{rule.test}`"
            raise ShadergenError(
                f"{rule.message}: {message}" if rule.message else message, rule.test.where
            )
        if test is False:
            return None
        if test is not True:
            requires.append(Condition(test, str(rule.message) if rule.message else None))
    return requires


def _check_flow(config: VariantConfig, tensors: Tensors, passes: list[ResolvedPass]) -> None:
    """Check that nothing is read before it is written, and that every output is written."""
    names = [step.name.lower() for step in passes]
    if len(set(names)) < len(names):
        message = "`init` adds a pass named init_TENSOR, and another pass has that name"
        raise ShadergenError(message, config.kernel.name.where)
    filled, written = set(tensors.inputs), set[str]()
    for step in passes:
        filled.update(step.spec.writes)
        for name in [*step.spec.reads, *filter(None, [step.indirect])]:
            absent = name not in tensors.outputs and name not in tensors.scratch
            if not (absent or name in filled):
                raise ShadergenError(f"`{name}` is read before any pass writes it", name.where)
        written.update(() if step.generated else step.spec.writes)
    for name in config.op.spec.outputs:
        if name in tensors.outputs and name not in written:
            message = f"no pass of the kernel `{config.kernel.name}` lists `{name}` under `writes`"
            raise ShadergenError(message, name.where)
