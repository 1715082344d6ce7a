"""A manifest as programs use it. `pack.stored` has the shorter form that is in the file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta

from shadergen.dtypes import DTYPES, SCALAR_TYPES, fits
from shadergen.expressions.formula import Formula
from shadergen.expressions.tree import Argument, Tree, item_names
from shadergen.languages import Dialect, Language

FORMAT = 2
MANIFEST = "manifest.json"
DISPATCH_FOLD_WIDTH = 65535
MOST_ELEMENTS = 2**31 - 1
# The most sizes that a `NAME...` stands for, and the most other axes of a tensor with `view: any`.
MOST_AXES = 6
MOST_ITEMS = 32

if TYPE_CHECKING:
    DType = str
    ScalarType = str
    AttributeType = str
else:
    DType, ScalarType = Literal[tuple(DTYPES)], Literal[tuple(SCALAR_TYPES)]
    AttributeType = Literal[(*SCALAR_TYPES, "bool")]
Access = Literal["read", "write", "readWrite"]
Value = bool | int | float | str
Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]*(?![\s\S])", max_length=64)]
Count = Annotated[int, Meta(ge=0, le=2**32 - 1)]
Size = Annotated[int, Meta(ge=1, le=2**32 - 1)]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]


class Record(msgspec.Struct, rename="camel", omit_defaults=True):
    """A JSON object of the manifest. A key that is at its default is left out."""


class File(Record):
    """A file of the pack, by its path from the manifest's folder."""

    path: str
    sha256: Sha256


class Files(Record):
    """A pass's shader in each language.

    `wgslNaga` stands beside `wgsl` where naga needs other text, and alone where only naga takes
    the shader. `wgslTint` is WGSL that only Tint takes.
    """

    wgsl: File | None = None
    wgsl_naga: File | None = None
    glsl: File | None = None
    spirv: File | None = None
    wgsl_tint: File | None = None

    def get(self, language: Language, dialect: Dialect | None = None) -> File | None:
        """The file for a consumer of this language and, if that is WGSL, this dialect."""
        if language != Language.WGSL:
            file: File | None = getattr(self, language)
            return file
        return (self.wgsl_naga if dialect == Dialect.NAGA else self.wgsl_tint) or self.wgsl

    def present(self) -> list[File]:
        return [file for file in msgspec.structs.astuple(self) if file]


class Encoding(Record):
    """A way to store a tensor's last axis: in blocks of `values` elements and `bytes` bytes."""

    name: Name
    values: Size
    bytes: Size


class View(Record):
    """Where a tensor lies in its buffer, in elements. The axes after `axis` are dense."""

    axis: Count
    offset: Tree
    stride: Tree


class Tensor(Record):
    """A buffer's type and shape. An output with `alias` is written into that input's buffer.

    One with an `encoding` or a `view` also gives its `bytes`, before padding. An encoded tensor's
    `dtype` is u32, which is how shaders see it.

    The entry of `shape` at the index `group` names a group of axes, and is the product of their
    sizes. A call gives a `strided` tensor's sizes in that group, its strides and its offset.
    """

    dtype: DType
    shape: list[Tree]
    alias: Name | None = None
    encoding: Encoding | None = None
    view: View | None = None
    bytes: Tree | None = None
    group: Count | None = None
    strided: bool = False

    @property
    def group_name(self) -> str | None:
        return None if self.group is None else str(self.shape[self.group])

    @property
    def fixed_shape(self) -> list[Tree]:
        """The sizes of the axes outside its group."""
        return [size for axis, size in enumerate(self.shape) if axis != self.group]

    @property
    def stride_count(self) -> int:
        """The strides that expressions see. A group always has its full number of axes."""
        return len(self.fixed_shape) + (0 if self.group is None else MOST_AXES)

    @property
    def type_name(self) -> str:
        """Its type as a spec names it."""
        return self.encoding.name if self.encoding else self.dtype

    def trees(self) -> list[Tree]:
        """Every run-time expression that it has."""
        view = [self.view.offset, self.view.stride] if self.view else []
        return [*self.shape, *view, *([] if self.bytes is None else [self.bytes])]


class Condition(Record):
    """A precondition of a variant, and what to tell a caller who breaks it."""

    test: Tree
    message: str | None = None


class Binding(Record):
    """A resource of a pass, other than its params. A spec declares only the kind `storage`."""

    name: str
    set: Count
    binding: Count
    kind: Literal["storage", "uniform", "opaque"]
    access: Access
    element_bytes: Count


class Field(Record):
    """A scalar of the params, with a `value` or a `formula` unless only the shader has it."""

    name: str
    type: str
    offset: Count
    value: Tree | float | None = None
    formula: Formula | None = None


class Params(Record):
    """WGSL binds params as a uniform buffer, and so does SPIR-V unless `pushConstants`."""

    size: Annotated[int, Meta(ge=1, le=65536)]
    push_constants: bool
    set: Count
    binding: Count
    fields: list[Field]


class Constant(Record):
    """A specialization constant of the SPIR-V, with the value to create the pipeline with."""

    id: Count
    name: str
    type: Literal["bool", "i32", "u32", "f32"]
    value: bool | int | float


class Limits(Record):
    """What a variant needs of a device, or what a device offers."""

    invocations: Count
    workgroup_bytes: Count
    storage_buffers: Count
    push_constant_bytes: Count


