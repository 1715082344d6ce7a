"""A pass's params: each field's type, offset and value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from shadergen.diagnostics import LimitError, ShadergenError, Text
from shadergen.dtypes import DTYPES, fits
from shadergen.expressions.expression import Expression
from shadergen.expressions.formula import Formula
from shadergen.expressions.lowering import has_floats
from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import AttributeType, Field, Params, view_attributes
from shadergen.rounding import round_up
from shadergen.spec import schema
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.scope import Scope
from shadergen.spec.tensors import ResolvedTensor

# A param's name, its type, and either its value or its formula.
_Entry = tuple[str, str, Tree | float | None, Formula | None]


def param_fields(
    step: schema.Pass,
    scope: Scope,
    attributes: Mapping[str, AttributeType],
    bound: Iterable[ResolvedTensor],
) -> list[Field]:
    """The spec's params and then, for a template, the offset and stride of each view it binds."""
    entries = [*_declared(step, scope, attributes)]
    taken = {name for name, *_ in entries}
    for tensor in bound if step.template else ():
        if view := tensor.record.view:
            pairs = zip(view_attributes(tensor.name), (view.offset, view.stride), strict=True)
            entries += [(name, "u32", tree, None) for name, tree in pairs if name not in taken]
    fields, end = [], 0
    for name, kind, value, formula in entries:
        offset = round_up(end, DTYPES[kind].bytes)
        fields.append(Field(name, kind, offset, value, formula))
        end = offset + DTYPES[kind].bytes
    return fields


def params_block(fields: list[Field], layout: BindingLayout, binding: int) -> Params:
    alignment = max(DTYPES[field.type].bytes for field in fields)
    size = round_up(fields[-1].offset + DTYPES[fields[-1].type].bytes, alignment)
    return Params(size, layout.push_constants, layout.group, binding, fields)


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
