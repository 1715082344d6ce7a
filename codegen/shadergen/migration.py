"""What earlier releases stored, turned into what this one reads.

No other module knows an old key, axis or name. Each reader passes what it has read through a
function here, and `upgrade_notes` adds the way forward to an error about a name that is gone.
CHANGELOG.md describes the same changes for users.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Diagnostic, Location, Text
from shadergen.files import library_folder
from shadergen.yaml_document import Items, Node, Scalar, Table

Value = bool | int | float | str

# The axis that gave the norms, softmax and rotary_embedding their views.
_STRIDED = "strided"
_RENAMED_TUNABLES = {"teamHeads": "workgroupHeads", "crewHeads": "laneHeads", "batch": "tileRows"}
# The tunables of matmul's kernel `matrices`, which are now sizes.
_MATRIX_TILES = {
    "square": "128x128x64",
    "tall": "256x64x64",
    "small": "64x64x128",
    "tiny": "32x32x32",
}
_RENAMED_VALUES: dict[tuple[str, object], tuple[str, str]] = {
    **{("tile", old): ("matrixTile", new) for old, new in _MATRIX_TILES.items()},
    **{("shape", side): ("matrixShape", f"{side}x{side}x{side}") for side in (8, 16)},
}

_GLSL_SKELETON = (
    "the row skeleton is now WGSL alone: write the blocks in a .wgsl.jinja that extends "
    "row/skeleton.wgsl.jinja, and give the spec `translate: true`"
)
_UPGRADE_NOTES = {
    _STRIDED: "the norms, softmax and rotary_embedding now always take views: leave `strided` out",
    **{old: f"the tunable `{old}` is now `{new}`" for old, new in _RENAMED_TUNABLES.items()},
    **{f"tile={old}": f"that is now `matrixTile={new}`" for old, new in _MATRIX_TILES.items()},
    "shape": "matmul's `shape` is now `matrixShape`, as in `matrixShape=8x8x8`",
    "weights/syntax.jinja": "a weight format is now written in WGSL alone",
    **dict.fromkeys(
        ("matmul/matrices.yaml", "matmul/matvec.yaml", "matmul/tiled.yaml"),
        "matmul's kernels are now gemm/kernels.yaml; start again from `shadergen init --op matmul`",
    ),
    "elementwise/pass.yaml": "that is now elementwise/kernel.yaml, for tensors of `[dims...]`",
    "bRows": "binary now broadcasts as NumPy does: give `aShape` and `bShape`",
    "row/skeleton.glsl.jinja": _GLSL_SKELETON,
    "row/sweep.glsl.jinja": _GLSL_SKELETON,
    "row/fold.wgsl.jinja": "use `declare_sweep` and `sweep`, from row/sweep.wgsl.jinja",
}

# The library's templates that were translated though their specs did not ask for it.
_TRANSLATED_UNASKED = {
    *("softmax", "glu", "rotary_embedding", "reduce/tile", "ngram/hash", "ngram/present"),
    *("norm/plain", "norm/skip", "norm/group", "embed/norm", "embed/sources", "embed/mask_index"),
}
# Those that `init --op` copied into a project with neither that key nor any GLSL.
_COPIED_WITHOUT_GLSL = {"norm/plain", "norm/skip"}
# What the library's templates now need of a spec: values that it gets unless it defines them,
# and the axis along which x and y are views.
_NEEDED_VALUES: dict[str, dict[str, bool | str]] = {
    "softmax": {"safe": False},
    "norm/skip": {"inPlace": False},
    "norm/group": {"inPlace": False},
    "embed/norm": {"inPlace": False, "readsIds": False},
    "reduce/tile": {
        "fields": '(["peak", "total"] if op == "logsumexp" else [])',
        "resultType": "dtype",
    },
}
_VIEW_AXES = {"softmax": 0, "norm/plain": 0, "rotary_embedding": 1}


def upgrade_notes(name: str) -> list[str]:
    """The step to upgrade, if an unknown name, file or variant id is from an earlier release."""
    words = [word.rstrip("0123456789") for word in name.split("-")]
    return [note for old, note in _UPGRADE_NOTES.items() if old in words]


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """A manifest of format 1, with its variants written out as `pack.manifest` has them.

    Format 1 kept an op that had views, encodings and the like under `extendedOps`, and a part of
    that op under `ops`.
    """
    ops, extended = stored.get("ops"), stored.get("extendedOps", {})
    whole = isinstance(ops, dict) and isinstance(extended, dict)
    return stored | {"ops": dict(sorted((stored["ops"] | extended).items())) if whole else None}


def chosen_values(values: Mapping[Text, Value], known: Collection[str]) -> dict[Text, Value]:
    """The axes or tunables of a tuning file's winner, for a spec that has the names `known`."""
    current: dict[Text, Value] = {}
    for name, value in values.items():
        renamed = _RENAMED_VALUES.get((name, value))
        if renamed and renamed[0] in known:
            current[Text(renamed[0], name.where)] = renamed[1]
        elif name != _STRIDED or name in known:
            current[Text(_current_name(name, known), name.where)] = value
    if list(values) == ["ragged"] and "matrixTile" in known:
        # matmul's kernel `tiled` had one tile.
        [(name, ragged)] = values.items()
        current[Text("tile", name.where)] = "64x64" if ragged else "64x128"
    return current