class Pass(Record, kw_only=True):
    """One dispatch. `workgroups` is one count, which wraps from x into y, or x, y and z.

    With `indirect`, the grid is instead the three words of that tensor. With `subgroupSize`, the
    pipeline must run in subgroups of that size. Where `zeroWorkgroupMemory` is false, its WGSL
    does not count on workgroup memory starting at zero. A `stage`, such as `vert`, marks an adopted
    shader that is not compute, and so is no dispatch.
    """

    name: Name
    files: Files
    bindings: list[Binding] = []
    params: Params | None = None
    constants: list[Constant] = []
    overrides: dict[str, float] = {}
    workgroup_size: tuple[Size, Size, Size] | None = None
    let: dict[Name, Tree] = {}
    workgroups: list[Tree] | None = None
    indirect: Name | None = None
    subgroup_size: Size | None = None
    zero_workgroup_memory: bool = True
    stage: Name | None = None


class Variant(Record, kw_only=True):
    """One way to compute an op for one choice of its axes.

    An `optional` variant may be past the pack's profile. One with `makers` is meant only for their
    GPUs, though it is right on any that can run it.
    """

    id: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]*(?![\s\S])", max_length=200)]
    kernel: Name
    axes: dict[Name, Value] = {}
    tunables: dict[Name, Value] = {}
    features: list[Name] = []
    spirv_features: list[Name] = []
    tint_features: list[Name] = []
    naga_features: list[Name] = []
    optional: bool = False
    makers: list[Name] = []
    limits: Limits
    requires: list[Condition] = []
    when: list[Tree] = []
    let: dict[Name, Tree] = {}
    inputs: dict[Name, Tensor] = {}
    outputs: dict[Name, Tensor] = {}
    scratch: dict[Name, Tensor] = {}
    passes: list[Pass]

    @property
    def tensors(self) -> dict[str, Tensor]:
        return self.inputs | self.outputs | self.scratch

    def features_for(self, language: Language, dialect: Dialect | None = None) -> list[str]:
        """The features that a device of this language, and dialect, must have."""
        if language != Language.WGSL:
            return self.features + self.spirv_features
        return self.features + (
            self.naga_features if dialect == Dialect.NAGA else self.tint_features
        )

    def view_attributes(self) -> list[str]:
        """The attributes that give the offsets and strides of its views."""
        tensors = self.outputs | self.inputs
        owners = [name for name, tensor in tensors.items() if tensor.view and not tensor.alias]
        return [attribute for name in owners for attribute in view_attributes(name)]

    def strided(self) -> list[str]:
        """The tensors whose layouts a call gives. An output that overwrites an input has none."""
        tensors = self.tensors.items()
        return [name for name, each in tensors if each.strided and each.alias in (None, name)]

    def binds(self, dimensions: list[str]) -> list[str]:
        """Those of its op's dimensions that this variant's inputs give a value."""
        sizes = [size for tensor in self.inputs.values() for size in tensor.shape]
        return [name for name in dimensions if name in sizes]


class Axis(Record):
    """A choice that callers make. An `implied` one decides the inputs, or their types.

    `viewOf` lists the tensors that are views for only some of its values.
    """

    default: Value
    implied: bool
    view_of: list[Name] = []


class Attribute(Record):
    """A run-time scalar, or a list of `count`. Its type may differ by variant: this is the widest.

    `viewOf` names the tensor whose offset or stride this is.
    """

    type: AttributeType
    default: bool | int | float | tuple[bool | int | float, ...] | None = None
    view_of: Name | None = None
    count: Annotated[int, Meta(ge=1, le=MOST_ITEMS)] | None = None

    def takes(self, value: object) -> bool:
        if self.count is None:
            return not isinstance(value, tuple) and fits(value, self.type)
        items = value if isinstance(value, tuple) else ()
        return len(items) == self.count and all(fits(item, self.type) for item in items)

    def typed(self, value: Argument) -> Argument:
        """A value that it takes, as floats, integers or booleans."""
        kind = {"f32": float, "bool": bool}.get(self.type, int)
        return tuple(map(kind, value)) if isinstance(value, tuple) else kind(value)

    @property
    def type_name(self) -> str:
        """Its type, as a message gives it."""
        return self.type if self.count is None else f"a list of {self.count} {self.type}"


class Preference(Record):
    """A variant that tuning found fastest for the calls that meet a condition.

    With a `device`, it holds only on the device of that name.
    """

    when: Tree
    variant: str
    device: str | None = None


class Op(Record):
    """An op: how it is called, and its variants in order of preference."""

    summary: str
    spec: str
    axes: dict[Name, Axis]
    dimensions: list[Name]
    attributes: dict[Name, Attribute]
    variants: list[Variant]
    prefer: list[Preference] = []
    license: File | None = None

    def strided(self) -> list[str]:
        """The tensors whose layouts a call gives, for some variant."""
        return list(dict.fromkeys(name for each in self.variants for name in each.strided()))

    def scalar_types(self) -> dict[str, AttributeType]:
        """The type of each attribute, and of each item of a list, by its name in expressions."""
        attributes = self.attributes.items()
        return {item: a.type for name, a in attributes for item in item_names(name, a.count)}

    def files(self) -> Iterator[File]:
        if self.license:
            yield self.license
        for variant in self.variants:
            for step in variant.passes:
                yield from step.files.present()


class Manifest(Record):
    """A shadergen pack. `profileLimits` is there for a profile that is not built in."""

    profile: str
    ops: dict[Name, Op]
    profile_limits: Limits | None = None


def view_attributes(tensor: str) -> tuple[str, str]:
    """The names by which a call gives a view's offset and stride."""
    return f"{tensor}Offset", f"{tensor}Stride"


def layout_keys(tensor: str) -> tuple[str, str, str]:
    """The names by which a call gives a strided tensor's sizes, its strides and its offset."""
    return f"{tensor}Shape", f"{tensor}Strides", f"{tensor}Offset"


def spell_value(value: Value | Argument) -> str:
    """A value as a spec or `--set` writes it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell_value, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def spell_values(values: Mapping[str, Value | Argument]) -> str:
    return ", ".join(f"{name}={spell_value(value)}" for name, value in values.items())
