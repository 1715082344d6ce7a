"""The manifest as its file holds it, with what an op's variants repeat written once.

Each op has `tables`. Where a variant or a pass has a key that names one of them, it holds an index
into that table, or a list of indices for a list. These types are also the file's JSON Schema.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, fields

from shadergen import limits
from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import (
    Binding,
    Condition,
    Count,
    Field,
    File,
    Files,
    Limits,
    Manifest,
    Name,
    Op,
    Params,
    Pass,
    Record,
    Sha256,
    Tensor,
    Value,
    Variant,
)

R = TypeVar("R", bound=Record)

# Where each of a pass's files lies, unless `paths` says otherwise.
_USUAL_PATHS = {
    "wgsl": "wgsl/{op}/{stem}.wgsl",
    "wgsl_naga": "wgsl/{op}/{stem}.naga.wgsl",
    "wgsl_tint": "wgsl/{op}/{stem}.tint.wgsl",
    "glsl": "glsl/{op}/{stem}.comp",
    "spirv": "spirv/{op}/{stem}.spv",
}
_JSON_KEYS = dict(zip(Files.__struct_fields__, Files.__struct_encode_fields__, strict=True))


class StoredFiles(Record):
    """The hash of a pass's shader in each language.

    Paths are in `paths`, or follow from the id of the variant at the index `variant`, and `stem`.
    """

    variant: Count | None = None
    stem: str = ""
    wgsl: Sha256 | None = None
    wgsl_naga: Sha256 | None = None
    wgsl_tint: Sha256 | None = None
    glsl: Sha256 | None = None
    spirv: Sha256 | None = None
    paths: dict[str, str] = {}


class Values(Record):
    """The tables whose entries hold no indices themselves."""

    axes: list[dict[Name, Value]] = []
    tunables: list[dict[Name, Value]] = []
    kernel: list[Name] = []
    features: list[list[Name]] = []
    spirv_features: list[list[Name]] = []
    tint_features: list[list[Name]] = []
    makers: list[list[Name]] = []
    limits: list[Limits] = []
    requires: list[Condition] = []
    when: list[Tree] = []
    let: list[dict[Name, Tree]] = []
    inputs: list[dict[Name, Tensor]] = []
    outputs: list[dict[Name, Tensor]] = []
    scratch: list[dict[Name, Tensor]] = []
    bindings: list[Binding] = []
    fields: list[Field] = []
    workgroups: list[list[Tree]] = []
    files: list[StoredFiles] = []


_TABLES = frozenset({*Values.__struct_fields__, "params"})
# The keys that hold an index for each item. Variants share items far more often than whole lists.
_ITEMISED = frozenset({"requires", "when", "let", "bindings", "fields"})


def _stored_type(
    kind: type[Record], indexed: Iterable[str], without: str = "", **types: Any
) -> Any:
    """A record with indices under the keys `indexed`, and with these other `types`."""
    own = {each.name: each for each in fields(kind) if each.name != without}
    declared: list[Any] = []
    for name, each in own.items():
        if name in types:
            declared.append((name, types.pop(name)))
        elif name not in indexed:
            default = msgspec.field(default=each.default, default_factory=each.default_factory)  # type: ignore[call-overload]
            declared.append((name, each.type, default))
        elif name in _ITEMISED:
            declared.append((name, list[Count], []))
        else:
            declared.append((name, Count) if each.required else (name, Count | None, None))
    return msgspec.defstruct(
        kind.__name__,
        [*declared, *types.items()],
        bases=(Record,),
        kw_only=True,
        namespace={"__doc__": kind.__doc__},
    )


StoredParams = _stored_type(Params, _TABLES)
Layout = _stored_type(Pass, _TABLES, without="files")
Layout.__name__, Layout.__doc__ = "Layout", "All of a pass but its files."


class StoredPass(Record):
    """A pass, as an index into the table `layout` and one into `files`."""

    layout: Count
    files: Count


class Tables(Values):
    """The values that an op's variants and passes refer to by index."""

    params: list[StoredParams] = []  # type: ignore[valid-type]
    layout: list[Layout] = []  # type: ignore[valid-type]


_TABLE_KEYS = dict(zip(Tables.__struct_fields__, Tables.__struct_encode_fields__, strict=True))
StoredVariant = _stored_type(Variant, _TABLES, passes=list[StoredPass])
StoredOp = _stored_type(Op, (), variants=list[StoredVariant], tables=Tables)  # type: ignore[valid-type]
StoredManifest = _stored_type(Manifest, (), ops=dict[Name, StoredOp], format=Literal[2])  # type: ignore[valid-type]