def _current_name(name: str, known: Collection[str]) -> str:
    renamed = _RENAMED_TUNABLES.get(name)
    return renamed if renamed and renamed in known and name not in known else name


def lock_condition(where: str, known: Collection[str]) -> str | None:
    """A lock file's `where`, for a pack whose axes and tunables are `known`.

    It is None if it tests an axis or a value that is gone.
    """
    words = re.compile(r"""\w+|"[^"]*"|'[^']*'""")
    used = {word.strip("\"'") for word in words.findall(where)}
    gone = {_STRIDED, *(["shape", *_MATRIX_TILES] if "matrixTile" in known else [])}
    if used & gone - set(known):
        return None
    return words.sub(lambda word: _current_name(word[0], known), where)


def lock_variants(ids: Iterable[str], known: Collection[str]) -> list[str]:
    """A lock file's variant ids, for a pack whose ids are `known`."""
    found = []
    for stored in ids:
        # matmul has gained the axis `activation`, after its others.
        named = re.sub(
            r"^matmul-\w+-\w+-f\d\d(-has\w+)*+(?!-(none|relu|gelu))", r"\g<0>-none", stored
        )
        current = named.replace(f"-{_STRIDED}-", "-")
        for old, new in _RENAMED_TUNABLES.items():
            current = current.replace(f"-{old}", f"-{new}")
        # A long id was cut short, and ends in a hash of values that may since have changed.
        start = re.sub(r"-[0-9a-f]{10}$", "", current)
        # With views, rotary_embedding is built at other depths.
        start = re.sub(r"^(rotary_embedding-.*-depth)4$", r"\1", start)
        heirs = [each for each in known if each.startswith(start)] if start != current else []
        heirs = _matmul_heirs(named, known) or heirs
        exact = [each for each in (stored, current) if each in known]
        found += exact[:1] or heirs or [stored]
    return sorted(set(found))


def _matmul_heirs(stored: str, known: Collection[str]) -> list[str]:
    """The variants that serve the calls of one of matmul's, whose ids have gained a tile."""
    if found := re.fullmatch(r"(matmul-matrices-.*)-shape(\d+)-(\w+)", stored):
        start, side, tile = found.groups()
        sizes = r"\d\dx\d+x\d+" if tile == "small" else _MATRIX_TILES.get(tile)
        pattern = f"{re.escape(start)}-{side}x{side}x{side}-{sizes}-"
    elif stored.startswith("matmul-tiled-"):
        pattern = rf"{re.escape(stored)}-\d+x\d+-"
    else:
        return []
    return [each for each in known if re.match(pattern, each)]


