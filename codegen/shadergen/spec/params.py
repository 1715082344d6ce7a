"""A pass's params: each field's type, offset and value."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.diagnostics import ShadergenError
from shadergen.dtypes import DTYPES, fits
from shadergen.expressions.expression import Expression
from shadergen.expressions.tree import Tree, ceil_div
from shadergen.pack import manifest
from shadergen.pack.manifest import ScalarType
from shadergen.spec import schema
from shadergen.spec.request import Layout
from shadergen.spec.scope import Scope


def param_fields(
    step: schema.Pass, scope: Scope, attributes: Mapping[str, ScalarType]
) -> list[manifest.Field]:
    fields, end = [], 0
    for name, entry in step.params.items():
        param = entry if isinstance(entry, schema.Param) else schema.Param(value=entry)
        if not scope.holds(param.condition):
            continue
        source = param.value
        kind = scope.scalar_type(param.type) if param.type else attributes.get(source, "u32")
        value: Tree | float
        if source in attributes and (kind == "f32" or attributes[source] != "f32"):
            value = str(source)
        elif all(used in scope.values for used in Expression(source).names):
            value = scope.number(source)
            if not fits(value, kind):
                message = f"{value} does not fit {kind}; give the param as `{{type, value}}`"
                raise ShadergenError(message, source.where)
            value = float(value) if kind == "f32" else int(value)
        else:
            value = scope.integer(source)
        offset = ceil_div(end, DTYPES[kind].bytes) * DTYPES[kind].bytes
        fields.append(manifest.Field(str(name), kind, offset, value))
        end = offset + DTYPES[kind].bytes
    return fields


def params_block(fields: list[manifest.Field], layout: Layout, binding: int) -> manifest.Params:
    alignment = max(DTYPES[field.type].bytes for field in fields)
    size = ceil_div(fields[-1].offset + DTYPES[fields[-1].type].bytes, alignment) * alignment
    return manifest.Params(size, layout.push_constants, layout.group, binding, fields)
