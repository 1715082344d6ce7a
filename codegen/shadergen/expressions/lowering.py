"""From an expression to a run-time tree, with build-time values computed."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from jinja2 import nodes

from shadergen import limits
from shadergen.expressions import tree as trees
from shadergen.expressions.bounds import LIMIT_ERRORS, Overrun, bounded
from shadergen.expressions.expression import Expression, Fragment
from shadergen.expressions.formula import INTEGER, OPERATORS, Formula, formula_error, integer_trees
from shadergen.expressions.sandbox import FUNCTIONS
from shadergen.expressions.tree import Kind, Tree

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}

_LONGEST_CHAIN = 16

_fragment = functools.cache(Fragment)
_lowered: dict[tuple[str, str, Kind | None], Tree] = {}


@dataclass(frozen=True)
class _Known:
    """A build-time value met on the way. Unlike a tree, it may be of any type."""

    value: Any


_Term = Tree | _Known


def lower(
    expression: Expression,
    values: Mapping[str, Any],
    runtime: Mapping[str, Tree],
    kind: Kind | None = None,
) -> Tree:
    """The tree for an expression.

    `runtime` gives the tree for which each run-time name stands, and a list's length as `NAME[]`.
    """
    used = repr([(values.get(n), runtime.get(n), runtime.get(f"{n}[]")) for n in expression.names])
    key = (expression.source, used, kind)
    if key not in _lowered:
        try:
            with bounded():
                term = _Lowering(values, runtime).term(expression.root.node)
                tree = {"int": _integer, "bool": _boolean, None: _tree}[kind](term)
            if any(True for _ in islice(trees.leaves(tree), limits.EXPRESSION_NODES, None)):
                raise Overrun(f"it is over the limit of {limits.EXPRESSION_NODES:,} terms")
            if problem := trees.tree_error(tree, trees.kind_of(tree), trees.names_in(tree)):
                raise ValueError(problem)
        except (Exception, *LIMIT_ERRORS) as error:
            raise expression.failure(error) from None
        _lowered[key] = tree
    return _lowered[key]


def has_floats(expression: Expression, floats: Collection[str]) -> bool:
    """Whether an expression holds a float literal, or one of these float attributes."""
    root = expression.root.node
    literals = (each.value for each in root.find_all(nodes.Const))
    named = any(name.partition("[")[0] in expression.names for name in floats)
    return named or any(isinstance(value, float) for value in literals)


def lower_formula(
    expression: Expression,
    values: Mapping[str, Any],
    runtime: Mapping[str, Tree],
    floats: Collection[str],
) -> Formula:
    """The formula for a float expression. `floats` are the f32 attributes that it may use."""
    try:
        with bounded():
            formula = _Lowering(values, runtime).formula(expression.root.node, floats)
        names = {name for tree in integer_trees(formula) for name in trees.names_in(tree)}
        if problem := formula_error(formula, floats, names):
            raise ValueError(problem)
    except (Exception, *LIMIT_ERRORS) as error:
        raise expression.failure(error) from None
    return formula


def _tree(term: _Term) -> Tree:
    if not isinstance(term, _Known):
        return term
    if not isinstance(term.value, int):
        raise TypeError(f"a run-time value is an integer or a boolean, and {term.value!r} is not")
    return term.value


def _integer(term: _Term) -> Tree:
    tree = _tree(term)
    if isinstance(tree, bool):
        return int(tree)
    return ["if", tree, 1, 0] if trees.kind_of(tree) == "bool" else tree


def _boolean(term: _Term) -> Tree:
    if isinstance(term, _Known):
        return bool(term.value)
    return term if trees.kind_of(term) == "bool" else ["!=", term, 0]


def _is_boolean(term: _Term) -> bool:
    return trees.kind_of(_tree(term)) == "bool"


def _apply(head: str, left: _Term, right: _Term) -> _Term:
    if isinstance(left, _Known) and isinstance(right, _Known):
        return _Known((trees.ARITHMETIC | trees.COMPARISONS)[head](left.value, right.value))
    first, second = _integer(left), _integer(right)
    # What is left of `width // vector` or `width % vector == 0` when the vector is 1.
    if second == 1 and head in ("*", "//", "ceilDiv"):
        return first
    if second == 1 and head == "%" and isinstance(first, str):
        return _Known(0)
    return [head, first, second]


def _choose(test: _Term, then: _Term, otherwise: _Term) -> _Term:
    if isinstance(test, _Known):
        return then if test.value else otherwise
    choice = ["if", _boolean(test), _integer(then), _integer(otherwise)]
    return ["!=", choice, 0] if _is_boolean(then) and _is_boolean(otherwise) else choice


def _connect(head: str, left: _Term, right: _Term) -> _Term:
    """Jinja's `and` and `or`, which give one of their operands."""
    if isinstance(left, _Known) or not (_is_boolean(left) and _is_boolean(right)):
        return _choose(left, right, left) if head == "and" else _choose(left, left, right)
    return left if right == _Known(head == "and") else [head, left, _tree(right)]


