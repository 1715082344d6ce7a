"""One pass of a variant: its bindings, params and grid, and what its shader is rendered from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import DTYPES
from shadergen.expressions.tree import Tree
from shadergen.pack import manifest
from shadergen.pack.manifest import Access, ScalarType
from shadergen.spec import schema
from shadergen.spec.matrix import VariantConfig, derive
from shadergen.spec.params import param_fields, params_block
from shadergen.spec.request import Layout
from shadergen.spec.scope import Scope, used_lets
from shadergen.spec.tensors import Tensors

Number = bool | int | float


@dataclass(frozen=True)
class BoundBuffer:
    """A tensor's buffer as a shader declares it: an array of `vector`s of `dtype`."""

    binding: manifest.Binding
    dtype: str
    vector: int


@dataclass(frozen=True)
class ResolvedPass:
    """A pass as its spec describes it. `values` are all that its template can see."""

    name: str
    spec: schema.Pass
    values: Mapping[str, Any]
    buffers: list[BoundBuffer]
    params: manifest.Params | None
    workgroup_size: tuple[int, int, int] | None
    let: dict[str, Tree]
    workgroups: list[Tree] | None
    features: list[str]
    defines: dict[Text, str]
    constants: dict[Text, Number]

    @property
    def shader(self) -> Text:
        """The name of its template or source."""
        name = self.spec.template or self.spec.source
        assert name is not None
        return name

    @property
    def declares_resources(self) -> bool:
        return bool(self.spec.reads or self.spec.writes)

    @property
    def bindings(self) -> list[manifest.Binding]:
        return [buffer.binding for buffer in self.buffers]

    @property
    def trees(self) -> list[Tree]:
        """Every run-time expression that it has."""
        fields = self.params.fields if self.params else []
        return [*_trees(fields, self.workgroups), *self.let.values()]


def resolve_pass(
    name: Text,
    step: schema.Pass,
    config: VariantConfig,
    outer: Scope,
    tensors: Tensors,
    attributes: Mapping[str, ScalarType],
    layout: Layout,
) -> ResolvedPass:
    scope = Scope(derive(step, outer.values), outer)
    lets = scope.let(step.let)
    if step.source:
        # The shader has its own declarations, which no build option can change.
        layout = Layout()
    present = tensors.all
    access = _access(step, present)
    fields = param_fields(step, scope, attributes)
    numbers = _numbers(step, [*access, *(["params"] if fields else [])])
    buffers = []
    for tensor in sorted(access, key=numbers.__getitem__):
        dtype = present[tensor].dtype
        vector = _vector(step, tensor, dtype, scope)
        mode: Access = "readWrite" if layout.read_write else access[tensor]
        size = DTYPES[dtype].bytes * vector
        binding = manifest.Binding(tensor, layout.group, numbers[tensor], "storage", mode, size)
        buffers.append(BoundBuffer(binding, dtype, vector))
    workgroup_size = _workgroup_size(step, scope, config)
    workgroups = _workgroups(step, scope)
    features = {*config.kernel.spec.features, *(DTYPES[each.dtype].feature for each in buffers)}
    return ResolvedPass(
        name=str(name),
        spec=step,
        values=scope.values,
        buffers=buffers,
        params=params_block(fields, layout, numbers["params"]) if fields else None,
        workgroup_size=workgroup_size,
        let=used_lets(lets, _trees(fields, workgroups)),
        workgroups=workgroups,
        features=sorted(str(feature) for feature in features if feature),
        defines=_defines(step, scope),
        constants={key: scope.number(source) for key, source in step.constants.items()},
    )


def _trees(fields: list[manifest.Field], workgroups: list[Tree] | None) -> list[Tree]:
    values = [field.value for field in fields if isinstance(field.value, str | list)]
    return [*values, *(workgroups or ())]


def _access(step: schema.Pass, present: Mapping[str, manifest.Tensor]) -> dict[str, Access]:
    """The pass's buffers, reads first. One that is read and written is bound once, as written."""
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
            if type(vector) is not int or vector not in (
                (1, 2, 4) if DTYPES[dtype].glsl_vector else (1,)
            ):
                message = f"`{name}` cannot be bound as vectors of {vector} {dtype}"
                raise ShadergenError(message, source.where)
            return vector
    return 1


def _workgroups(step: schema.Pass, scope: Scope) -> list[Tree] | None:
    if not isinstance(step.workgroups, list):
        return [scope.integer(step.workgroups)] if step.workgroups else None
    if len(step.workgroups) != 3:
        where = next(filter(None, [*step.workgroups, step.template, step.source])).where
        raise ShadergenError("`workgroups` is one count, or a list of three: x, y and z", where)
    return [scope.integer(count) for count in step.workgroups]


def _workgroup_size(
    step: schema.Pass, scope: Scope, config: VariantConfig
) -> tuple[int, int, int] | None:
    given = step.workgroup_size
    if not given:
        size = config.tunables.get("workgroupSize")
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
