"""An op as every exporter takes it: tables of constant data, and routines of arithmetic.

Whatever two variants have in common is listed once. A variant's types, padding and shaders are
data, so variants that differ only in those share a routine.
"""

from __future__ import annotations

import functools
import itertools
from pathlib import PurePosixPath

import msgspec

from shadergen.diagnostics import Location, ShadergenError
from shadergen.dtypes import pack_scalar
from shadergen.export.compression import Compressor
from shadergen.export.routines import Predicate, Routine, conjunction, routine_of
from shadergen.export.rows import (
    Binding,
    Candidate,
    CandidateList,
    Pass,
    Role,
    Shader,
    Storage,
    Tensor,
    Variant,
)
from shadergen.export.signature import describe_axis
from shadergen.export.subset import SHADER_LANGUAGES, VendorOptions, embedded, readable
from shadergen.export.symbols import Pool, Symbols
from shadergen.export.vulkan import needs_full_subgroups
from shadergen.expressions.tree import Tree
from shadergen.pack import manifest
from shadergen.pack.manifest import MANIFEST, MOST_AXES, File, Value
from shadergen.pack.plan import granule, unlaunchable
from shadergen.pack.reader import Pack

# With these floors, vendoring another op seldom changes the shared files.
_LEAST_CAPACITIES = {"buffers": 16, "passes": 4, "rank": 8, "params_words": 32}


class Tables:
    """The exported variants of one op."""

    def __init__(
        self, pack: Pack, name: str, variants: list[manifest.Variant], options: VendorOptions
    ) -> None:
        self.name, self.op, self.form = name, pack.op(name), options.shaders
        self.axes = [describe_axis(self.op, axis, variants) for axis in self.op.axes]
        # TypeScript lets a call leave out any other dimension.
        self.always_bound = {*self.op.dimensions}.intersection(
            *([] if unlaunchable(v) else v.binds(self.op.dimensions) for v in variants)
        )
        self.scalars, self.strided = self.op.scalar_types(), self.op.strided()
        self.files: dict[str, bytes] = {}
        lets = [let for v in variants for let in itertools.chain(v.let, *(s.let for s in v.passes))]
        # An op that is named like the prefix would otherwise give its own rows these shared names.
        shared = [f"{options.prefix}_{each}" for each in ("pass", "variant", "copy_code")]
        self._symbols = symbols = Symbols([*self.op.dimensions, *lets, *shared])
        self._pack = pack
        self.compressor = Compressor()
        self.pool = symbols.new(f"{name} pool", numbered=False)
        self._compress = functools.cache(self.compressor) if options.compress else None
        self._contents: dict[tuple[str, str], bytes] = {}
        self.shaders = Pool[Shader](symbols)
        self.bindings = Pool[list[Binding]](symbols, numbered=True)
        self.tensors = Pool[list[Tensor]](symbols, numbered=True)
        self.passes = Pool[Pass](symbols)
        self.variants = Pool[Variant](symbols)
        self.routines = Pool[Routine](symbols, numbered=True)
        self.predicates = Pool[Predicate](symbols, numbered=True)
        self.candidate_lists = self._candidate_lists(variants)
        if self.op.license:
            self._copy("licenses", self.op.license)

    def _candidate_lists(self, variants: list[manifest.Variant]) -> list[CandidateList]:
        groups: dict[tuple[Value, ...], dict[str, Candidate]] = {}
        for variant in variants:
            values = tuple(variant.axes[axis.name] for axis in self.axes)
            groups.setdefault(values, {})[variant.id] = self._candidate(variant)
        lists, by_id = [], {variant.id: variant for variant in variants}
        for values, group in groups.items():
            preferred = [
                Candidate(
                    own.variant,
                    own.routine,
                    self._predicate("prefer", by_id[entry.variant], [entry.when]),
                    True,
                    entry.device,
                )
                for entry in self.op.prefer
                if (own := group.get(entry.variant))
            ]
            symbol = self._symbols.new(f"{self.name} candidates", numbered=True)
            axes = list(zip(self.axes, values, strict=True))
            lists.append(CandidateList(symbol, axes, [*preferred, *group.values()]))
        return lists

    def _candidate(self, variant: manifest.Variant) -> Candidate:
        tensors = _tensors(variant)
        features, limits = variant.features_for(*SHADER_LANGUAGES[self.form]), variant.limits
        if self.form != "spirv":
            limits = msgspec.structs.replace(limits, push_constant_bytes=0)
        try:
            if any(tensor.granule >= 2**32 for tensor in tensors):
                raise ValueError("an element takes 4 GiB or more")
            routine = routine_of(self.op, variant, self._share)
            passes = [self._pass(step, tensors, features) for step in variant.passes]
        except ValueError as error:
            where = Location(self._pack.folder / MANIFEST)
            raise ShadergenError(f"cannot vendor {variant.id}: {error}", where) from None
        listed = self.tensors.add(f"{self.name} tensors", tensors) if tensors else None
        indirect = [_storage(step.indirect, tensors) for step in variant.passes]
        row = Variant(
            variant.id, passes, indirect, features, limits, listed, len(tensors), variant.makers
        )
        return Candidate(
            self.variants.add(f"{variant.id} variant", row),
            self.routines.add(f"{self.name} {variant.kernel} sizes", routine),
            self._predicate(f"{variant.kernel} when", variant, variant.when),
        )

    def _share(self, hint: str, routine: Routine) -> str:
        return self.routines.add(f"{self.name} {hint}", routine)

    def _predicate(self, hint: str, variant: manifest.Variant, trees: list[Tree]) -> str | None:
        return (
            self.predicates.add(f"{self.name} {hint}", conjunction(self.op, variant, trees))
            if trees
            else None
        )

    def _pass(self, step: manifest.Pass, tensors: list[Tensor], features: list[str]) -> str:
        file, text = embedded(step, self.form), readable(step, self.form)
        assert file is not None
        stem = PurePosixPath(file.path).stem
        hint = stem if stem[:1].isalpha() else f"{self.name} {stem}"
        shader = Shader(
            self._code(file), len(self._read(file)), self._copy("shaders", text) if text else ""
        )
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
            step.subgroup_size,
            bool(step.subgroup_size) or any(map(needs_full_subgroups, features)),
        )
        return self.passes.add(f"{hint} pass", row)

    def _code(self, file: File) -> bytes:
        code = self._read(file)
        if self.form != "spirv":
            code.decode()
        elif not code or len(code) % 4:
            raise ValueError(f"{file.path} is not SPIR-V")
        return self._compress(code) if self._compress else code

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