class _Lowering:
    """The walk over Jinja's syntax tree that builds a run-time tree or a formula."""

    def __init__(self, values: Mapping[str, Any], runtime: Mapping[str, Tree]) -> None:
        self.values = values
        self.runtime = runtime

    def term(self, node: nodes.Expr) -> _Term:
        fragment = _fragment(node)
        if all(name in self.values for name in fragment.names):
            return _Known(fragment.value(self.values))
        match node:
            case nodes.Name(name=name):
                return self._named(name)
            case nodes.Getitem(node=nodes.Name(name=name)) if f"{name}[]" in self.runtime:
                return self._named(self._item(name, node.arg))
            case nodes.Neg():
                return _apply("-", _Known(0), self.term(node.node))
            case nodes.And() | nodes.Or():
                left = self.term(node.left)
                if isinstance(left, _Known) and bool(left.value) == (node.operator == "or"):
                    return left
                return _connect(node.operator, left, self.term(node.right))
            case nodes.Not():
                return _negate(self.term(node.node))
            case nodes.CondExpr(expr2=nodes.Expr() as otherwise):
                test = self.term(node.test)
                if isinstance(test, _Known):
                    return self.term(node.expr1 if test.value else otherwise)
                return _choose(test, self.term(node.expr1), self.term(otherwise))
            case nodes.BinExpr() if node.operator in trees.ARITHMETIC:
                return _apply(node.operator, self.term(node.left), self.term(node.right))
            case nodes.Div():
                raise TypeError("`/` gives a fraction; use `//` or `ceilDiv`")
            case nodes.Compare():
                return self._comparison(node)
            case nodes.Call(node=nodes.Name(name="magicNumber"), args=arguments):
                if len(arguments) != 1:
                    raise TypeError("`magicNumber` takes one argument")
                return ["magicNumber", _integer(self.term(arguments[0]))]
            case nodes.Call(
                node=nodes.Name(name=name), kwargs=[], dyn_args=None, dyn_kwargs=None
            ) if name in FUNCTIONS:
                if len(node.args) < 2 or (name == "ceilDiv" and len(node.args) > 2):
                    raise TypeError(f"`{name}` takes two arguments")
                return functools.reduce(functools.partial(_apply, name), map(self.term, node.args))
        raise TypeError(
            "a run-time value may meet only + - * // %, comparisons, `in [...]`, "
            "`and`, `or`, `not`, `if ... else`, `ceilDiv`, `min`, `max` and `magicNumber`"
        )

    def _named(self, name: str) -> _Term:
        if name not in self.runtime and f"{name}[0]" in self.runtime:
            raise TypeError(f"`{name}` is a list; take one item, such as `{name}[0]`")
        if name not in self.runtime:
            raise NameError(f"`{name}` has no integer value in this variant")
        tree = self.runtime[name]
        return _Known(tree) if isinstance(tree, int) else tree

    def _item(self, name: str, index: nodes.Expr) -> str:
        """The name of a list's item. As in Python, a negative index counts from the end."""
        place, count = self.term(index), self.runtime[f"{name}[]"]
        assert isinstance(count, int)
        if not isinstance(place, _Known) or type(place.value) is not int:
            raise TypeError(f"an index into `{name}` must be an integer that the build knows")
        if not -count <= place.value < count:
            raise IndexError(f"`{name}` has {count} items, and none at {place.value}")
        return trees.item_names(name, count)[place.value]

    def formula(self, node: nodes.Expr, floats: Collection[str]) -> Formula:
        if all(name in self.values for name in _fragment(node).names):
            value = _fragment(node).value(self.values)
            if not isinstance(value, int | float):
                raise TypeError(f"{value!r} is not a number")
            return float(value)
        match node:
            case nodes.Name(name=name) if name in floats:
                return str(name)
            case nodes.Getitem(node=nodes.Name(name=name)) if f"{name}[0]" in floats:
                return self._item(name, node.arg)
            case nodes.Neg():
                return ["*", -1.0, self.formula(node.node, floats)]
            case nodes.BinExpr() if node.operator in OPERATORS:
                return [
                    node.operator,
                    *(self.formula(each, floats) for each in (node.left, node.right)),
                ]
            case nodes.Call(node=nodes.Name(name="min" | "max" as name), args=[left, right]):
                return [name, self.formula(left, floats), self.formula(right, floats)]
            case nodes.CondExpr(expr2=nodes.Expr() as otherwise) if isinstance(
                test := self.term(node.test), _Known
            ):
                return self.formula(node.expr1 if test.value else otherwise, floats)
        return [INTEGER, _integer(self.term(node))]

    def _comparison(self, node: nodes.Compare) -> _Term:
        result: _Term = _Known(True)
        left = node.expr
        for operand in node.ops:
            if operand.op in _COMPARISONS:
                link = _apply(_COMPARISONS[operand.op], self.term(left), self.term(operand.expr))
            else:
                items = self._items(operand.expr)
                link = _any([_apply("==", self.term(left), item) for item in items])
                link = _negate(link) if operand.op == "notin" else link
            result, left = _connect("and", result, link), operand.expr
        return result

    def _items(self, node: nodes.Expr) -> list[_Term]:
        if isinstance(node, nodes.List | nodes.Tuple):
            return [self.term(item) for item in node.items]
        whole = self.term(node)
        if not isinstance(whole, _Known) or not isinstance(whole.value, list | tuple):
            raise TypeError("`in` needs a list on its right")
        return [_Known(item) for item in whole.value]


def _any(terms: list[_Term]) -> _Term:
    """The terms joined by `or`. A long list is halved, to keep the tree within its depth limit."""
    if len(terms) > _LONGEST_CHAIN:
        return _connect("or", _any(terms[: len(terms) // 2]), _any(terms[len(terms) // 2 :]))
    start: _Term = _Known(False)
    return functools.reduce(functools.partial(_connect, "or"), terms, start)


def _negate(term: _Term) -> _Term:
    return _Known(not term.value) if isinstance(term, _Known) else ["not", _boolean(term)]
