"""YAML as people mean it, with every value's line.

Scalars follow YAML 1.2, so `1e-5` is a number and `no` is a string. The tree is built from parser
events, which lets depth and alias expansion be counted before they cost anything.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from shadergen import limits
from shadergen.diagnostics import LimitError, Location, ShadergenError, Text
from shadergen.files import refuse_merge_conflict

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | float | None] = {
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys([".inf", "+.inf", ".Inf", ".INF"], float("inf")),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], float("-inf")),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], float("nan")),
}
_DECIMAL = re.compile(r"[-+]?[0-9](_?[0-9]){0,80}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,80}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,80}(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Scalar:
    """A YAML scalar: its text as written, and what that means."""

    where: Location
    text: str
    value: bool | int | float | str | None


@dataclass(frozen=True)
class Items:
    """A YAML sequence."""

    where: Location
    items: list[Node]


@dataclass(frozen=True)
class Table:
    """A YAML mapping."""

    where: Location
    entries: dict[Text, Node]


Node = Scalar | Items | Table


def plain_value(text: str) -> bool | int | float | str | None:
    """What an unquoted scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if _DECIMAL.fullmatch(text):
        return int(text)
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return float(text) if _FLOAT.fullmatch(text) else text


def parse(text: str, path: Path) -> Node:
    try:
        return _Builder(text, path).document()
    except yaml.MarkedYAMLError as error:
        refuse_merge_conflict(path, "take one side, and remove the markers")
        mark = error.problem_mark
        line = min(mark.line + 1, text.rstrip().count("\n") + 1) if mark else 0
        if "nesting depth" in str(error.problem):
            # libyaml reads ahead, and met its own, larger limit first.
            _check_depth(limits.YAML_DEPTH + 1, Location(path, line))
        notes = []
        if error.context and error.context_mark and error.context_mark.line + 1 != line:
            notes.append(f"{error.context} that starts on line {error.context_mark.line + 1}")
        notes += _advice(text.split("\n")[max(0, line - 2) : line], str(error.context))
        where = Location(path, line)
        raise ShadergenError(f"invalid YAML: {error.problem}", where, notes) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(0, text.find(chr(max(0, error.character))))) + 1
        raise ShadergenError(f"invalid YAML: {error.reason}", Location(path, line)) from None


def _advice(lines: list[str], context: str) -> list[str]:
    """The likely cause of a syntax error on the last of some lines."""
    line = lines[-1] if lines else ""
    if line.lstrip(" ").startswith("\t"):
        return ["indent with spaces, not tabs"]
    if "\N{NO-BREAK SPACE}" in "".join(lines):
        return ["there is a no-break space here, which YAML does not take for a space"]
    if re.search(r"[\s\[,]\*[*./]", line):
        return ["put a glob that starts with `*` in quotes"]
    if re.search("[\"']", line):
        return ["an expression that starts with a quote must be quoted as a whole"]
    if "flow" in context:
        return ["inside [] or {}, put an expression that has brackets in quotes"]
    return []


class _Builder:
    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.events: Iterator[yaml.Event] = yaml.parse(text, Loader=_LOADER)
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.count = 0

    def document(self) -> Node:
        root: Node | None = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                node = self.node(event, 0, in_flow=False)
                if root is None:
                    root = node
                elif not isinstance(node, Scalar) or node.value is not None:
                    raise ShadergenError("a file holds one YAML document, not several", node.where)
        if root is None:
            raise ShadergenError("this file is empty", Location(self.path))
        return root

    def node(self, event: yaml.Event, depth: int, *, in_flow: bool) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        where = Location(self.path, event.start_mark.line + 1 if event.start_mark else 0)
        _check_depth(depth, where)
        before = self.count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ShadergenError(f"no anchor `&{event.anchor}` is complete before here", where)
            node, size = self.anchors[event.anchor]
            self.grow(size, where)
            _check_depth(depth + _height(node), where)
            return node
        self.grow(1, where)
        if getattr(event, "tag", None):
            raise ShadergenError("YAML tags are not supported; quote a leading `!`", where)
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(event, where, in_flow)
        else:
            flow = bool(getattr(event, "flow_style", False))
            children = []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(child, depth + 1, in_flow=flow))
            is_table = isinstance(event, yaml.MappingStartEvent)
            node = _table(children, where) if is_table else Items(where, children)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.count - before)
        return node

    def grow(self, size: int, where: Location) -> None:
        self.count += size
        _check_count(self.count, where)


def _children(node: Node) -> Iterable[Node]:
    if isinstance(node, Scalar):
        return ()
    return node.items if isinstance(node, Items) else node.entries.values()


def _height(node: Node) -> int:
    return max((1 + _height(child) for child in _children(node)), default=0)


def _check_depth(depth: int, where: Location) -> None:
    if depth > limits.YAML_DEPTH:
        raise LimitError(f"nesting is past the limit of {limits.YAML_DEPTH} levels", where)


def _check_count(count: int, where: Location) -> None:
    if count > limits.YAML_VALUES:
        limit = f"the limit of {limits.YAML_VALUES:,} values"
        raise LimitError(f"with aliases and includes expanded, this is past {limit}", where)


def check_size(root: Node) -> None:
    """Check the size of a tree that was put together from several files."""
    nodes = [root]
    for node in nodes:
        nodes += _children(node)
        _check_count(len(nodes), root.where)


def _scalar(event: yaml.ScalarEvent, where: Location, in_flow: bool) -> Scalar:
    text = event.value
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise ShadergenError("this string holds half of a surrogate pair", where)
    if event.style:
        return Scalar(where, text, Text(text, where))
    if in_flow and text.count("(") > text.count(")"):
        raise ShadergenError(
            f"YAML cut this expression at its comma, after `{text}`; "
            "inside [] or {}, put it in quotes",
            where,
        )
    value = plain_value(text)
    return Scalar(where, text, Text(text, where) if isinstance(value, str) else value)


def _table(children: list[Node], where: Location) -> Table:
    entries: dict[Text, Node] = {}
    inherited: dict[Text, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise ShadergenError("a key must be a name; expressions need no `{{ }}`", key.where)
        if key.text == "<<":
            for table in value.items if isinstance(value, Items) else [value]:
                if not isinstance(table, Table):
                    raise ShadergenError("`<<` merges only mappings", key.where)
                inherited = table.entries | inherited
        elif key.text in entries:
            first = next(name for name in entries if name == key.text)
            message = f"duplicate key `{key.text}`; it is also on line {first.where.line}"
            raise ShadergenError(message, key.where)
        else:
            entries[Text(key.text, key.where)] = value
    return Table(where, inherited | entries)


def spell_yaml(value: object) -> str:
    """A value in YAML's flow style, which reads back as itself."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {spell_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell_yaml, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    plain = isinstance(value, str) and re.fullmatch(r"\w[\w =]*\w|\w", value)
    return (
        plain[0]
        if plain and plain_value(plain[0]) == value
        else json.dumps(value, ensure_ascii=False)
    )
