"""An op as every exporter takes it: tables of constant data, and routines of arithmetic.

Whatever two variants have in common is listed once. A variant's types, padding and shaders are
data, so variants that differ only in those share a routine.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Generic, Literal, TypeVar

import msgspec

from shadergen.diagnostics import Location, ShadergenError
from shadergen.dtypes import fits, pack_scalar
from shadergen.export import names
from shadergen.export.routines import Routine, Test, conjunction, routine_of
from shadergen.export.subset import VendorOptions, embedded, readable
from shadergen.expressions.tree import Tree
from shadergen.features import RELEASED_FEATURES
from shadergen.pack import manifest
from shadergen.pack.manifest import MANIFEST, File, Limits, Value
from shadergen.pack.plan import granule
from shadergen.pack.reader import Pack

T = TypeVar("T")


@dataclass(frozen=True)
class Axis:
    """`values` starts with the default, even where no exported variant has it."""

    name: str
    kind: Literal["bool", "int", "float", "enum"]
    values: list[Value]


@dataclass(frozen=True)
class Tensor:
    name: str
    role: Literal["input", "output", "inout", "scratch"]
    dtype: str
    alias: str | None
    granule: int


@dataclass(frozen=True)
class Binding:
    """`storage` is the tensor whose memory is bound, and `index` is its place in a plan."""

    record: manifest.Binding
    storage: str | None
    index: int | None


@dataclass(frozen=True)
class Shader:
    """`source` is the path of its readable text, in the vendored folder."""

    code: bytes
    source: str


@dataclass(frozen=True)
class Pass:
    """`constants` are ids with their bits in SPIR-V, and names with their values in WGSL."""

    name: str
    shader: str
    source: str
    workgroup_size: tuple[int, int, int]
    bindings: str | None
    binding_count: int
    params: manifest.Params | None
    constants: list[tuple[int, int]] | list[tuple[str, float]]


@dataclass(frozen=True)
class Variant:
    id: str
    passes: list[str]
    features: list[str]
    limits: Limits
    tensors: str | None
    tensor_count: int


@dataclass(frozen=True)
class Candidate:
    """A variant in the order of selection. One from `prefer` is never the fallback."""

    variant: str
    routine: str
    test: str | None
    preferred: bool = False


@dataclass(frozen=True)
class CandidateList:
    """The candidates for one value of each axis."""

    symbol: str
    axes: list[tuple[Axis, Value]]
    candidates: list[Candidate]


class Symbols:
    """Private names, distinct in any letter case from each other and from the spec's own."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.lower() for name in taken}
        self._counters: dict[str, Iterator[int]] = {}

    def new(self, hint: str, numbered: bool) -> str:
        name = stem = names.words(hint)
        while name.lower() in self._taken or (numbered and name == stem):
            name = f"{stem}_{next(self._counters.setdefault(stem, itertools.count(1)))}"
        self._taken.add(name.lower())
        return name


class Pool(Generic[T]):
    """Distinct items by their symbols, in the order of first use."""

    def __init__(self, symbols: Symbols, *, numbered: bool = False) -> None:
        self.items: dict[str, T] = {}
        self._symbols, self._numbered = symbols, numbered
        self._known: dict[bytes, str] = {}

    def add(self, hint: str, item: T) -> str:
        key = msgspec.msgpack.encode(item)
        if key not in self._known:
            self._known[key] = self._symbols.new(hint, self._numbered)
            self.items[self._known[key]] = item
        return self._known[key]


