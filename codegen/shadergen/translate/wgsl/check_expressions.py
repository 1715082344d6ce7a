"""The type checker's rules for names, expressions and written types."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import builtins, constructors, operators, syntax, types
from shadergen.translate.wgsl.conversions import coerce, concretize
from shadergen.translate.wgsl.literals import read_literal
from shadergen.translate.wgsl.typed import Expr, Kind, Stage, Symbol, node
from shadergen.translate.wgsl.types import Pointer, Type

_GENERATOR = re.compile(r"array|vec[234]|mat[234]x[234]")
_UNSUPPORTED = re.compile(r"texture\w+|sampler\w*|dpd[xy]\w*|fwidth\w*|subgroup_?[mM]atrix\w+")
_SPACES = ("function", "private", "workgroup", "storage", "uniform")


class ExpressionChecker:
    """`reads` and `writes` gather the variables that the declaration touches."""

    def __init__(self, module: Mapping[str, Symbol]) -> None:
        self.scope = ChainMap(dict(module))
        self.used: set[str | int] = set()
        self.reads: set[str | int] = set()
        self.writes: set[str | int] = set()
        self._scalars = 0

    def lookup(self, name: str) -> Symbol | None:
        for symbols in self.scope.maps:
            if name in symbols:
                return symbols[name]
        return None

    def value(self, written: syntax.Expression) -> Expr:
        """An expression whose value is needed, so that a reference is loaded."""
        found = self.load(self.expression(written))
        if found.type is types.VOID:
            raise SourceError("this function returns no value", found.token)
        if isinstance(found.type, types.Array) and found.value is not None:
            self._count_scalars(found)
        return found

    def load(self, found: Expr) -> Expr:
        root = found.root
        if root is None or isinstance(found.type, Pointer):
            return found
        if not types.width(found.type) and not types.is_constructible(found.type):
            raise SourceError(f"`{found.type}` cannot be read as a value", found.token)
        made = node(Kind.LOAD, found.type, found.token, (found,))
        if root.writable:
            made.reads |= {root.key}
            self.reads.add(root.key)
        return made

    def expression(self, written: syntax.Expression) -> Expr:
        match written:
            case syntax.Name():
                return self._name(written)
            case syntax.Literal(token, text):
                return read_literal(text, token)
            case syntax.Binary():
                # A long sum leans left, so its left side is walked without recursion.
                chain = []
                while isinstance(written, syntax.Binary):
                    chain.append(written)
                    written = written.left
                found = self.value(written)
                for link in reversed(chain):
                    found = operators.binary(link.operator, found, self.value(link.right))
                return found
            case syntax.Call():
                return self._call(written)
            case syntax.Member(_, base, name, token):
                found = self._composite(base)
                swizzle = isinstance(found.type, types.Vector) and len(name) > 1
                return operators.member(self.load(found) if swizzle else found, name, token)
            case syntax.Index(_, base, index):
                return operators.index(self._composite(base), self.value(index))
            case syntax.Parenthesized(token, inner):
                found = self.expression(inner)
                made = node(Kind.PARENTHESES, found.type, token, (found,))
                made.value, made.root = found.value, found.root
                return made
            case syntax.Unary(token, "&" | "*" as operator, operand):
                return _indirection(operator, self.expression(operand), token)
            case syntax.Unary(token, operator, operand):
                return operators.unary(operator, self.value(operand), token)

    def _composite(self, written: syntax.Expression) -> Expr:
        """What is indexed, or has its member taken. WGSL lets a pointer stand for its target."""
        found = self.expression(written)
        return _indirection("*", found, found.token) if isinstance(found.type, Pointer) else found

    def _name(self, written: syntax.Name) -> Expr:
        symbol = self.lookup(written.name)
        if symbol is None and not _is_predeclared(written.name):
            raise _undefined(written)
        if symbol is None or symbol.keyword in ("fn", "struct", "alias"):
            raise SourceError(f"`{written.name}` is not a value", written.token)
        self.used.add(symbol.key)
        root = symbol if symbol.space else symbol.root
        return Expr(
            Kind.NAME, symbol.type, written.token, (), "", symbol.stage, symbol.value, symbol, root
        )

    def _call(self, written: syntax.Call) -> Expr:
        token, callee = written.token, written.callee
        name, symbol = callee.name, self.lookup(callee.name)
        if symbol is None and not _is_predeclared(name):
            raise _undefined(callee)
        arguments = [self.value(argument) for argument in written.arguments]
        if symbol and symbol.keyword == "fn":
            made = _call_function(symbol, arguments, token)
        elif symbol is None and name in builtins.FUNCTIONS:
            made = builtins.call(name, arguments, token)
        elif symbol is None and name == "bitcast" and len(callee.template) == 1:
            return constructors.bitcast(self.type(callee.template[0]), arguments, token)
        else:
            inferred = symbol is None and not callee.template and _GENERATOR.fullmatch(name)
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
        """A written type. `lengths` receives its array lengths as written, outermost first."""
        if not isinstance(written, syntax.Name):
            raise SourceError("expected a type", written.token)
        name, template, symbol = written.name, written.template, self.lookup(written.name)
        if symbol is None and not _is_predeclared(name):
            raise _undefined(written)
        if not template and symbol and symbol.keyword in ("struct", "alias"):
            return symbol.type
        if not template and symbol is None and name in types.PREDECLARED:
            return types.PREDECLARED[name]
        if template and symbol is None and (found := self._generate(name, template, lengths)):
            check_depth(found, written.token)
            return found
        raise SourceError(f"`{name}{'<...>' * bool(template)}` is not a type", written.token)

    def _generate(
        self, name: str, template: tuple[syntax.Expression, ...], lengths: list[Expr] | None
    ) -> Type | None:
        first = template[0]
        if name == "ptr" and len(template) in (2, 3):
            if isinstance(first, syntax.Name) and first.name in _SPACES:
                return Pointer(first.name, self.type(template[1]))
            return None
        if name == "array" and len(template) <= 2:
            length = self.integer(template[1], 1, Stage.OVERRIDE) if template[1:] else None
            if length and lengths is not None:
                lengths.append(length)
            element = self.type(first, lengths if length else None)
            if isinstance(element, Pointer) or not types.layout(element)[0]:
                return None
            if length and length.value is None:
                return types.Array(element, 0, length)
            return types.Array(element, length.value if length else 0)
        scalar = self.type(first)
        if len(template) > 1 or not isinstance(scalar, types.Scalar):
            return None
        if name == "atomic" and scalar in types.INTEGERS:
            return types.Atomic(scalar)
        if name in ("vec2", "vec3", "vec4"):
            return types.Vector(scalar, int(name[3]))
        if name.startswith("mat") and _GENERATOR.fullmatch(name) and scalar in types.FLOATS:
            return types.Matrix(types.Vector(scalar, int(name[5])), int(name[3]))
        return None


def check_depth(type: Type, token: int) -> None:
    level = {type}
    for _ in range(limits.TYPE_DEPTH):
        level = {part for each in level for part in types.parts(each)}
        if not level:
            return
    raise SourceError(f"this type is nested more than {limits.TYPE_DEPTH} deep", token)


def _is_predeclared(name: str) -> bool:
    if name in types.PREDECLARED or name in builtins.FUNCTIONS:
        return True
    return name in ("atomic", "bitcast", "ptr") or bool(_GENERATOR.fullmatch(name))


def _undefined(written: syntax.Name) -> SourceError:
    if _UNSUPPORTED.fullmatch(written.name):
        reason = "textures, samplers, derivatives and subgroup matrices are not translated"
        return SourceError(f"`{written.name}` is outside the subset: {reason}", written.token)
    return SourceError(f"no definition in scope for `{written.name}`", written.token)


def _indirection(operator: str, operand: Expr, token: int) -> Expr:
    type: Type
    if operator == "&" and operand.root and operand.is_reference:
        type = Pointer(operand.root.space, operand.type)
    elif operator == "*" and isinstance(operand.type, Pointer):
        type = operand.type.target
    else:
        raise SourceError(f"there is no `{operator}` for a value of `{operand.type}`", token)
    made = node(Kind.INDIRECTION, type, token, (operand,), operator)
    made.root = operand.root
    return made


def _call_function(function: Symbol, arguments: list[Expr], token: int) -> Expr:
    if len(arguments) != len(function.parameters):
        wanted = f"{len(function.parameters)} argument{'s' * (len(function.parameters) != 1)}"
        raise SourceError(f"`{function.name}` takes {wanted}, not {len(arguments)}", token)
    operands = [coerce(*pair) for pair in zip(arguments, function.parameters, strict=True)]
    made = node(Kind.CALL, function.type, token, operands)
    made.symbol, made.stage = function, Stage.RUNTIME
    made.reads |= function.reads
    made.writes |= function.writes
    for position, operand in enumerate(operands):
        if operand.root and operand.root.writable and position in function.read_parameters:
            made.reads |= {operand.root.key}
        if operand.root and position in function.written_parameters:
            made.writes |= {operand.root.key}
    return made