def spec(root: Node, find: Callable[[str], Path | None]) -> tuple[Node, list[Diagnostic]]:
    """A spec with its includes merged, and a warning for each thing that had to be changed.

    `find` looks a template's file up in the spec's search folders.
    """
    if not isinstance(root, Table):
        return root, []
    edit = _SpecEdit(root)
    if added := edit.remove("added"):
        edit.warn(added.where, "`added` no longer has any effect", "remove it")
    for template, translates in _templates(root):
        if template not in _TRANSLATED_UNASKED:
            continue
        file = f"{template}.wgsl.jinja"
        shipped = find(file) == library_folder() / "templates" / file
        if shipped:
            _supply_needs(edit, template)
        if translates or edit.get("translate") or find(f"{template}.glsl.jinja"):
            continue
        step = "give the op `translate: true`, or `false` for WGSL alone"
        if shipped:
            edit.warn(template.where, f"`{template}` gets no GLSL unless it is asked for", step)
        elif template in _COPIED_WITHOUT_GLSL:
            edit.set(("translate",), True)
            edit.warn(template.where, f"this copy of `{template}` is translated unasked", step)
    return edit.root, list({each.message: each for each in edit.warnings}.values())


def _supply_needs(edit: _SpecEdit, template: Text) -> None:
    """Fit a copy of one of the library's specs to the library's template as it is now."""
    for name, value in _NEEDED_VALUES.get(template, {}).items():
        if not edit.defines(name):
            edit.set(("derive", name), value)
            what = f"`{template}` now needs `{name}`"
            edit.warn(template.where, what, f"add `{name}: {_spelt(value)}` under `derive`")
    if template not in _VIEW_AXES:
        return
    dense = [
        path
        for path in (("inputs", "x"), ("outputs", "y"))
        if edit.get(*path) and (edit.get("axes", _STRIDED) or not edit.get(*path, "view"))
    ]
    for path in dense:
        edit.remove(*path, "view")
        edit.set((*path, "view", "axis"), _VIEW_AXES[template])
    if edit.remove("axes", _STRIDED):
        edit.set(("derive", _STRIDED), False)
    if dense:
        step = f"give x and y `view: {{axis: {_VIEW_AXES[template]}}}`, with no axis `{_STRIDED}`"
        edit.warn(template.where, f"`{template}` now always takes views", step)


def _scopes(node: Node | None, translates: bool = False) -> Iterator[tuple[Table, bool]]:
    """An op, its kernels and their passes, each with whether `translate` is given for it."""
    if isinstance(node, Table):
        translates = translates or _child(node, "translate") is not None
        yield node, translates
        for inner in (_child(node, "kernels"), _child(node, "passes")):
            for item in inner.items if isinstance(inner, Items) else ():
                yield from _scopes(item, translates)


def _templates(root: Table) -> Iterator[tuple[Text, bool]]:
    for scope, translates in _scopes(root):
        if isinstance(name := _child(scope, "template"), Scalar):
            yield Text(name.text, name.where), translates


def _child(node: Node | None, *path: str) -> Node | None:
    for key in path:
        node = node.entries.get(Text(key, node.where)) if isinstance(node, Table) else None
    return node


class _SpecEdit:
    """Changes to a spec's YAML. They copy what they change, since includes share their nodes."""

    def __init__(self, root: Table) -> None:
        self.root = root
        self.warnings: list[Diagnostic] = []

    def get(self, *path: str) -> Node | None:
        return _child(self.root, *path)

    def defines(self, name: str) -> bool:
        scopes = [scope for scope, _ in _scopes(self.root)]
        return any(_child(s, key, name) for s in scopes for key in ("axes", "tunables", "derive"))

    def set(self, path: tuple[str, ...], value: bool | int | str) -> None:
        self.root = _with(self.root, path, Scalar(self.root.where, _spelt(value), value))

    def remove(self, *path: str) -> Node | None:
        if removed := self.get(*path):
            self.root = _with(self.root, path, None)
        return removed

    def warn(self, where: Location, what: str, step: str) -> None:
        self.warnings.append(Diagnostic(f"{what}; {step}", where, severity="warning"))


def _spelt(value: bool | int | str) -> str:
    return value if isinstance(value, str) else str(value).lower()


def _with(table: Table, path: tuple[str, ...], value: Node | None) -> Table:
    """A copy of a mapping with a value, or with none, at a path of keys."""
    key, entries = Text(path[0], table.where), dict(table.entries)
    if path[1:]:
        inner = entries.get(key)
        value = _with(
            inner if isinstance(inner, Table) else Table(table.where, {}), path[1:], value
        )
    if value is None:
        del entries[key]
    else:
        entries[key] = value
    return Table(table.where, entries)