class Tables:
    def __init__(
        self, pack: Pack, name: str, variants: list[manifest.Variant], request: VendorOptions
    ) -> None:
        self.name, self.op, self.form = name, pack.op(name), request.shaders
        self.axes = [describe_axis(self.op, axis, variants) for axis in self.op.axes]
        self.files: dict[str, bytes] = {}
        lets = [let for v in variants for let in itertools.chain(v.let, *(s.let for s in v.passes))]
        # An op that is named like the prefix would otherwise give its own rows these types' names.
        types = [f"{request.prefix}_pass", f"{request.prefix}_variant"]
        self._symbols = symbols = Symbols([*self.op.dimensions, *lets, *types])
        self._pack = pack
        self._contents: dict[tuple[str, str], bytes] = {}
        self.shaders = Pool[Shader](symbols)
        self.bindings = Pool[list[Binding]](symbols, numbered=True)
        self.tensors = Pool[list[Tensor]](symbols, numbered=True)
        self.passes = Pool[Pass](symbols)
        self.variants = Pool[Variant](symbols)
        self.routines = Pool[Routine](symbols, numbered=True)
        self.tests = Pool[Test](symbols, numbered=True)
        self.choices = self._choices(variants)
        if self.op.license:
            self._copy("licenses", self.op.license)

    def _choices(self, variants: list[manifest.Variant]) -> list[CandidateList]:
        groups: dict[tuple[Value, ...], dict[str, Candidate]] = {}
        for variant in variants:
            values = tuple(variant.axes[axis.name] for axis in self.axes)
            groups.setdefault(values, {})[variant.id] = self._candidate(variant)
        choices = []
        for values, group in groups.items():
            preferred = [
                Candidate(own.variant, own.routine, self._test("prefer", [entry.when]), True)
                for entry in self.op.prefer
                if (own := group.get(entry.variant))
            ]
            symbol = self._symbols.new(f"{self.name} candidates", numbered=True)
            axes = list(zip(self.axes, values, strict=True))
            choices.append(CandidateList(symbol, axes, [*preferred, *group.values()]))
        return choices

    def _candidate(self, variant: manifest.Variant) -> Candidate:
        tensors = _tensors(variant)
        features, limits = variant.features, variant.limits
        if self.form == "spirv":
            features = features + variant.spirv_features
        else:
            limits = msgspec.structs.replace(limits, push_constant_bytes=0)
        try:
            if unknown := [feature for feature in features if feature not in RELEASED_FEATURES]:
                raise ValueError(f"this shadergen does not know the feature `{unknown[0]}`")
            if any(tensor.granule >= 2**32 for tensor in tensors):
                raise ValueError("an element takes 4 GiB or more")
            routine = routine_of(self.op, variant)
            passes = [self._pass(step, tensors) for step in variant.passes]
        except ValueError as error:
            where = Location(self._pack.folder / MANIFEST)
            raise ShadergenError(f"cannot vendor {variant.id}: {error}", where) from None
        listed = self.tensors.add(f"{self.name} tensors", tensors) if tensors else None
        row = Variant(variant.id, passes, features, limits, listed, len(tensors))
        return Candidate(
            self.variants.add(f"{variant.id} variant", row),
            self.routines.add(f"{self.name} {variant.kernel} sizes", routine),
            self._test(f"{variant.kernel} when", variant.when),
        )

    def _test(self, hint: str, trees: list[Tree]) -> str | None:
        return self.tests.add(f"{self.name} {hint}", conjunction(self.op, trees)) if trees else None

    def _pass(self, step: manifest.Pass, tensors: list[Tensor]) -> str:
        file, text = embedded(step, self.form), readable(step, self.form)
        assert file is not None
        stem = PurePosixPath(file.path).stem
        hint = stem if stem[:1].isalpha() else f"{self.name} {stem}"
        shader = Shader(self._read(file), self._copy("shaders", text) if text else "")
        if self.form != "spirv":
            shader.code.decode()
        elif not shader.code or len(shader.code) % 4:
            raise ValueError(f"{file.path} is not SPIR-V")
        bindings = [_binding(binding, tensors) for binding in step.bindings]
        params = step.params
        if params and self.form != "spirv":
            params = msgspec.structs.replace(params, push_constants=False)
        row = Pass(
            step.name,
            self.shaders.add(f"{hint} code", shader),
            shader.source,
            step.workgroup_size or (0, 0, 0),
            self.bindings.add(f"{self.name} bindings", bindings) if bindings else None,
            len(bindings),
            params and msgspec.structs.replace(params, fields=[]),
            _constants(step) if self.form == "spirv" else list(step.overrides.items()),
        )
        return self.passes.add(f"{hint} pass", row)

    def _read(self, file: File) -> bytes:
        key = (file.path, file.sha256)
        if key not in self._contents:
            self._contents[key] = self._pack.read(file)
        return self._contents[key]

    def _copy(self, folder: str, file: File) -> str:
        path = f"{folder}/{self.name}/{PurePosixPath(file.path).name}"
        data = self._read(file)
        if self.files.setdefault(path, data) != data:
            raise ValueError(f"two of its files are named like {file.path}")
        return path


def describe_axis(op: manifest.Op, name: str, exported: list[manifest.Variant]) -> Axis:
    """The type follows all the pack's values, so that `--where` cannot change it."""
    default = op.axes[name].default
    every = [default, *(variant.axes[name] for variant in op.variants)]
    values = list(dict.fromkeys([default, *(variant.axes[name] for variant in exported)]))
    types = {type(value) for value in every}
    if types == {bool}:
        return Axis(name, "bool", values)
    if types <= {int, float} and all(isinstance(v, float) or fits(v, "i64") for v in every):
        return Axis(name, "int" if types == {int} else "float", values)
    return Axis(name, "enum", values)


def _tensors(variant: manifest.Variant) -> list[Tensor]:
    rows = []
    for name, tensor in (variant.inputs | variant.outputs | variant.scratch).items():
        role: Literal["input", "output", "inout", "scratch"] = "scratch"
        if name in variant.inputs:
            role = "inout" if name in variant.outputs else "input"
        elif name in variant.outputs:
            role = "output"
        alias = None if tensor.alias == name else tensor.alias
        rows.append(Tensor(name, role, tensor.dtype, alias, granule(variant, name)))
    return rows


def _binding(record: manifest.Binding, tensors: list[Tensor]) -> Binding:
    storage = {tensor.name: tensor.alias or tensor.name for tensor in tensors}
    # The size of an element is already in the tensors' granules.
    record = msgspec.structs.replace(record, element_bytes=0)
    if record.name not in storage:
        return Binding(record, None, None)
    return Binding(record, storage[record.name], list(storage).index(storage[record.name]))


def _constants(step: manifest.Pass) -> list[tuple[int, int]]:
    return [
        (constant.id, int.from_bytes(pack_scalar(constant.value, constant.type), "little"))
        for constant in step.constants
    ]
