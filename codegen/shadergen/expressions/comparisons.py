"""Comparisons of a name with a string, in which a misspelt string is false and no error."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from jinja2 import nodes

from shadergen.diagnostics import SUSPECT_VALUE, Diagnostic, Location, suggest
from shadergen.expressions.expression import Expression


def compared(root: nodes.Node) -> Iterator[tuple[str, str, int]]:
    """Each name and string that are compared by `==`, `!=`, `in` or `not in`, and the line."""
    for test in (root, *root.find_all(nodes.Compare)):
        if not isinstance(test, nodes.Compare):
            continue
        left, operator, right = test.expr, test.ops[0].op, test.ops[0].expr
        if operator in ("eq", "ne"):
            pairs = [(left, right), (right, left)]
        else:
            items = right.items if isinstance(right, nodes.List | nodes.Tuple) else []
            pairs = [(left, item) for item in items]
        for name, word in pairs:
            is_word = isinstance(word, nodes.Const) and isinstance(word.value, str)
            if isinstance(name, nodes.Name) and is_word:
                yield name.name, word.as_const(), word.lineno


def never_equal(
    name: str, word: str, values: Collection[str], where: Location | None
) -> Diagnostic:
    place = "" if where else "--where: "
    message = f"{place}`{name}` is never `{word}`{suggest(word, values)} ({SUSPECT_VALUE})"
    return Diagnostic(message, where, severity="warning")


def suspect_where(source: str, values: Mapping[str, Collection[str]]) -> list[Diagnostic]:
    """Warnings for a `--where`. `values` has all that each axis, tunable and `kernel` can be."""
    return [
        never_equal(name, word, values[name], None)
        for name, word, _ in compared(Expression(source).root.node)
        if name in values and word not in values[name]
    ]
