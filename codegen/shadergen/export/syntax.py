"""Run-time expressions in a host language, with every operation checked."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass

from shadergen.export.layouts import VIEWS
from shadergen.expressions.formula import INTEGER, Formula
from shadergen.expressions.tree import ARITHMETIC, Tree

_FUNCTIONS = {"+": "add", "-": "sub", "*": "mul", "//": "div", "%": "rem", "ceilDiv": "ceil_div"}
_REAL_FUNCTIONS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv", "**": "fpow"}
_REAL_FUNCTIONS |= {"min": "fmin", "max": "fmax"}
_CONNECTIVES = {"and": "&&", "or": "||"}


@dataclass(frozen=True)
class HostSyntax:
    """How a language writes each kind of node. `checked` calls a function that may refuse.

    In a formula, `real` calls such a function on doubles, `real_attribute` reads an f32 attribute,
    and `to_real` converts an integer expression.
    """

    number: Callable[[int], str]
    magic: str
    local: Callable[[str], str]
    attribute: Callable[[str], str]
    checked: Callable[[str, str, str], str]
    extremum: str
    choice: str
    real: str
    real_attribute: Callable[[str], str]
    to_real: str
    compare: Callable[[Tree, str, str], str] | None = None
    end_of_index: str = "]"

    def spell(self, tree: Tree, attributes: Container[str]) -> str:
        def plain(node: Tree) -> str:
            return self.spell(node, attributes)

        def grouped(node: Tree, loose: Container[str]) -> str:
            return f"({plain(node)})" if _head(node) in loose else plain(node)

        if isinstance(tree, bool):
            return str(tree).lower()
        if isinstance(tree, int):
            return self.number(tree)
        if isinstance(tree, str):
            if tree.startswith(VIEWS):
                return tree.replace("]", self.end_of_index)
            return self.attribute(tree) if tree in attributes else self.local(tree)
        head, *operands = tree
        if head in _FUNCTIONS:
            return self.checked(_FUNCTIONS[head], *map(plain, operands))
        if head in ARITHMETIC:
            return self.extremum.format(head, *map(plain, operands))
        if head == "if":
            return self.choice.format(*map(plain, operands))
        if head == "magicNumber":
            return self.magic.format(plain(operands[0]))
        if head == "not":
            return f"!({plain(operands[0])})"
        if head in _CONNECTIVES:
            others = _CONNECTIVES.keys() - {head}
            return f" {_CONNECTIVES[head]} ".join(grouped(each, others) for each in operands)
        left, right = (grouped(each, {"if"}) for each in operands)
        return self.compare(tree, left, right) if self.compare else f"{left} {head} {right}"

    def spell_formula(self, formula: Formula, attributes: Container[str]) -> str:
        if isinstance(formula, str):
            return self.real.format("finite", self.real_attribute(formula))
        if not isinstance(formula, list):
            return repr(float(formula))
        head, *operands = formula
        if head == INTEGER:
            return self.to_real.format(self.spell(operands[0], attributes))
        arguments = ", ".join(self.spell_formula(each, attributes) for each in operands)
        return self.real.format(_REAL_FUNCTIONS[head], arguments)


def _head(tree: Tree) -> str:
    return tree[0] if isinstance(tree, list) else ""
