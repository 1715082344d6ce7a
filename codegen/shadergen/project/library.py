"""The files that make up an op of the shipped library."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import jinja2
from jinja2 import nodes

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.files import library_folder
from shadergen.languages import SOURCE_LANGUAGES
from shadergen.spec.discover import find_specs
from shadergen.spec.init_pass import INIT_TEMPLATE
from shadergen.spec.load import OpSpec, load


def op_files(name: str) -> dict[str, str]:
    """An op's spec, reference and templates, and all that they include, by relative path."""
    root = library_folder()
    specs = {path.stem: path for path in find_specs([root / "specs"])}
    if name not in specs:
        raise ShadergenError(
            f"the library has no op `{name}`{suggest(name, specs)}",
            notes=[f"it has: {', '.join(specs)}"],
        )
    op = load(specs[name])
    paths = {Path(path) for path, digest in op.inputs.seen.items() if digest}
    paths.update(_templates(op))
    for function in filter(None, [op.spec.reference, op.spec.tests and op.spec.tests.inputs]):
        paths.update(_modules(op.path.parent / str(function).partition(":")[0]))
    return {path.relative_to(root).as_posix(): op.inputs.read(path) for path in sorted(paths)}


def _modules(path: Path) -> Iterator[Path]:
    """A Python file, and those beside it that it imports."""
    yield path
    for name in re.findall(r"^(?:from|import) (\w+)", path.read_text("utf-8"), re.MULTILINE):
        if (imported := path.with_name(f"{name}.py")).exists():
            yield from _modules(imported)


def _templates(op: OpSpec) -> Iterator[Path]:
    pending = {
        f"{step.template}.{language}.jinja"
        for kernel in op.kernels
        for step in kernel.passes.values()
        for language in SOURCE_LANGUAGES
    }
    tensors = [*op.spec.outputs.values(), *(t for k in op.kernels for t in k.spec.scratch.values())]
    if any(tensor.init for tensor in tensors):
        pending.add(f"{INIT_TEMPLATE}.wgsl.jinja")
    visited = set()
    while pending:
        visited.add(name := pending.pop())
        if path := op.inputs.find(name, op.folders):
            yield path
            tree = jinja2.Environment().parse(op.inputs.read(path))
            pending |= set(_referenced(tree, op.folders)) - visited


def _referenced(tree: nodes.Template, folders: list[Path]) -> Iterator[str]:
    """The templates that one may use. A computed name stands for all that start as it does."""
    uses = tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport))
    pending = [node.template for node in uses]  # type: ignore[attr-defined]
    while pending:
        name = pending.pop()
        if isinstance(name, nodes.CondExpr):
            pending += filter(None, [name.expr1, name.expr2])
            continue
        if isinstance(name, nodes.Const):
            yield name.value
            continue
        start = next((str(each.value) for each in name.find_all(nodes.Const)), "")
        for folder in folders:
            names = (each.relative_to(folder).as_posix() for each in folder.rglob("*.jinja"))
            yield from (each for each in names if each.startswith(start))
