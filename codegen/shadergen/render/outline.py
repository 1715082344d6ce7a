"""What a template's source says that rendering would pass over in silence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from jinja2 import nodes

from shadergen.diagnostics import Location, ShadergenError, shown, suggest
from shadergen.expressions.comparisons import compared


@dataclass(frozen=True)
class Outline:
    """A template's inheritance, and its `comparisons` of a spec's values with strings.

    `parents` are the templates that it may extend, and `fills` has the line of each block that
    takes effect only if a parent has it. `blocks` are all that it defines or calls.
    """

    path: Path
    parents: list[str]
    fills: dict[str, int]
    blocks: set[str]
    comparisons: list[tuple[str, str, int]]


def outline_of(template: nodes.Template, path: Path) -> Outline:
    kinds = (nodes.Extends, nodes.Block, nodes.Name, nodes.Getattr, nodes.Compare)
    parents, blocks, own, called = [], set(), set(), set()
    comparisons: list[tuple[str, str, int]] = []
    for node in template.find_all(kinds):
        match node:
            case nodes.Extends(template=name):
                names = (name, *name.find_all(nodes.Const))
                parents += [each.value for each in names if isinstance(each, nodes.Const)]
            case nodes.Block(name=block):
                blocks.add(block)
            case nodes.Getattr(node=nodes.Name(name="self"), attr=block):
                called.add(block)
            case nodes.Name(name=variable, ctx="store" | "param"):
                own.add(variable)
            case nodes.Compare():
                comparisons += compared(node)
    outermost = _outermost_blocks(template) if parents else ()
    fills = {each.name: each.lineno for each in outermost if each.name not in called}
    comparisons = [each for each in comparisons if each[0] not in own]
    return Outline(path, parents, fills, blocks | called, comparisons)


def _outermost_blocks(node: nodes.Node) -> Iterator[nodes.Block]:
    for child in node.iter_child_nodes():
        if isinstance(child, nodes.Block):
            yield child
        elif isinstance(child, nodes.Stmt):
            yield from _outermost_blocks(child)


def check_blocks(outlines: Mapping[str, Outline]) -> None:
    """Raise for a block that no parent has, which Jinja would drop. `outlines` are by name."""
    for outline in (each for each in outlines.values() if each.fills):
        names = list(outline.parents)
        for name in names:
            names += (
                [each for each in outlines[name].parents if each not in names]
                if name in outlines
                else []
            )
        ancestors = [outlines[name] for name in names if name in outlines]
        known = set[str]().union(*(each.blocks for each in ancestors))
        for block, line in outline.fills.items():
            if ancestors and block not in known:
                raise ShadergenError(
                    f"no template that this one extends has the block `{block}`"
                    + suggest(block, known),
                    Location(outline.path, line),
                    [
                        f"it extends {', '.join(shown(each.path) for each in ancestors)}",
                        "if one of those is an older copy of the library's, delete it",
                    ],
                )
