"""Reading a spec into an `OpSpec`: includes merged, shorthands spelt out and names checked."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError, Text, suggest
from shadergen.files import Inputs, OutsideError
from shadergen.pack.reader import check_format
from shadergen.spec import document, schema
from shadergen.spec.adoption import VARIANT_AXIS, with_variant_axis
from shadergen.spec.convert import convert
from shadergen.spec.discover import search_folders
from shadergen.spec.document import Items, Node, Scalar, Table
from shadergen.spec.names import check_names

_PASS_KEYS = schema.PassKeys.__struct_fields__
_KERNEL_KEYS = (
    *_PASS_KEYS,
    *("tunables", "tunings", "when", "scratch", "passes"),
    *("features", "subgroup_size", "matrix", "optional"),
)
_JOINED = (
    "exclude",
    "onRequest",
    "requires",
    "when",
    "reads",
    "writes",
    "kernels",
    "cases",
    "variants",
    "added",
)


@dataclass(frozen=True)
class KernelSpec:
    """A kernel of a loaded spec, with its passes by name."""

    name: Text
    spec: schema.Kernel
    passes: dict[Text, schema.Pass]


@dataclass(frozen=True)
class OpSpec:
    """A loaded spec. `folders` are where it looks for files, and `inputs` what it has read."""

    path: Path
    spec: schema.Spec
    kernels: list[KernelSpec]
    dimensions: list[str]
    folders: list[Path]
    inputs: Inputs

    @property
    def name(self) -> Text:
        return self.spec.name

    @functools.cached_property
    def _variants(self) -> dict[object, schema.NamedVariant]:
        return {each.name: each for each in self.spec.variants}

    def named_variant(self, axes: Mapping[str, object]) -> schema.NamedVariant | None:
        """The entry of `variants` that these axes choose."""
        return self._variants.get(axes.get(VARIANT_AXIS))


def read_document(path: Path, inputs: Inputs, what: str) -> Node:
    root = document.parse(inputs.read(path, limits.SPEC_BYTES), path)
    version = _entry(root, "format")
    if isinstance(version, Scalar) and isinstance(version.value, int):
        check_format(version.value, what, version.where)
    return root


def load(path: Path, include: Sequence[Path] = (), inputs: Inputs | None = None) -> OpSpec:
    inputs = inputs or Inputs()
    folders = search_folders(path, include)
    root = _Includes(folders, inputs).op(path)
    spec = with_variant_axis(convert(root, schema.Spec))
    kernels = _kernels(spec)
    if not any(step.source for kernel in kernels for step in kernel.passes.values()):
        for macro in (name for each in spec.variants for name in each.defines):
            raise ShadergenError("`defines` is only for a `source`", macro.where)
    dimensions = check_names(
        spec, [(kernel.name, kernel.spec, kernel.passes) for kernel in kernels]
    )
    return OpSpec(path, spec, kernels, dimensions, folders, inputs)


def _entry(node: Node, key: str) -> Node | None:
    return node.entries.get(Text(key, node.where)) if isinstance(node, Table) else None


class _Includes:
    def __init__(self, folders: list[Path], inputs: Inputs) -> None:
        self.folders = folders
        self.inputs = inputs
        self.merges = 0
        self.read = functools.cache(lambda path: read_document(path, inputs, "spec"))

    def op(self, path: Path) -> Node:
        root, *others = self.expand(self.read(path), [path])
        if others:
            raise ShadergenError("an op includes a mapping, not a list", others[0].where)
        if isinstance(root, Table) and isinstance(kernels := _entry(root, "kernels"), Items):
            items = [each for kernel in kernels.items for each in self.expand(kernel, [path])]
            merged: dict[Text, Node] = {Text("kernels", root.where): Items(kernels.where, items)}
            root = Table(root.where, root.entries | merged)
        document.check_size(root)
        return root

    def expand(self, node: Node, stack: list[Path]) -> list[Node]:
        """A mapping laid over the file that it includes, or over each entry of that file."""
        name = _entry(node, "include")
        if isinstance(node, Table) and isinstance(name, Items):
            # Each file is laid over those before it.
            results: list[Node] = [_including(node, None)]
            for each in reversed(name.items):
                if not isinstance(each, Scalar):
                    raise ShadergenError("expected the name of a file", each.where)
                results = [r for n in results for r in self.expand(_including(n, each), stack)]
            return results
        if not isinstance(node, Table) or not isinstance(name, Scalar):
            return [node]
        path = find_file(Text(name.text, name.where), self.folders, self.inputs)
        if path in stack:
            raise ShadergenError(f"`{name.text}` includes itself", name.where)
        if len(stack) > limits.INCLUDE_DEPTH:
            message = f"includes are past the depth limit of {limits.INCLUDE_DEPTH}"
            raise LimitError(message, name.where)
        base = self.read(path)
        own = _including(node, None)
        entries = base.items if isinstance(base, Items) else [base]
        if not entries or not all(isinstance(entry, Table) for entry in entries):
            raise ShadergenError("expected a mapping, or a list of mappings", base.where)
        self.merges += len(entries)
        if self.merges > limits.INCLUDES:
            message = f"this spec is past the limit of {limits.INCLUDES:,} included mappings"
            raise LimitError(message, name.where)
        bases = [each for entry in entries for each in self.expand(entry, [*stack, path])]
        return [_merge(each, own) for each in bases]


def _including(node: Node, name: Scalar | None) -> Table:
    """A mapping whose `include` is this one file, or none."""
    assert isinstance(node, Table)
    entries = {key: value for key, value in node.entries.items() if key != "include"}
    if name is not None:
        entries[Text("include", name.where)] = name
    return Table(node.where, entries)


def find_file(name: Text, folders: list[Path], inputs: Inputs) -> Path:
    try:
        path = inputs.find(name, folders)
    except OutsideError as error:
        raise ShadergenError(error.diagnostics[0].message, name.where) from None
    if path is None:
        known = names_under(folders, Path(name).suffix)
        raise ShadergenError(f"cannot find `{name}`{suggest(name, known)}", name.where)
    return path


def names_under(folders: list[Path], suffix: str) -> set[str]:
    """The files, down to one folder deep, from which to suggest a name."""
    return {
        path.relative_to(folder).as_posix()
        for folder in folders
        for path in (*folder.glob("*"), *folder.glob("*/*"))
        if path.name.endswith(suffix)
    }


def _merge(base: Node, over: Node, key: str = "") -> Node:
    """Mappings merge and lists of entries join. A list that is one value is replaced whole."""
    if isinstance(base, Table) and isinstance(over, Table):
        # A key that both have takes its line from the one whose value wins.
        keys = {name: name for name in over.entries}
        entries = {keys.get(name, name): node for name, node in base.entries.items()}
        for name, node in over.entries.items():
            entries[name] = _merge(entries[name], node, name) if name in entries else node
        return Table(over.where, entries)
    if isinstance(base, Items) and isinstance(over, Items) and key in _JOINED:
        return Items(over.where, base.items + over.items)
    return over


def _take(section: msgspec.Struct, keys: Sequence[str]) -> dict[str, object]:
    return {key: getattr(section, key) for key in keys if getattr(section, key)}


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
    for kernel in spec.kernels or [schema.Kernel(**own)]:  # type: ignore[arg-type]
        if kernel.name is None and len(spec.kernels) > 1:
            where = kernel.template or kernel.source or spec.name
            raise ShadergenError("each of several kernels needs a `name`", where.where)
        name = kernel.name or Text("main", spec.name.where)
        kernels.append(KernelSpec(name, kernel, _passes(kernel, name.where)))
    return kernels


def _passes(kernel: schema.Kernel, where: Location) -> dict[Text, schema.Pass]:
    own = _take(kernel, _PASS_KEYS)
    if kernel.passes and own:
        raise _misplaced(own, "passes", where)
    if len(kernel.passes) > limits.PASSES:
        raise LimitError(f"this kernel is past the limit of {limits.PASSES} passes", where)
    passes: dict[Text, schema.Pass] = {}
    for index, step in enumerate(kernel.passes or [schema.Pass(**own)], 1):  # type: ignore[arg-type]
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
