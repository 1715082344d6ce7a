"""One pass of a variant: its bindings, params and grid, and what its shader is rendered from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.expressions.expression import Expression
from shadergen.expressions.tree import Tree, ceil_div
from shadergen.pack import manifest
from shadergen.pack.manifest import DTYPE_BYTES, Access, ScalarType
from shadergen.spec import schema
from shadergen.spec.matrix import derive
from shadergen.spec.request import Layout
from shadergen.spec.scope import Scope

Number = bool | int | float


@dataclass(frozen=True)
class View:
    """A buffer as a shader sees it."""

    binding: manifest.Binding
    dtype: str
    vector: int


@dataclass(frozen=True)
class Draft:
    spec: schema.Pass
    record: manifest.Pass
    values: Mapping[str, Any]
    views: list[View]
    features: list[str]
    defines: dict[Text, str]
    constants: dict[Text, Number]

    @property
    def shader(self) -> Text:
        name = self.spec.template or self.spec.source
        assert name is not None
        return name

    @property
    def declares_resources(self) -> bool:
        return bool(self.spec.reads or self.spec.writes)


def draft_pass(
    name: Text,
    step: schema.Pass,
    outer: Scope,
    variant: manifest.Variant,
    attributes: Mapping[str, ScalarType],
    layout: Layout,
    features: Sequence[str],
) -> Draft:
    scope = Scope(derive(step, outer.values), outer)
    lets = scope.let(step.let)
    if step.source:
        # The shader has its own declarations, which no build option can change.
        layout = Layout()
    tensors = variant.inputs | variant.outputs | variant.scratch
    access = _access(step, variant)
    fields = _fields(step, scope, attributes)
    numbers = _numbers(step, [*access, *(["params"] if fields else [])])
    views = []
    for buffer in sorted(access, key=numbers.__getitem__):
        dtype = tensors[buffer].dtype
        vector = _vector(step, buffer, dtype, scope)
        mode: Access = "readWrite" if layout.read_write else access[buffer]
        size = DTYPE_BYTES[dtype] * vector
        binding = manifest.Binding(buffer, layout.group, numbers[buffer], "storage", mode, size)
        views.append(View(binding, dtype, vector))
    record = manifest.Pass(
        name=str(name),
        files=manifest.Files(),
        bindings=[view.binding for view in views],
        workgroup_size=_workgroup_size(step, scope, variant),
        let=lets,
        workgroups=_workgroups(step, scope),
    )
    if fields:
        alignment = max(DTYPE_BYTES[field.type] for field in fields)
        size = ceil_div(fields[-1].offset + DTYPE_BYTES[fields[-1].type], alignment) * alignment
        record.params = manifest.Params(
            size, layout.push_constants, layout.group, numbers["params"], fields
        )
    needed = {*features, *(view.dtype for view in views if view.dtype == "f16")}
    return Draft(
        step,
        record,
        scope.values,
        views,
        sorted(map(str, needed)),
        _defines(step, scope),
        {key: _number(source, scope) for key, source in step.constants.items()},
    )


def _access(step: schema.Pass, variant: manifest.Variant) -> dict[str, Access]:
    """The pass's buffers, reads first. One that is read and written is bound once, as written."""
    present = variant.inputs | variant.outputs | variant.scratch
    writes = [str(name) for name in step.writes if name in present]
    written_as = {present[name].alias or name: name for name in writes}
    reads = [written_as.get(name, str(name)) for name in step.reads if name in present]
    access: dict[str, Access] = {name: "read" for name in reads if name not in writes}
    return access | {name: "readWrite" if name in reads else "write" for name in writes}


def _numbers(step: schema.Pass, names: list[str]) -> dict[str, int]:
    if step.bindings:
        if missing := [name for name in names if name not in step.bindings]:
            raise ShadergenError(f"`bindings` leaves out `{missing[0]}`", step.bindings[0].where)
        if len(set(step.bindings)) != len(step.bindings):
            raise ShadergenError("`bindings` names a buffer twice", step.bindings[0].where)
        # In a plain shader, a buffer that a macro turns off leaves a gap in the numbers.
        names = [str(name) for name in step.bindings if step.source or name in names]
    return {name: number for number, name in enumerate(names)}


def _vector(step: schema.Pass, buffer: str, dtype: str, scope: Scope) -> int:
    for name, source in step.vectorize.items():
        if name == buffer:
            vector = scope.value(source)
            if type(vector) is not int or vector not in ((1,) if dtype == "i64" else (1, 2, 4)):
                message = f"`{name}` cannot be bound as vectors of {vector} {dtype}"
                raise ShadergenError(message, source.where)
            return vector
    return 1


def _fields(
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
            value = _number(source, scope)
            if not manifest.fits(value, kind):
                message = f"{value} does not fit {kind}; give the param as `{{type, value}}`"
                raise ShadergenError(message, source.where)
            value = float(value) if kind == "f32" else int(value)
        else:
            value = scope.integer(source)
        offset = ceil_div(end, DTYPE_BYTES[kind]) * DTYPE_BYTES[kind]
        fields.append(manifest.Field(str(name), kind, offset, value))
        end = offset + DTYPE_BYTES[kind]
    return fields


def _number(source: Text, scope: Scope) -> Number:
    value = scope.value(source)
    if not isinstance(value, int | float) or abs(value) > 1e300 or math.isnan(value):
        raise ShadergenError(f"`{source}` is `{value}`, not a finite number", source.where)
    return value


def _workgroups(step: schema.Pass, scope: Scope) -> list[Tree] | None:
    if not isinstance(step.workgroups, list):
        return [scope.integer(step.workgroups)] if step.workgroups else None
    if len(step.workgroups) != 3:
        where = next(filter(None, [*step.workgroups, step.template, step.source])).where
        raise ShadergenError("`workgroups` is one count, or a list of three: x, y and z", where)
    return [scope.integer(count) for count in step.workgroups]


def _workgroup_size(
    step: schema.Pass, scope: Scope, variant: manifest.Variant
) -> tuple[int, int, int] | None:
    given = step.workgroup_size
    if not given:
        size = variant.tunables.get("workgroupSize")
        return (size, 1, 1) if type(size) is int and 0 < size < 2**32 else None
    sources = given if isinstance(given, list) else [given]
    sizes = [scope.value(source) for source in sources]
    if len(sizes) > 3 or not all(type(size) is int and 0 < size < 2**32 for size in sizes):
        raise ShadergenError("`workgroupSize` is one to three positive integers", sources[0].where)
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def _defines(step: schema.Pass, scope: Scope) -> dict[Text, str]:
    defines = {}
    for name, source in step.defines.items():
        value = scope.value(source)
        if value is False:
            continue
        text = "1" if value is True else str(value)
        one_line = text.isprintable() and not text.endswith("\\") and "/*" not in text
        if not isinstance(value, int | float | str) or not one_line:
            raise ShadergenError(f"`{name}` must be a number, a boolean or one line", source.where)
        defines[name] = text
    return defines
