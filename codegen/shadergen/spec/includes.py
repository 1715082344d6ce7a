"""Reading YAML files, and laying a spec over those that it names under `include`."""

from __future__ import annotations

import functools
from pathlib import Path

from shadergen import limits, yaml_document
from shadergen.diagnostics import LimitError, ShadergenError, Text, suggest
from shadergen.files import Inputs, OutsideError, check_format
from shadergen.migration import upgrade_notes
from shadergen.yaml_document import Items, Node, Scalar, Table

# Under these keys, an including file adds to a list. Under any other, it replaces the list.
_JOINED = (
    *("exclude", "onRequest", "requires", "when", "reads", "writes"),
    *("kernels", "cases", "variants"),
)


def read_document(path: Path, inputs: Inputs, what: str) -> Node:
    root = yaml_document.parse(inputs.read(path, limits.SPEC_BYTES), path)
    version = _entry(root, "format")
    if isinstance(version, Scalar) and isinstance(version.value, int):
        check_format(version.value, what, version.where)
    return root


def read_spec(path: Path, folders: list[Path], inputs: Inputs) -> Node:
    """A spec's YAML, with all that it and its kernels include merged in."""
    return _Includes(folders, inputs).op(path)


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
        yaml_document.check_size(root)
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
        raise ShadergenError(
            f"cannot find `{name}`{suggest(name, known)}", name.where, upgrade_notes(name)
        )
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