def capacities(ops: list[Tables]) -> dict[str, int]:
    """The most that a plan of these ops must hold, for the languages whose plans are arrays."""
    variants = [variant for tables in ops for variant in tables.variants.items.values()]
    routines = [routine for tables in ops for routine in tables.routines.items.values()]
    operands = [each for routine in routines for _, group in routine.groups for each in group]
    found = {
        "buffers": [variant.tensor_count for variant in variants],
        "passes": [len(variant.passes) for variant in variants],
        "rank": [
            *(len(tensor.shape) for routine in routines for tensor in routine.tensors),
            *(len(each.fixed) + MOST_AXES * each.grouped for each in operands),
        ],
        "params_words": [(step.params_size + 3) // 4 for each in routines for step in each.steps],
    }
    return {name: max([least, *found[name]]) for name, least in _LEAST_CAPACITIES.items()}


def _tensors(variant: manifest.Variant) -> list[Tensor]:
    rows = []
    for name, tensor in variant.tensors.items():
        role: Role = "scratch"
        if name in variant.inputs:
            role = "inout" if name in variant.outputs else "input"
        elif name in variant.outputs:
            role = "output"
        alias = None if tensor.alias == name else tensor.alias
        layout = tensor.bytes is None, tensor.encoding, tensor.view.axis if tensor.view else None
        rows.append(Tensor(name, role, tensor.dtype, alias, granule(variant, name), *layout))
    return rows


def _storage(name: str | None, tensors: list[Tensor]) -> Storage | None:
    owners = {tensor.name: tensor.alias or tensor.name for tensor in tensors}
    return Storage(owners[name], list(owners).index(owners[name])) if name in owners else None


def _binding(record: manifest.Binding, tensors: list[Tensor]) -> Binding:
    # The size of an element is already in the tensors' granules.
    return Binding(msgspec.structs.replace(record, element_bytes=0), _storage(record.name, tensors))


def _constants(step: manifest.Pass) -> list[tuple[int, int]]:
    return [
        (constant.id, int.from_bytes(pack_scalar(constant.value, constant.type), "little"))
        for constant in step.constants
    ]
