"""Passing facts along a graph that is built on demand, within functions and across their calls.

A fact is the name of a source, or the id of a parameter. Each node is visited once, however many
questions are asked, and nothing recurses. So the cost follows the size of the code.
"""

from __future__ import annotations

import abc
from collections.abc import Hashable, Iterable

import msgspec

Fact = str | int


class InCall(msgspec.Struct, frozen=True):
    """An input that lies in another function, as one call runs it.

    `call` is the result id of that call, or 0 for every call of the function.
    """

    node: Hashable
    call: int = 0


class Propagation(abc.ABC):
    """A graph whose nodes have the facts of their inputs. Across a call, a parameter is replaced
    by its argument, so two calls of one function are told apart.
    """

    def __init__(self, parameters: Iterable[int]) -> None:
        self._parameter_ids = frozenset(parameters)
        # For each node that has been met, the nodes that take it as an input, and in which call.
        self._users: dict[Hashable, list[tuple[Hashable, int | None]]] = {}
        # These are ordered sets, so that every run names the same source.
        self._facts: dict[Hashable, dict[Fact, None]] = {}
        self._unvisited: list[Hashable] = []
        self._arriving: list[tuple[Hashable, int | None, Fact]] = []

    @abc.abstractmethod
    def inputs(self, node: Hashable) -> Iterable[Hashable]:
        """What a node depends on directly: other nodes, `InCall`s, and the names of sources."""

    @abc.abstractmethod
    def arguments(self, parameter: int, call: int) -> Iterable[Hashable]:
        """The nodes that stand for a parameter in a call, which is given as for `InCall`."""

    def source(self, node: Hashable) -> str | None:
        """A source that a node depends on, in some call of its function."""
        question = InCall(node)
        if question not in self._users:
            self._users[question] = []
            self._link(question, node, 0)
        while self._arriving or self._unvisited:
            if self._arriving:
                self._receive(*self._arriving.pop())
            else:
                self._visit(self._unvisited.pop())
        return next((each for each in self._facts.get(question, ()) if type(each) is str), None)

    def _visit(self, node: Hashable) -> None:
        if type(node) is int and node in self._parameter_ids:
            self._arriving.append((node, None, node))
            return
        for each in self.inputs(node):
            if type(each) is InCall:
                self._link(node, each.node, each.call)
            elif type(each) is str:
                self._arriving.append((node, None, each))
            else:
                self._link(node, each, None)

    def _link(self, user: Hashable, node: Hashable, call: int | None) -> None:
        if (users := self._users.get(node)) is None:
            self._users[node] = [(user, call)]
            self._unvisited.append(node)
            return
        users.append((user, call))
        if node in self._facts:
            self._arriving += [(user, call, fact) for fact in self._facts[node]]

    def _receive(self, node: Hashable, call: int | None, fact: Fact) -> None:
        if call is not None and isinstance(fact, int):
            for argument in self.arguments(fact, call):
                self._link(node, argument, None)
        elif fact not in (known := self._facts.setdefault(node, {})):
            known[fact] = None
            self._arriving += [(user, via, fact) for user, via in self._users[node]]
