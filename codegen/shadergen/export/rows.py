"""The rows of the constant tables in vendored code. A row names another by its symbol."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from shadergen.export.signature import Axis
from shadergen.pack import manifest
from shadergen.pack.manifest import Encoding, Limits, Value

Role = Literal["input", "output", "inout", "scratch"]


@dataclass(frozen=True)
class Tensor:
    """What no call changes about a buffer. The size of a `dense` one follows from its shape."""

    name: str
    role: Role
    dtype: str
    alias: str | None
    granule: int
    dense: bool
    encoding: Encoding | None
    view_axis: int | None


@dataclass(frozen=True)
class Storage:
    """The tensor whose memory a pass uses, aliases followed, and its index in a plan."""

    name: str
    index: int


@dataclass(frozen=True)
class Binding:
    """A resource of a pass. It has no `storage` if the spec declares no tensor for it."""

    record: manifest.Binding
    storage: Storage | None


@dataclass(frozen=True)
class Shader:
    """A shader's embedded code, its size once expanded, and the path of its readable text."""

    code: bytes
    size: int
    source: str


@dataclass(frozen=True)
class Pass:
    """All that a pipeline is made from.

    `constants` are ids with their bits in SPIR-V, and names with their values in WGSL.
    """

    name: str
    shader: str
    source: str
    workgroup_size: tuple[int, int, int]
    bindings: str | None
    binding_count: int
    params: manifest.Params | None
    constants: list[tuple[int, int]] | list[tuple[str, float]]
    subgroup_size: int | None
    full_subgroups: bool


@dataclass(frozen=True)
class Variant:
    """A variant and its needs. `indirect` gives, for each pass, the buffer that holds its grid."""

    id: str
    passes: list[str]
    indirect: list[Storage | None]
    features: list[str]
    limits: Limits
    tensors: str | None
    tensor_count: int
    makers: list[str]


@dataclass(frozen=True)
class Candidate:
    """A variant in the order of selection. One from `prefer` is never the fallback.

    With a `device`, it is a candidate only on the device of that name.
    """

    variant: str
    routine: str
    predicate: str | None
    preferred: bool = False
    device: str | None = None


@dataclass(frozen=True)
class CandidateList:
    """The candidates for one value of each axis."""

    symbol: str
    axes: list[tuple[Axis, Value]]
    candidates: list[Candidate]
