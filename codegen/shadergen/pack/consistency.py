"""The rules that an op's manifest entry must keep beyond its schema, so that it can be planned."""

from __future__ import annotations

from collections.abc import Iterator

from shadergen.dtypes import DTYPES, SCALAR_TYPES, fits
from shadergen.expressions.formula import formula_error
from shadergen.expressions.tree import Kind, Tree, tree_error
from shadergen.files import is_plain_path
from shadergen.pack.layouts import derived_names, operand_groups
from shadergen.pack.manifest import MOST_AXES, Op, Pass, Tensor, Variant


def op_problems(op: Op) -> Iterator[str]:
    """What is wrong with an op. Take only the first, since each check relies on those before."""
    integers = {name for name, kind in op.scalar_types().items() if kind != "f32"}
    ids = {variant.id for variant in op.variants}
    if not ids or len(ids) != len(op.variants):
        yield "the variants are missing, or two have one id"
    if len({*op.dimensions, *op.attributes, *op.axes}) != sum(
        map(len, (op.dimensions, op.attributes, op.axes))
    ):
        yield "a name is used twice"
    for name, attribute in op.attributes.items():
        if attribute.default is not None and not attribute.takes(attribute.default):
            yield f"the default of `{name}` does not fit its type"
    for path in sorted({file.path for file in op.files()}):
        if not is_plain_path(path):
            yield f"`{path[:100]}` is not a plain path inside the pack"
    names_of = {}
    for variant in op.variants:
        given = integers | set(variant.binds(op.dimensions))
        for problem in _group_problems(variant, given):
            yield f"variant {variant.id}: {problem}"
        derived = derived_names(operand_groups(variant.inputs, variant.outputs))
        declared = [*derived, *op.dimensions, *op.attributes]
        if len(set(declared)) < len(declared):
            yield f"variant {variant.id}: a name is used twice"
        names_of[variant.id] = given.union(derived)
        for problem in _variant_problems(op, variant, set(names_of[variant.id])):
            yield f"variant {variant.id}: {problem}"
    for preference in op.prefer:
        if preference.variant not in ids:
            yield f"`prefer` names the unknown variant `{preference.variant}`"
        yield from _tree_problems([preference.when], "bool", names_of[preference.variant])


def _group_problems(variant: Variant, given: set[str]) -> Iterator[str]:
    """What keeps a variant's tensors from being laid out, which needs only the names `given`."""
    tensors = [*variant.inputs.items(), *variant.outputs.items()]
    for name, tensor in (*tensors, *variant.scratch.items()):
        if tensor.group is not None and not all(
            isinstance(size, str) and size.isidentifier() and size.isascii()
            for size in tensor.shape[tensor.group : tensor.group + 1] or [0]
        ):
            yield f"the group of `{name}` is not a name in its shape"
        if name in variant.scratch and (tensor.strided or tensor.group is not None):
            yield f"`{name}` is scratch, and has a group or strides"
    for operands in operand_groups(variant.inputs, variant.outputs).values():
        for each in operands:
            tensor = variant.tensors[each.name]
            if tensor.encoding or tensor.view or tensor.bytes is not None:
                yield f"`{each.name}` is broadcast, and has an encoding, a view of rows or bytes"
            if len(each.fixed) > MOST_AXES or not (each.strided or each.role == "output"):
                yield f"`{each.name}` has too many axes, or is a broadcast input with no strides"
            yield from _tree_problems(each.fixed, "int", given)


def _tree_problems(trees: list[Tree], kind: Kind, names: set[str]) -> Iterator[str]:
    for tree in trees:
        if found := tree_error(tree, kind, names):
            yield f"an expression is wrong: {found}"


def _let_problems(op: Op, lets: dict[str, Tree], names: set[str]) -> Iterator[str]:
    for name, tree in lets.items():
        yield from _tree_problems([tree], "int", names)
        if name in names or name in op.dimensions or name in op.attributes:
            yield f"the name `{name}` is used twice"
        names.add(name)


def _variant_problems(op: Op, variant: Variant, names: set[str]) -> Iterator[str]:
    if variant.axes.keys() != op.axes.keys():
        yield "its axes are not those of the op"
    tests = [condition.test for condition in variant.requires]
    yield from _tree_problems(tests, "bool", names)
    yield from _let_problems(op, variant.let, names)
    yield from _tree_problems(variant.when, "bool", names)
    for group in (variant.inputs, variant.outputs, variant.scratch):
        for name, tensor in group.items():
            yield from _tree_problems(tensor.trees(), "int", names)
            yield from _layout_problems(name, tensor)
            if tensor.alias and (
                tensor.alias not in variant.inputs or group is not variant.outputs
            ):
                yield f"`{name}` has an alias that is not an input"
    if not variant.passes:
        yield "it has no passes"
    for step in variant.passes:
        yield from _pass_problems(op, step, set(names))
        grid = variant.tensors.get(step.indirect or "")
        if step.indirect and (grid is None or (grid.type_name, grid.shape) != ("u32", [3])):
            yield f"the grid `{step.indirect}` is not a tensor of three u32"
    for name in variant.view_attributes():
        if name not in op.attributes or not op.attributes[name].view_of:
            yield f"a view lacks its attribute `{name}`"


def _layout_problems(name: str, tensor: Tensor) -> Iterator[str]:
    if (tensor.encoding or tensor.view) and (tensor.bytes is None or not tensor.shape):
        yield f"`{name}` has an encoding or a view, and no bytes or no shape"
    if tensor.view and tensor.view.axis >= len(tensor.shape):
        yield f"the view of `{name}` names an axis that it lacks"


def _pass_problems(op: Op, step: Pass, names: set[str]) -> Iterator[str]:
    yield from _let_problems(op, step.let, names)
    if not step.files.present():
        yield "a pass has no files"
    if step.workgroups is not None:
        if len(step.workgroups) not in (1, 3):
            yield "`workgroups` has neither one entry nor three"
        yield from _tree_problems(step.workgroups, "int", names)
    for constant in step.constants:
        if constant.type != "bool" and not fits(constant.value, constant.type):
            yield f"the constant `{constant.name}` does not fit its type"
    if step.params is None:
        return
    types = op.scalar_types()
    for field in step.params.fields:
        if field.value is None and field.formula is None:
            continue
        if field.type not in SCALAR_TYPES:
            yield f"the param `{field.name}` has the unknown type `{field.type}`"
        if field.offset + DTYPES[field.type].bytes > step.params.size:
            yield f"the param `{field.name}` lies past the end of the params"
        if field.value is None:
            floats = [name for name, kind in types.items() if kind == "f32"]
            if found := formula_error(field.formula, floats, names):
                yield f"the formula of `{field.name}` is wrong: {found}"
            if field.type != "f32":
                yield f"the param `{field.name}` cannot hold a formula"
        elif isinstance(field.value, int | float):
            if isinstance(field.value, bool) or not fits(field.value, field.type):
                yield f"the param `{field.name}` does not fit its type"
        elif isinstance(field.value, str) and field.value in types:
            if types[field.value] == "f32" and field.type != "f32":
                yield f"the param `{field.name}` cannot hold a float attribute"
        else:
            yield from _tree_problems([field.value], "int", names)
