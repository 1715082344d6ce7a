"""Finding the groups of nodes that one call can replace. fusions.py says which those are.

A pattern describes a value by how it is made:

    ("Add:sum", a, b)   by a node with these first inputs, which the match knows as `sum`
    [a, b]              by the first of these that fits
    "x"                 in any way. `~x` depends on an input's values, and `=x` does not
    0.5                 it is that constant
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shadergen.runtime import Tensor

from .graph import Array, Graph, Node
from .recorder import Value
from .table import HANDLERS, Declined, F

Pattern = str | float | tuple[Any, ...] | list[Any]
Found = dict[str, str | Node]
Fusion = Callable[[Any, "Match"], Tensor | list[Tensor]]

FUSIONS: list[tuple[Pattern, Fusion]] = []
# For a fusion, one that takes all its matches that have the same `x` and otherwise only constants.
JOINT: dict[Fusion, Fusion] = {}


def fuses(pattern: Pattern) -> Callable[[F], F]:
    """Register a fusion. Of two that want a node, the earlier gets it."""

    def register(function: F) -> F:
        FUSIONS.append((pattern, function))
        return function

    return register


@dataclass(frozen=True, eq=False)
class Match:
    """The nodes that a pattern has met, in order, and what its names stand for."""

    function: Fusion
    nodes: list[Node]
    found: Found
    needs: list[str]
    outputs: list[str]
    scope: Mapping[str, Value]
    parts: Sequence[Match] = ()

    def within(self, scope: Mapping[str, Value]) -> Match:
        return replace(self, scope=scope, parts=[each.within(scope) for each in self.parts])

    def __contains__(self, name: str) -> bool:
        return name in self.found

    def __getitem__(self, name: str) -> Value:
        return self.scope[str(self.found[name])]

    def node(self, name: str) -> Node:
        node = self.found[name]
        assert isinstance(node, Node)
        return node

    def array(self, name: str) -> Array:
        if isinstance(value := self[name], Tensor):
            raise Declined
        return value

    def number(self, name: str, default: float = 1) -> float:
        return float(self.array(name).item()) if name in self else default

    def constant_input(self, name: str, index: int) -> Array | None:
        """An input of a node, which the host must know, or None if the node has none."""
        own = "".join(self.node(name).inputs[index : index + 1])
        if isinstance(value := self.scope[own] if own else None, Tensor):
            raise Declined
        return value


def fuse(graph: Graph) -> list[Node | Match]:
    """A graph's steps: a match in the place of its last node, and each node that is in none."""
    matcher, taken = _Matcher(graph), dict[Node, Match]()
    for pattern, function in FUSIONS:
        for root in reversed(graph.nodes):
            for found in () if root in taken else matcher.fit(pattern, root.outputs[0], {}):
                nodes = {each for each in found.values() if isinstance(each, Node)}
                if nodes and taken.keys().isdisjoint(nodes) and matcher.is_closed(nodes, root):
                    ordered = sorted(nodes, key=matcher.places.__getitem__)
                    made = {name for node in nodes for name in node.outputs}
                    needs = [name for node in ordered for name in node.needs if name not in made]
                    match = Match(function, ordered, found, needs, root.outputs[:1], {})
                    taken.update(dict.fromkeys(nodes, match))
                    break
    kept = (node for node in graph.nodes if node not in taken or taken[node].nodes[-1] is node)
    return [taken.get(node, node) for node in kept]


def side_by_side(steps: Sequence[Node | Match], graph: Graph) -> list[Node | Match]:
    """The steps, with those that `JOINT` can take together made one, in the place of the first."""
    groups: dict[object, list[Any]] = defaultdict(list)
    for step in steps:
        alone = {name for name in step.needs if name not in graph.constants}
        if isinstance(step, Match) and step.function in JOINT and alone == {step.found["x"]}:
            groups[step.function, *alone].append(step)
        else:
            groups[step].append(step)
    return [_joined(group) if len(group) > 1 else group[0] for group in groups.values()]


def _joined(parts: Sequence[Match]) -> Match:
    nodes = [node for each in parts for node in each.nodes]
    needs = [name for each in parts for name in each.needs]
    outputs = [each.outputs[0] for each in parts]
    return Match(JOINT[parts[0].function], nodes, parts[0].found, needs, outputs, {}, parts)


class _Matcher:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.places = {node: place for place, node in enumerate(graph.nodes)}
        self.makers = {node.outputs[0]: node for node in graph.nodes}
        self.readers: dict[str, set[Node | None]] = defaultdict(set)
        for node in graph.nodes:
            for name in node.needs:
                self.readers[name].add(node)
        for name in graph.outputs:
            self.readers[name].add(None)

    def is_closed(self, nodes: set[Node], root: Node) -> bool:
        """Whether nothing else reads what these nodes make, but for the root's first output."""
        inner = {name for node in nodes for name in node.outputs} - {root.outputs[0]}
        return all(self.readers[name] <= nodes for name in inner)

    def fit(self, pattern: Pattern, name: str, found: Found) -> Iterator[Found]:
        """Each way in which a pattern describes the value `name`, given what is `found` so far."""
        if isinstance(pattern, list):
            for each in pattern:
                yield from self.fit(each, name, found)
        elif isinstance(pattern, tuple):
            yield from self._fit_node(pattern, self.makers.get(name), found)
        elif isinstance(pattern, str):
            key, other_kind = pattern.lstrip("=~"), "=" if name in self.graph.varying else "~"
            if found.get(key, name) == name and not pattern.startswith(other_kind):
                yield found | {key: name}
        elif (
            array := self.graph.constants.get(name)
        ) is not None and array.size == 1 >= array.ndim:
            tolerance = 1e-3 if array.dtype == "f2" else 1e-6
            if array.dtype.kind in "fi" and math.isclose(array.item(), pattern, rel_tol=tolerance):
                yield found

    def _fit_node(
        self, pattern: tuple[Any, ...], node: Node | None, found: Found
    ) -> Iterator[Found]:
        op, _, key = pattern[0].partition(":")
        if not node or node.op != op or len(node.inputs) < len(pattern) - 1:
            return
        key = key or f"node {self.places[node]}"
        if found.get(key, node) is not node or HANDLERS[op].objection(node.attributes, None):
            return
        for inputs in [node.inputs, node.inputs[::-1]] if op in ("Add", "Mul") else [node.inputs]:
            ways = [found | {key: node}]
            for part, name in zip(pattern[1:], inputs, strict=False):
                ways = [way for each in ways for way in self.fit(part, name, each)]
            yield from ways
