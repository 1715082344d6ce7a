"""A pass's params: each field's type, offset and value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from shadergen.diagnostics import LimitError, ShadergenError, Text
from shadergen.dtypes import DTYPES, fits
from shadergen.expressions.expression import Expression
from shadergen.expressions.formula import Formula
from shadergen.expressions.lowering import has_floats
from shadergen.expressions.tree import Tree, item_names
from shadergen.pack.manifest import (
    MOST_AXES,
    AttributeType,
    Field,
    Params,
    layout_keys,
    view_attributes,
)
from shadergen.rounding import round_up
from shadergen.spec import schema
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.scope import Scope
from shadergen.spec.tensors import ResolvedTensor

# A param's name, its type, and either its value or its formula.
_Entry = tuple[str, str, Tree | float | None, Formula | None]
# The bytes of push constants that Vulkan guarantees.
_PUSHED_EVERYWHERE = 128


def param_fields(
    step: schema.Pass,
    scope: Scope,
    attributes: Mapping[str, AttributeType],
    bound: Iterable[ResolvedTensor],
) -> list[Field]:
    """The spec's params and then, for a template, what it needs to address each view it binds."""
    entries = {entry[0]: entry for entry in _declared(step, scope, attributes)}
    for tensor in bound if step.template else ():
        for name, kind, tree in _view_params(tensor):
            entries.setdefault(name, (name, kind, tree, None))
    fields, end = [], 0
    for name, kind, value, formula in entries.values():
        offset = round_up(end, DTYPES[kind].bytes)
        fields.append(Field(name, kind, offset, value, formula))
        end = offset + DTYPES[kind].bytes
    return fields


def _view_params(tensor: ResolvedTensor) -> Iterator[tuple[str, str, Tree]]:
    record, name = tensor.record, tensor.name
    if view := record.view:
        offset, stride = view_attributes(name)
        yield from ((offset, "u32", view.offset), (stride, "u32", view.stride))
    if not record.strided:
        return
    for axis in range(1, MOST_AXES) if (group := record.group_name) else ():
        size = f"{group}[{axis}]"
        # The outermost axis takes what is left of an index, and so is never divided by.
        is_inner = [">", f"{group}Rank", MOST_AXES - axis]
        yield f"{group}Size{axis}", "u32", size
        yield f"{group}Magic{axis}", "u32", ["if", is_inner, ["magicNumber", size], 0]
    _, strides, offset = layout_keys(record.alias or name)
    yield f"{name}Offset", "u32", offset
    for axis, item in enumerate(item_names(strides, record.stride_count)):
        yield f"{name}Stride{axis}", "i32", item


def params_block(
    fields: list[Field], layout: BindingLayout, binding: int, strided: bool = False
) -> Params:
    """With `strided`, params that some device could not push go to a uniform buffer."""
    alignment = max(DTYPES[field.type].bytes for field in fields)
    size = round_up(fields[-1].offset + DTYPES[fields[-1].type].bytes, alignment)
    pushed = layout.push_constants and not (strided and size > _PUSHED_EVERYWHERE)
    return Params(size, pushed, layout.group, binding, fields)


def _declared(
    step: schema.Pass, scope: Scope, attributes: Mapping[str, AttributeType]
) -> Iterator[_Entry]:
    floats = [name for name, kind in attributes.items() if kind == "f32"]
    for name, entry in step.params.items():
        param = entry if isinstance(entry, schema.Param) else schema.Param(value=entry)
        if not scope.holds(param.condition):
            continue
        source, expression = param.value, Expression(param.value)
        given = scope.scalar_type(param.type) if param.type else None
        kind = given or attributes.get(source, "u32")
        if attributes.get(source) == "bool":
            yield str(name), given or "u32", str(source), None
        elif source in attributes and (kind == "f32" or attributes[source] != "f32"):
            yield str(name), kind, str(source), None
        elif all(used in scope.values for used in expression.names):
            yield str(name), kind, _constant(source, kind, scope), None
        else:
            try:
                yield str(name), kind, scope.integer(source), None
            except LimitError:
                raise
            except ShadergenError:
                # What is no integer expression may be a formula, if the param is a float.
                if given != "f32" and (given or not has_floats(expression, floats)):
                    raise
                yield str(name), "f32", None, scope.formula(source, floats)


def _constant(source: Text, kind: str, scope: Scope) -> int | float:
    value = scope.number(source)
    if not fits(value, kind):
        message = f"{value} does not fit {kind}; give the param as `{{type, value}}`"
        raise ShadergenError(message, source.where)
    return float(value) if kind == "f32" else int(value)
