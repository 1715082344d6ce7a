"""One pass of a variant: its bindings, params and grid, and what its shader is rendered from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import DTYPES
from shadergen.expressions.formula import integer_trees
from shadergen.expressions.tree import Tree, used_lets
from shadergen.pack import manifest
from shadergen.pack.manifest import Access, AttributeType
from shadergen.spec import schema
from shadergen.spec.adoption import adopted_pass, macros_of, prelude_of
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.device import subgroup_size
from shadergen.spec.matrix import VariantConfig, derive
from shadergen.spec.params import param_fields, params_block
from shadergen.spec.scope import Scope
from shadergen.spec.tensors import ResolvedTensor, Tensors

Number = bool | int | float


@dataclass(frozen=True)
class BoundBuffer:
    """A tensor's buffer as a shader declares it: an array of `vector`s of `dtype`.

    With `as_words`, those are words that carry some other type. `tensor` is what it holds, and
    `use` what the pass does with it, which its binding may allow more than.
    """

    binding: manifest.Binding
    dtype: str
    vector: int
    as_words: bool = False
    atomic: bool = False
    tensor: manifest.Tensor | None = None
    use: Access = "readWrite"


@dataclass(frozen=True)
class ResolvedPass:
    """A pass as its spec describes it. `values` are all that its template can see.

    `dialects` is None where the spec does not narrow them. A `generated` pass is shadergen's own.
    """

    name: str
    spec: schema.Pass
    values: Mapping[str, Any]
    buffers: list[BoundBuffer]
    params: manifest.Params | None
    workgroup_size: tuple[int, int, int] | None
    workgroups: list[Tree] | None
    features: list[str]
    let: dict[str, Tree] = field(default_factory=dict)
    defines: dict[Text, str] = field(default_factory=dict)
    constants: dict[Text, Number] = field(default_factory=dict)
    indirect: Text | None = None
    subgroup_size: int | None = None
    translate: bool = False
    zero_workgroup_memory: bool = True
    guard_division: bool = True
    target_env: str | None = None
    dialects: Sequence[str] | None = None
    generated: bool = False

    @property
    def shader(self) -> Text:
        """The name of its template or source."""
        name = self.spec.template or self.spec.source
        assert name is not None
        return name

    @property
    def prelude(self) -> list[Text]:
        """The names of the files that go before its source."""
        return prelude_of(self.spec)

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
    attributes: Mapping[str, AttributeType],
    layout: BindingLayout,
) -> ResolvedPass:
    scope = Scope(derive(step, outer.values), outer)
    lets = scope.let(step.let)
    named = config.op.named_variant(config.axes)
    step = adopted_pass(step, named, scope.values)
    if step.source:
        # The shader has its own declarations, which no build option can change.
        layout = BindingLayout()
    present = tensors.all
    access = _access(step, present)
    fields = param_fields(step, scope, attributes, [present[tensor] for tensor in access])
    numbers = _numbers(step, [*access, *(["params"] if fields else [])])
    indirect = _indirect(step, present)
    buffers = []
    for key in sorted(access, key=numbers.__getitem__):
        tensor = present[key]
        vector, atomic = _vector(step, tensor, access[key] != "read", scope)
        # WebGPU does not let a dispatch bind its own grid as writable.
        widened = atomic or (layout.read_write and key != indirect)
        size = DTYPES[tensor.bound_dtype].bytes * vector
        mode: Access = "readWrite" if widened else access[key]
        binding = manifest.Binding(key, layout.group, numbers[key], "storage", mode, size)
        form = tensor.bound_dtype, vector, tensor.as_words, atomic
        buffers.append(BoundBuffer(binding, *form, tensor.record, access[key]))
    strided = bool(step.template) and any(present[key].record.strided for key in access)
    workgroup_size = _workgroup_size(step, scope, config)
    workgroups = _workgroups(step, scope)
    features = {*config.kernel.spec.features, *(DTYPES[each.dtype].feature for each in buffers)}

    def inherited(key: str) -> Any:
        found = (getattr(each, key) for each in (step, config.kernel.spec, config.op.spec))
        return next((value for value in found if value is not None), None)

    target_env = inherited("target_env")
    return ResolvedPass(
        name=str(name),
        spec=step,
        values=scope.values,
        buffers=buffers,
        params=params_block(fields, layout, numbers["params"], strided) if fields else None,
        workgroup_size=workgroup_size,
        workgroups=workgroups,
        features=sorted(str(feature) for feature in features if feature),
        let=used_lets(lets, _trees(fields, workgroups)),
        defines=macros_of(step, named, scope.values),
        constants={key: scope.number(source) for key, source in step.constants.items()},
        indirect=indirect,
        subgroup_size=subgroup_size(config.kernel.spec, outer),
        translate=bool(inherited("translate")),
        zero_workgroup_memory=inherited("zero_workgroup_memory") is not False,
        guard_division=inherited("guard_division") is not False,
        target_env=target_env and str(target_env),
        dialects=inherited("dialects"),
    )


def _trees(fields: list[manifest.Field], workgroups: list[Tree] | None) -> list[Tree]:
    values = [each.value for each in fields if isinstance(each.value, str | list)]
    inner = [tree for each in fields if each.formula for tree in integer_trees(each.formula)]
    return [*values, *inner, *(workgroups or ())]


def _access(step: schema.Pass, present: Mapping[str, ResolvedTensor]) -> dict[str, Access]:
    """The pass's buffers, reads first. One that is read and written is bound once, as written."""
    writes = dict.fromkeys(str(name) for name in step.writes if name in present)
    written_as = {present[name].record.alias or name: name for name in writes}
    reads = dict.fromkeys(written_as.get(name, str(name)) for name in step.reads if name in present)
    access: dict[str, Access] = {name: "read" for name in reads if name not in writes}
    return access | {name: "readWrite" if name in reads else "write" for name in writes}