def encode_op(name: str, op: Op) -> bytes:
    """An op's JSON. Each variant and each entry of a table has a line, to keep diffs readable."""
    tables: dict[str, dict[bytes, int]] = {key: {} for key in Tables.__struct_fields__}
    ids = {each.id: index for index, each in enumerate(op.variants)}

    def index_of(key: str, value: Any) -> int:
        if key == "params":
            value = StoredParams(**indexed(value))
        entry = msgspec.json.encode(_stored_files(name, value, ids) if key == "files" else value)
        return tables[key].setdefault(entry, len(tables[key]))

    def indexed(record: Record) -> dict[str, Any]:
        values = asdict(record)
        for key, value in values.items():
            if key == "let":
                values[key] = [index_of(key, dict([item])) for item in value.items()]
            elif key in _ITEMISED:
                values[key] = [index_of(key, item) for item in value]
            elif key in _TABLES:
                values[key] = index_of(key, value) if value else None
        return values

    def stored_pass(step: Pass) -> StoredPass:
        values = indexed(step)
        files = values.pop("files")
        return StoredPass(layout=index_of("layout", Layout(**values)), files=files)

    variants = [
        StoredVariant(**indexed(each) | {"passes": list(map(stored_pass, each.passes))})
        for each in op.variants
    ]
    lines = {
        "tables": {_TABLE_KEYS[key]: _a_line_each(table) for key, table in tables.items() if table},
        "variants": _a_line_each(map(msgspec.json.encode, variants)),
    }
    return msgspec.json.encode(StoredOp(**asdict(op) | lines))


def _a_line_each(entries: Iterable[bytes]) -> msgspec.Raw:
    return msgspec.Raw(b"[%s\n]" % b",".join(b"\n" + entry for entry in entries))


def _stored_files(op: str, files: Files, ids: Mapping[str, int]) -> StoredFiles:
    present: dict[str, File] = {key: file for key, file in asdict(files).items() if file}
    # GLSL's name has one suffix, where that of a WGSL dialect has two.
    stem = PurePosixPath((files.glsl or files.present()[0]).path).stem
    stem = stem if files.glsl or files.wgsl else PurePosixPath(stem).stem
    paths = {
        _JSON_KEYS[key]: file.path
        for key, file in present.items()
        if file.path != _USUAL_PATHS[key].format(op=op, stem=stem)
    }
    hashes = {key: file.sha256 for key, file in present.items()}
    # A file is named for a variant, and then perhaps for a pass.
    start = stem if stem in ids else stem.rpartition(".")[0]
    rest = stem.removeprefix(start) if start in ids else stem
    return StoredFiles(ids.get(start), rest, **hashes, paths=paths)


def decode_manifest(text: str) -> Manifest:
    """The manifest in a file's text. Raises `msgspec.DecodeError`.

    Variants that refer to one entry of a table share one object.
    """
    stored = msgspec.json.decode(text, type=StoredManifest)
    ops, size = {}, 0
    for name, op in stored.ops.items():
        expander = _Expander(name, op.tables, [each.id for each in op.variants])
        values = {key: value for key, value in asdict(op).items() if key != "tables"}
        values["variants"] = [expander.variant(each) for each in op.variants]
        ops[name], size = Op(**values), size + expander.size
    # Whatever reads a variant walks all of it, so a small file must not stand for a vast one.
    if size > limits.MANIFEST_BYTES:
        limit = f"the size limit of {limits.MANIFEST_BYTES:,} bytes"
        raise msgspec.ValidationError(f"with its tables expanded, it is over {limit}")
    return Manifest(stored.profile, ops, stored.profile_limits)


class _Expander:
    """Puts an op's table entries in the place of their indices. `size` counts their bytes."""

    def __init__(self, op: str, tables: Tables, ids: list[str]) -> None:
        self._op, self._ids, self.size = op, ids, 0
        self._tables: dict[str, list[Any]] = asdict(tables)
        self._sizes = {
            key: [len(msgspec.json.encode(entry)) for entry in table]
            for key, table in self._tables.items()
        }
        self._tables["files"] = [self._files(each) for each in tables.files]
        self._tables["params"] = [self._expanded(Params, asdict(each)) for each in tables.params]
        self._sizes["params"] = [len(msgspec.json.encode(each)) for each in self._tables["params"]]

    def variant(self, stored: Any) -> Variant:
        passes = [
            self._expanded(Pass, asdict(self._entry("layout", step.layout)) | {"files": step.files})
            for step in stored.passes
        ]
        return self._expanded(Variant, asdict(stored) | {"passes": passes})

    def _expanded(self, kind: type[R], values: dict[str, Any]) -> R:
        for key in _TABLES.intersection(values):
            if key == "let":
                values[key] = {n: t for at in values[key] for n, t in self._entry(key, at).items()}
            elif key in _ITEMISED:
                values[key] = [self._entry(key, index) for index in values[key]]
            elif values[key] is None:
                del values[key]
            else:
                values[key] = self._entry(key, values[key])
        return kind(**values)

    def _entry(self, key: str, index: int) -> Any:
        if index >= len(self._tables[key]):
            raise msgspec.ValidationError(f"in {self._op}, the table `{key}` has no entry {index}")
        self.size += self._sizes[key][index]
        return self._tables[key][index]

    def _files(self, stored: StoredFiles) -> Files:
        if stored.variant is not None and stored.variant >= len(self._ids):
            raise msgspec.ValidationError(f"{self._op} has no variant {stored.variant}")
        stem = ("" if stored.variant is None else self._ids[stored.variant]) + stored.stem
        files = {}
        for key, usual in _USUAL_PATHS.items():
            if digest := getattr(stored, key):
                path = stored.paths.get(_JSON_KEYS[key])
                files[key] = File(path or usual.format(op=self._op, stem=stem), digest)
        return Files(**files)
