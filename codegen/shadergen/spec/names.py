"""Checking every name of a spec, in the order in which names come into scope."""

from __future__ import annotations

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.expressions.expression import Expression
from shadergen.migration import upgrade_notes
from shadergen.pack.manifest import MOST_ITEMS, spell_value, view_attributes
from shadergen.spec import schema
from shadergen.spec.adoption import macro_mistake, placeholders, prelude_of
from shadergen.spec.groups import check_groups, group_of, layout_names, sizes_of
from shadergen.spec.namespace import BUILD_TIME, NAME, RUN_TIME, TENSORS, Namespace, check_spelling


def check_names(
    spec: schema.Spec, kernels: list[tuple[Text, schema.Kernel, dict[Text, schema.Pass]]]
) -> list[str]:
    """Check every name of a spec, and return its run-time dimensions."""
    check_spelling(spec.name)
    names = Namespace({})
    names.matrix(spec.axes, "an axis")
    # An op with one kernel may hold that kernel's tunables, which its `derive` can then use.
    names.matrix(spec.tunables, "a tunable")
    for name in spec.variants[0].values if spec.variants else ():
        names.declare(name, "a derived value")
    names.derive(spec)
    for named in spec.variants:
        names.build_time(list(named.constants.values()))
    for name, attribute in spec.attributes.items():
        names.dtype(attribute.type)
        names.declare(name, "an attribute")
        if attribute.count is not None and not 0 < attribute.count <= MOST_ITEMS:
            message = f"the `count` of `{name}` must be from 1 to the limit of {MOST_ITEMS}"
            raise LimitError(message, name.where)
    check_groups(spec)
    for name in layout_names(spec):
        names.declare(name, "part of a layout")
    for name, tensor in spec.inputs.items():
        names.declare(name, "an input")
        if tensor.init:
            raise ShadergenError("`init` is for outputs and scratch", tensor.init.where)
        for size in sizes_of(tensor):
            if size == group_of(tensor) and names.roles.get(size) in (*BUILD_TIME, "an attribute"):
                names.declare(size, "a dimension")
            is_let = size in spec.let and size != group_of(tensor)
            if NAME.fullmatch(size) and not (is_let or names.has(size, BUILD_TIME + RUN_TIME)):
                names.declare(size, "a dimension")
    for name, output in spec.outputs.items():
        if name not in spec.inputs:
            names.declare(name, "an output")
        names.buffers([output.alias] if output.alias else [], ("an input",), "an input")
        if output.alias_if and not output.alias:
            raise ShadergenError("`aliasIf` needs `alias`", output.alias_if.where)
        names.build_time(output.alias_if)
    names.let(spec)
    for size in (size for tensor in spec.inputs.values() for size in sizes_of(tensor)):
        for unknown in (each for each in Expression(size).names if each not in names.roles):
            message = f"no input defines `{unknown}`{suggest(unknown, names.roles)}"
            advice = "a dimension is defined by standing alone in the shape of some input"
            raise ShadergenError(message, size.where, [advice, *upgrade_notes(unknown)])
    names.tensors([*spec.inputs.values(), *spec.outputs.values()], spec.encodings)
    for name, tensor in (spec.outputs | spec.inputs).items():
        for each in view_attributes(name) if tensor.takes_rows else ():
            names.declare(Text(each, name.where), "an attribute")
    _check_encodings(spec)
    names.conditions(spec)
    seen: set[str] = set()
    for name, kernel, passes in kernels:
        check_spelling(name)
        if name.lower() in seen:
            raise ShadergenError(f"two kernels are named `{name}`", name.where)
        seen.add(name.lower())
        _check_kernel(Namespace(names.roles), spec, kernel, passes)
    return [str(name) for name in names.having(["a dimension"])]


def _check_encodings(spec: schema.Spec) -> None:
    for name, block in spec.encodings.items():
        check_spelling(name)
        if name in DTYPES and name != "bool":
            raise ShadergenError(f"`{name}` is a type, and cannot name an encoding", name.where)
        if not all(0 < size <= limits.BLOCK_SIZE for size in (block.values, block.bytes)):
            limit = f"from 1 to the limit of {limits.BLOCK_SIZE:,}"
            raise LimitError(f"the `values` and `bytes` of `{name}` must be {limit}", name.where)


def _check_kernel(
    names: Namespace, spec: schema.Spec, kernel: schema.Kernel, passes: dict[Text, schema.Pass]
) -> None:
    if spec.kernels:
        names.matrix(kernel.tunables, "a tunable")
    _check_tunings(kernel)
    names.derive(kernel)
    names.let(kernel)
    for name in kernel.scratch:
        names.declare(name, "a scratch buffer")
        if group := group_of(kernel.scratch[name]):
            raise ShadergenError(
                f"scratch has no groups; `{group}` is that one's size", group.where
            )
    names.tensors(kernel.scratch.values(), spec.encodings)
    names.build_time(
        kernel.subgroup_size, kernel.optional, kernel.matrix.shape if kernel.matrix else None
    )
    names.build_time(None if isinstance(kernel.makers, list) else kernel.makers)
    names.conditions(kernel)
    names.run_time(kernel.when)
    for name, step in passes.items():
        check_spelling(name)
        _check_pass(Namespace(names.roles), spec, step)


def _check_tunings(kernel: schema.Kernel) -> None:
    tunables = {name: name for name in kernel.tunables}
    for name, value in (pair for tuning in kernel.tunings for pair in tuning.items()):
        if name not in tunables:
            raise ShadergenError(f"`{name}` is not a tunable{suggest(name, tunables)}", name.where)
        # A spec that includes the kernel may have narrowed the tunable, and its tunings with it.
        if value not in kernel.tunables[name] and tunables[name].where.path == name.where.path:
            message = f"`tunables` does not list {spell_value(value)} for `{name}`"
            raise ShadergenError(message, name.where)


def _check_pass(names: Namespace, spec: schema.Spec, step: schema.Pass) -> None:
    names.build_time(step.condition)
    names.derive(step)
    names.let(step)
    names.buffers(
        [*step.reads, *step.writes, *(name for name in step.vectorize if name != "*")],
        TENSORS,
        "a tensor of this op",
    )
    names.buffers([n for n in step.bindings if n != "params"], TENSORS, "a tensor of this op")
    for name in step.writes:
        if name in spec.inputs and name not in spec.outputs:
            message = f"`{name}` is an input; to update it in place, list it under `outputs` too"
            raise ShadergenError(message, name.where)
    sources = [step.source, *(each.source for each in spec.variants)]
    for name in [*filter(None, sources), *prelude_of(step), *step.defines]:
        names.build_time(placeholders(name))
    for name in step.defines:
        if not placeholders(name) and (mistake := macro_mistake(name, "")):
            raise ShadergenError(mistake, name.where)
    for values in (step.vectorize, step.defines, step.constants):
        names.build_time(list(values.values()))
    names.build_time(step.workgroup_size)
    if isinstance(step.workgroups, schema.Indirect):
        names.buffers([step.workgroups.indirect], TENSORS, "a tensor of this op")
    else:
        names.run_time(step.workgroups)
    for name, param in step.params.items():
        check_spelling(name)
        if isinstance(param, schema.Param):
            names.dtype(param.type)
            names.build_time(param.condition)
        names.run_time(param.value if isinstance(param, schema.Param) else param)