def _indirect(step: schema.Pass, present: Mapping[str, ResolvedTensor]) -> Text | None:
    if not isinstance(step.workgroups, schema.Indirect):
        return None
    name = step.workgroups.indirect
    grid = present[name].record if name in present else None
    if grid is None or (grid.type_name, grid.shape) != ("u32", [3]) or grid.view:
        message = f"to give a grid, `{name}` must be a dense u32 tensor of the shape [3]"
        raise ShadergenError(message, name.where)
    if any(name in (each, present[each].record.alias) for each in step.writes if each in present):
        raise ShadergenError(f"a pass cannot write `{name}`, which holds its own grid", name.where)
    return name


def _numbers(step: schema.Pass, names: list[str]) -> dict[str, int]:
    if step.bindings:
        if missing := [name for name in names if name not in step.bindings]:
            notes = ["list it last if it is push constants"] if missing[0] == "params" else []
            message = f"`bindings` leaves out `{missing[0]}`"
            raise ShadergenError(message, step.bindings[0].where, notes)
        if len(set(step.bindings)) != len(step.bindings):
            raise ShadergenError("`bindings` names a buffer twice", step.bindings[0].where)
        # In a plain shader, a buffer that a macro turns off leaves a gap in the numbers.
        names = [str(name) for name in step.bindings if step.source or name in names]
    return {name: number for number, name in enumerate(names)}


def _vector(
    step: schema.Pass, tensor: ResolvedTensor, written: bool, scope: Scope
) -> tuple[int, bool]:
    """The width of the vectors that a tensor is bound as, and whether they are atomic."""
    dtype, atomic = tensor.bound_dtype, tensor.atomic and written
    has_vectors = DTYPES[dtype].glsl_vector and not atomic
    sources: dict[str, Text] = dict(step.vectorize.items())
    source = sources.get(tensor.name, sources.get("*") if has_vectors else None)
    vector = 1 if source is None else scope.value(source)
    is_bool = tensor.record.dtype == "bool"
    widths = (1, 4) if is_bool else (1, 2, 4) if has_vectors else (1,)
    if source and (type(vector) is not int or vector not in widths):
        what = "bool" if is_bool else f"atomic {dtype}" if atomic else dtype
        message = f"`{tensor.name}` cannot be bound as vectors of {vector} {what}"
        raise ShadergenError(message, source.where)
    # Four bools are one word. To write fewer, a shader must leave the rest of that word alone.
    return (1, atomic or (written and vector == 1)) if is_bool else (vector, atomic)


def _workgroups(step: schema.Pass, scope: Scope) -> list[Tree] | None:
    if isinstance(step.workgroups, schema.Indirect):
        return None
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
