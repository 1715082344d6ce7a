"""Opening a pack. What `Pack` hands out is well-formed, so that no consumer checks it again."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError, suggest
from shadergen.dtypes import DTYPES, SCALAR_TYPES, fits
from shadergen.expressions.tree import Kind, Tree, tree_error
from shadergen.files import inside, is_plain_path, read_text, sha256
from shadergen.pack.manifest import FORMAT, MANIFEST, File, Manifest, Op, Pass, Variant


class _Header(msgspec.Struct):
    format: int


class Pack:
    """A pack's folder and its manifest, which is checked as it is opened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = _read_manifest(folder / MANIFEST)

    def op(self, name: str) -> Op:
        ops = self.manifest.ops
        if name not in ops:
            raise ShadergenError(
                f"the pack has no op `{name}`{suggest(name, ops)}",
                notes=[f"it has: {', '.join(ops)}"],
            )
        return ops[name]

    def read(self, file: File) -> bytes:
        """A file's bytes, once they are known to be those that the manifest describes."""
        path = inside(self.folder, file.path)
        if not path.is_file():
            raise ShadergenError("this file of the pack is missing", Location(path))
        with path.open("rb") as opened:
            data = opened.read(min(path.stat().st_size, limits.PACK_FILE_BYTES) + 1)
        if len(data) > limits.PACK_FILE_BYTES:
            message = f"this file is over the size limit of {limits.PACK_FILE_BYTES:,} bytes"
            raise LimitError(message, Location(path))
        if sha256(data) != file.sha256:
            raise ShadergenError(
                "this file does not match its hash in the manifest", Location(path)
            )
        return data


def check_format(found: int, what: str, where: Location) -> None:
    if found != FORMAT:
        advice = "; upgrade shadergen" if found > FORMAT else ""
        raise ShadergenError(
            f"this {what} has format {found}, and this shadergen reads format {FORMAT}{advice}",
            where,
        )


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise ShadergenError(
            f"no pack here: there is no {MANIFEST}; `shadergen build` makes one",
            Location(path.parent),
        )
    text = read_text(path, limits.MANIFEST_BYTES)
    try:
        check_format(msgspec.json.decode(text, type=_Header).format, "pack", Location(path))
        manifest = msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ShadergenError(f"the manifest is damaged: {error}", Location(path)) from None
    for name, op in manifest.ops.items():
        for problem in _op_problems(op):
            raise ShadergenError(f"the manifest is damaged: in {name}, {problem}", Location(path))
    return manifest


def _op_problems(op: Op) -> Iterator[str]:
    integers = {name for name, attribute in op.attributes.items() if attribute.type != "f32"}
    ids = {variant.id for variant in op.variants}
    if not ids or len(ids) != len(op.variants):
        yield "the variants are missing, or two have one id"
    if len({*op.dimensions, *op.attributes, *op.axes}) != sum(
        map(len, (op.dimensions, op.attributes, op.axes))
    ):
        yield "a name is used twice"
    for name, attribute in op.attributes.items():
        if attribute.default is not None and not fits(attribute.default, attribute.type):
            yield f"the default of `{name}` does not fit its type"
    for path in sorted({file.path for file in op.files()}):
        if not is_plain_path(path):
            yield f"`{path[:100]}` is not a plain path inside the pack"
    names_of = {}
    for variant in op.variants:
        names_of[variant.id] = integers | set(variant.binds(op.dimensions))
        for problem in _variant_problems(op, variant, set(names_of[variant.id])):
            yield f"variant {variant.id}: {problem}"
    for preference in op.prefer:
        if preference.variant not in ids:
            yield f"`prefer` names the unknown variant `{preference.variant}`"
        yield from _tree_problems([preference.when], "bool", names_of[preference.variant])


def _tree_problems(trees: list[Tree], kind: Kind, names: set[str]) -> Iterator[str]:
    for tree in trees:
        if found := tree_error(tree, kind, names):
            yield f"an expression is wrong: {found}"


def _let_problems(op: Op, lets: dict[str, Tree], names: set[str]) -> Iterator[str]:
    for name, tree in lets.items():
        yield from _tree_problems([tree], "int", names)
        if name in names or name in op.dimensions or name in op.attributes:
            yield f"the name `{name}` is used twice"
        names.add(name)


def _variant_problems(op: Op, variant: Variant, names: set[str]) -> Iterator[str]:
    if variant.axes.keys() != op.axes.keys():
        yield "its axes are not those of the op"
    tests = [condition.test for condition in variant.requires]
    yield from _tree_problems(tests + variant.when, "bool", names)
    yield from _let_problems(op, variant.let, names)
    for group in (variant.inputs, variant.outputs, variant.scratch):
        for name, tensor in group.items():
            yield from _tree_problems(tensor.shape, "int", names)
            if tensor.alias and (
                tensor.alias not in variant.inputs or group is not variant.outputs
            ):
                yield f"`{name}` has an alias that is not an input"
    if not variant.passes:
        yield "it has no passes"
    for step in variant.passes:
        yield from _pass_problems(op, step, set(names))


def _pass_problems(op: Op, step: Pass, names: set[str]) -> Iterator[str]:
    yield from _let_problems(op, step.let, names)
    if not step.files.present():
        yield "a pass has no files"
    if step.workgroups is not None:
        if len(step.workgroups) not in (1, 3):
            yield "`workgroups` has neither one entry nor three"
        yield from _tree_problems(step.workgroups, "int", names)
    for constant in step.constants:
        if constant.type != "bool" and not fits(constant.value, constant.type):
            yield f"the constant `{constant.name}` does not fit its type"
    if step.params is None:
        return
    for field in step.params.fields:
        if field.value is None:
            continue
        if field.type not in SCALAR_TYPES:
            yield f"the param `{field.name}` has the unknown type `{field.type}`"
        if field.offset + DTYPES[field.type].bytes > step.params.size:
            yield f"the param `{field.name}` lies past the end of the params"
        if isinstance(field.value, int | float):
            if isinstance(field.value, bool) or not fits(field.value, field.type):
                yield f"the param `{field.name}` does not fit its type"
        elif isinstance(field.value, str) and field.value in op.attributes:
            if op.attributes[field.value].type == "f32" and field.type != "f32":
                yield f"the param `{field.name}` cannot hold a float attribute"
        else:
            yield from _tree_problems([field.value], "int", names)
