"""The type checker's rules for names and expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import (
    builtins,
    constructors,
    operators,
    subgroup_matrices,
    syntax,
    types,
)
from shadergen.translate.wgsl.check_types import (
    GENERATOR,
    check_depth,
    is_predeclared,
    resolve,
    undefined,
)
from shadergen.translate.wgsl.conversions import coerce, concretize
from shadergen.translate.wgsl.literals import read_literal
from shadergen.translate.wgsl.scopes import Scopes
from shadergen.translate.wgsl.typed import Expr, Stage, Symbol, node
from shadergen.translate.wgsl.types import Pointer, Type


class ExpressionChecker:
    """The checker of expressions. `reads` and `writes` gather the variables that they touch."""

    def __init__(self, module: Mapping[str, Symbol]) -> None:
        self.scopes = Scopes(module)
        self.lookup = self.scopes.visible.get
        self.used: set[str | int] = set()
        self.reads: set[str | int] = set()
        self.writes: set[str | int] = set()
        self._scalars = 0

    def value(self, written: syntax.Expression) -> Expr:
        """An expression whose value is needed, so that a reference is loaded."""
        found = _RULES[type(written)](self, written)
        if found.root:
            return self.load(found)
        if found.type is types.VOID:
            raise SourceError("this function returns no value", found.token)
        if found.value is not None and type(found.type) is types.Array:
            self._count_scalars(found)
        return found

    def load(self, found: Expr) -> Expr:
        root = found.root
        if root is None or type(found.type) is Pointer:
            return found
        if not types.is_constructible(found.type):
            raise SourceError(f"`{found.type}` cannot be read as a value", found.token)
        made = node("load", found.type, found.token, (found,))
        if root.writable:
            made.reads |= {root.key}
            self.reads.add(root.key)
        return made

    def expression(self, written: syntax.Expression) -> Expr:
        return _RULES[type(written)](self, written)

    def _literal(self, written: syntax.Literal) -> Expr:
        return read_literal(written.text, written.token)

    def _binary(self, written: syntax.Binary) -> Expr:
        # A long sum leans left, so its left side is walked without recursion.
        chain = [written]
        while type(left := chain[-1].left) is syntax.Binary:
            chain.append(left)
        found = self.value(left)
        for link in reversed(chain):
            found = operators.binary(link.operator, found, self.value(link.right))
        return found

    def _unary(self, written: syntax.Unary) -> Expr:
        if written.operator in ("&", "*"):
            return _indirection(written.operator, self.expression(written.operand), written.token)
        return operators.unary(written.operator, self.value(written.operand), written.token)

    def _parenthesized(self, written: syntax.Parenthesized) -> Expr:
        found = self.expression(written.inner)
        made = node("parentheses", found.type, written.token, (found,))
        made.value, made.root = found.value, found.root
        return made

    def _member(self, written: syntax.Member) -> Expr:
        found = self._composite(written.base)
        if len(written.name) > 1 and type(found.type) is types.Vector:
            # A swizzle of several components is a value, and no place to store to.
            found = self.load(found)
        return operators.member(found, written.name, written.name_token)

    def _index(self, written: syntax.Index) -> Expr:
        found, position = self._composite(written.base), self.value(written.index)
        if position.value is None and types.scalar_of(found.type) in types.ABSTRACT:
            self._count_scalars(found)
        return operators.index(found, position)

    def _composite(self, written: syntax.Expression) -> Expr:
        """What is indexed, or has its member taken. WGSL lets a pointer stand for its target."""
        found = self.expression(written)
        return _indirection("*", found, found.token) if type(found.type) is Pointer else found

    def _name(self, written: syntax.Name) -> Expr:
        symbol = self.lookup(written.name)
        if symbol is None and not is_predeclared(written.name):
            raise undefined(written)
        if symbol is None or symbol.keyword in ("fn", "struct", "alias"):
            raise SourceError(f"`{written.name}` is not a value", written.token)
        self.used.add(symbol.key)
        root = symbol if symbol.space else symbol.root
        return Expr(
            "name", symbol.type, written.token, (), "", symbol.stage, symbol.value, symbol, root
        )

    def _call(self, written: syntax.Call) -> Expr:
        token, callee = written.token, written.callee
        name, symbol = callee.name, self.lookup(callee.name)
        if symbol is None and not is_predeclared(name):
            raise undefined(callee)
        arguments = list(map(self.value, written.arguments))
        if symbol and symbol.keyword == "fn":
            made = _call_function(symbol, arguments, token)
        elif symbol is None and name in builtins.FUNCTIONS:
            made = builtins.call(name, arguments, token)
        elif symbol is None and name in subgroup_matrices.FUNCTIONS:
            made = subgroup_matrices.call(callee, arguments, self.type)
        elif symbol is None and name == "bitcast" and len(callee.template) == 1:
            return constructors.bitcast(self.type(callee.template[0]), arguments, token)
        else:
            inferred = symbol is None and not callee.template and GENERATOR.fullmatch(name)
            type = constructors.infer(name, arguments, token) if inferred else self.type(callee)
            check_depth(type, token)
            made = constructors.construct(type, arguments, token)
            return made if arguments else self._count_scalars(made)
        self.reads |= made.reads
        self.writes |= made.writes
        return made

    def _count_scalars(self, constant: Expr) -> Expr:
        """A short name can stand for a large constant, so the work on those is bounded."""
        self._scalars += types.scalar_count(constant.type)
        if self._scalars > limits.DECLARATION_SCALARS:
            message = f"one declaration's constants may hold {limits.DECLARATION_SCALARS:,} scalars"
            raise SourceError(f"{message} at most", constant.token)
        return constant

    def integer(self, written: syntax.Expression, least: int, latest: Stage = Stage.CONST) -> Expr:
        """A constant such as a length or a binding. With `latest`, overrides may decide it."""
        found = self.value(written)
        if found.type not in types.INTEGERS or found.stage > latest:
            raise SourceError("expected a constant integer", found.token)
        if found.stage is Stage.CONST and found.value is None:
            raise SourceError("the translator cannot compute this constant", found.token)
        if found.stage is Stage.CONST and found.value < least:
            raise SourceError(f"expected at least {least}, found {found.value}", found.token)
        return concretize(found)

    def type(self, written: syntax.Expression, lengths: list[Expr] | None = None) -> Type:
        return resolve(self, written, lengths)


_RULES: dict[type, Callable[[ExpressionChecker, Any], Expr]] = {
    syntax.Name: ExpressionChecker._name,
    syntax.Literal: ExpressionChecker._literal,
    syntax.Binary: ExpressionChecker._binary,
    syntax.Unary: ExpressionChecker._unary,
    syntax.Parenthesized: ExpressionChecker._parenthesized,
    syntax.Member: ExpressionChecker._member,
    syntax.Index: ExpressionChecker._index,
    syntax.Call: ExpressionChecker._call,
}


def _indirection(operator: str, operand: Expr, token: int) -> Expr:
    type: Type
    if operator == "&" and operand.root and operand.is_reference:
        type = Pointer(operand.root.space, operand.type)
    elif operator == "*" and isinstance(operand.type, Pointer):
        type = operand.type.target
    else:
        raise SourceError(f"there is no `{operator}` for a value of `{operand.type}`", token)
    made = node("indirection", type, token, (operand,), operator)
    made.root = operand.root
    return made


def _call_function(function: Symbol, arguments: list[Expr], token: int) -> Expr:
    if len(arguments) != len(function.parameters):
        wanted = f"{len(function.parameters)} argument{'s' * (len(function.parameters) != 1)}"
        raise SourceError(f"`{function.name}` takes {wanted}, not {len(arguments)}", token)
    operands = list(map(coerce, arguments, function.parameters))
    made = node("call", function.type, token, operands)
    made.symbol, made.stage = function, function.stage
    if function.reads or function.writes:
        made.touch(function.reads, function.writes)
    for position in function.read_parameters:
        if (root := operands[position].root) and root.writable:
            made.reads |= {root.key}
    for position in function.written_parameters:
        if root := operands[position].root:
            made.writes |= {root.key}
    return made
