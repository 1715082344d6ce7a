"""Reading a spec into an `OpSpec`: includes merged, shorthands spelt out and names checked."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from shadergen import limits, migration
from shadergen.diagnostics import Diagnostic, LimitError, Location, ShadergenError, Text
from shadergen.files import Inputs, OutsideError
from shadergen.spec import schema
from shadergen.spec.adoption import VARIANT_AXIS, with_variant_axis
from shadergen.spec.convert import convert
from shadergen.spec.discover import search_folders
from shadergen.spec.includes import read_spec
from shadergen.spec.names import check_names

_PASS_KEYS = schema.PassKeys.__struct_fields__
_KERNEL_KEYS = (
    *_PASS_KEYS,
    *("tunables", "tunings", "when", "scratch", "passes"),
    *("features", "subgroup_size", "matrix", "optional", "makers"),
)


@dataclass(frozen=True)
class KernelSpec:
    """A kernel of a loaded spec, with its passes by name."""

    name: Text
    spec: schema.Kernel
    passes: dict[Text, schema.Pass]


@dataclass(frozen=True)
class OpSpec:
    """A loaded spec. `folders` are where it looks for files, and `inputs` what it has read.

    `outdated` warns of what was written for an earlier release.
    """

    path: Path
    spec: schema.Spec
    kernels: list[KernelSpec]
    dimensions: list[str]
    folders: list[Path]
    inputs: Inputs
    outdated: list[Diagnostic]

    @property
    def name(self) -> Text:
        return self.spec.name

    @functools.cached_property
    def _variants(self) -> dict[object, schema.NamedVariant]:
        return {each.name: each for each in self.spec.variants}

    def named_variant(self, axes: Mapping[str, object]) -> schema.NamedVariant | None:
        """The entry of `variants` that these axes choose."""
        return self._variants.get(axes.get(VARIANT_AXIS))


def load(path: Path, include: Sequence[Path] = (), inputs: Inputs | None = None) -> OpSpec:
    inputs = inputs or Inputs()
    folders = search_folders(path, include)
    find = functools.partial(_find_template, folders, inputs)
    root, outdated = migration.spec(read_spec(path, folders, inputs), find)
    spec = with_variant_axis(convert(root, schema.Spec))
    kernels = _kernels(spec)
    if not any(step.source for kernel in kernels for step in kernel.passes.values()):
        for macro in (name for each in spec.variants for name in each.defines):
            raise ShadergenError("`defines` is only for a `source`", macro.where)
    dimensions = check_names(
        spec, [(kernel.name, kernel.spec, kernel.passes) for kernel in kernels]
    )
    return OpSpec(path, spec, kernels, dimensions, folders, inputs, outdated)


def _find_template(folders: list[Path], inputs: Inputs, name: str) -> Path | None:
    try:
        return inputs.find(name, folders)
    except OutsideError:
        # Rendering reports this, at the line that names the template.
        return None


def _take(section: msgspec.Struct, keys: Sequence[str]) -> dict[str, Any]:
    given = {key: getattr(section, key) for key in keys}
    return {key: value for key, value in given.items() if value not in (None, [], {})}


def _misplaced(keys: dict[str, object], owner: str, where: Location) -> ShadergenError:
    key = next(iter(keys)).replace("_size", "Size")
    return ShadergenError(f"`{key}` cannot stand beside `{owner}`; move it into one of them", where)


def _kernels(spec: schema.Spec) -> list[KernelSpec]:
    own = _take(spec, _KERNEL_KEYS)
    if spec.kernels and own:
        raise _misplaced(own, "kernels", spec.name.where)
    if len(spec.kernels) > limits.KERNELS:
        raise LimitError(f"this op is past the limit of {limits.KERNELS} kernels", spec.name.where)
    kernels = []
    for kernel in spec.kernels or [schema.Kernel(**own)]:
        if kernel.name is None and len(spec.kernels) > 1:
            where = kernel.template or kernel.source or spec.name
            raise ShadergenError("each of several kernels needs a `name`", where.where)
        name = kernel.name or Text("main", spec.name.where)
        kernels.append(KernelSpec(name, kernel, _passes(spec, kernel, name.where)))
    return kernels


def _inheriting(step: schema.Pass, shared: dict[str, Any]) -> schema.Pass:
    """A pass with its kernel's keys. They merge as those of an included file do."""
    own = _take(step, _PASS_KEYS)
    if own.keys() & {"template", "source"}:
        shared = {key: each for key, each in shared.items() if key not in ("template", "source")}
    merged = shared | own
    for key in shared.keys() & own.keys():
        if isinstance(own[key], dict):
            merged[key] = shared[key] | own[key]
        elif key in ("reads", "writes"):
            merged[key] = shared[key] + own[key]
    return msgspec.structs.replace(step, **merged)


def _spelt_out(names: list[Text], every: Mapping[Text, object]) -> list[Text]:
    """A list of tensors, with `*` replaced by those that it stands for."""
    return [each for name in names for each in (every if name == "*" else [name])]


def _passes(spec: schema.Spec, kernel: schema.Kernel, where: Location) -> dict[Text, schema.Pass]:
    own = _take(kernel, _PASS_KEYS)
    if len(kernel.passes) > limits.PASSES:
        raise LimitError(f"this kernel is past the limit of {limits.PASSES} passes", where)
    passes: dict[Text, schema.Pass] = {}
    for index, written in enumerate(kernel.passes or [schema.Pass()], 1):
        step = _inheriting(written, own)
        step.reads = _spelt_out(step.reads, spec.inputs)
        step.writes = _spelt_out(step.writes, spec.outputs)
        shader = step.template or step.source
        if shader is None or (step.template and step.source):
            raise ShadergenError(
                "give either `template` or `source`", shader.where if shader else where
            )
        if (step.defines or step.prelude) and not step.source:
            key = "defines" if step.defines else "prelude"
            raise ShadergenError(f"`{key}` is only for a `source`", shader.where)
        name = step.name or Text(f"pass{index}" if len(kernel.passes) > 1 else "main", shader.where)
        if name.lower() in map(str.lower, passes):
            raise ShadergenError(f"two passes are named `{name}`", name.where)
        passes[name] = step
    return passes
