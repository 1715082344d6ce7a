"""The manifest, format 1. These types are its reader, its writer and its JSON Schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta

from shadergen.dtypes import DTYPES, SCALAR_TYPES
from shadergen.expressions.tree import Tree
from shadergen.languages import Dialect, Language

FORMAT = 1
MANIFEST = "manifest.json"
DISPATCH_FOLD_WIDTH = 65535

if TYPE_CHECKING:
    DType = str
    ScalarType = str
else:
    DType, ScalarType = Literal[tuple(DTYPES)], Literal[tuple(SCALAR_TYPES)]
Access = Literal["read", "write", "readWrite"]
Value = bool | int | float | str
Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]*(?![\s\S])", max_length=64)]
Count = Annotated[int, Meta(ge=0, le=2**32 - 1)]
Size = Annotated[int, Meta(ge=1, le=2**32 - 1)]


class Record(msgspec.Struct, rename="camel", omit_defaults=True):
    """A JSON object of the manifest. A key that is at its default is left out."""


class File(Record):
    """A file of the pack, by its path from the manifest's folder."""

    path: str
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]


class Files(Record):
    """A pass's shader in each form. `wgslNaga` is there only where naga needs other text."""

    wgsl: File | None = None
    wgsl_naga: File | None = None
    glsl: File | None = None
    spirv: File | None = None

    def get(self, language: Language, dialect: Dialect | None = None) -> File | None:
        """The file for a consumer of this language and, if that is WGSL, this dialect."""
        if language != Language.WGSL:
            file: File | None = getattr(self, language)
            return file
        return (self.wgsl_naga if dialect == Dialect.NAGA else None) or self.wgsl

    def present(self) -> list[File]:
        return [file for file in (self.wgsl, self.wgsl_naga, self.glsl, self.spirv) if file]


class Tensor(Record):
    """A buffer's type and shape. An output with `alias` is written into that input's buffer."""

    dtype: DType
    shape: list[Tree]
    alias: Name | None = None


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
    """A scalar of the params. It has no `value` where it is known only from the shader."""

    name: str
    type: str
    offset: Count
    value: Tree | float | None = None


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


class Pass(Record):
    """One dispatch. `workgroups` is one count, which wraps from x into y, or x, y and z."""

    name: Name
    files: Files
    bindings: list[Binding]
    params: Params | None = None
    constants: list[Constant] = []
    overrides: dict[str, float] = {}
    workgroup_size: tuple[Size, Size, Size] | None = None
    let: dict[Name, Tree] = {}
    workgroups: list[Tree] | None = None


class Variant(Record):
    """One way to compute an op for one choice of its axes."""

    id: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]*(?![\s\S])", max_length=200)]
    kernel: Name
    axes: dict[Name, Value]
    tunables: dict[Name, Value]
    features: list[Name]
    limits: Limits
    requires: list[Condition]
    when: list[Tree]
    let: dict[Name, Tree]
    inputs: dict[Name, Tensor]
    outputs: dict[Name, Tensor]
    scratch: dict[Name, Tensor]
    passes: list[Pass]
    spirv_features: list[Name] = []

    def binds(self, dimensions: list[str]) -> list[str]:
        """Those of its op's dimensions that this variant's inputs give a value."""
        sizes = [size for tensor in self.inputs.values() for size in tensor.shape]
        return [name for name in dimensions if name in sizes]


class Axis(Record):
    """A choice that callers make. An `implied` one decides the inputs, or their types."""

    default: Value
    implied: bool


class Attribute(Record):
    """A run-time scalar. Its type may differ by variant: this is the widest."""

    type: ScalarType
    default: int | float | None = None


class Preference(Record):
    """A variant that tuning found fastest for the calls that meet a condition."""

    when: Tree
    variant: str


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

    def files(self) -> Iterator[File]:
        if self.license:
            yield self.license
        for variant in self.variants:
            for step in variant.passes:
                yield from step.files.present()


class Manifest(Record):
    """A shadergen pack."""

    format: Literal[1]
    profile: str
    ops: dict[Name, Op]


def spell_value(value: Value) -> str:
    """An axis or tunable value as a spec or `--set` writes it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def spell_values(values: dict[str, Value]) -> str:
    return ", ".join(f"{name}={spell_value(value)}" for name, value in values.items())
