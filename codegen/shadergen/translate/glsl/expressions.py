"""The writer of expressions."""

from __future__ import annotations

from shadergen.translate.glsl import builtins, layout, operators
from shadergen.translate.glsl.code import PRIMARY, Code, call, sequence
from shadergen.translate.glsl.context import Context, Place
from shadergen.translate.glsl.helpers import helper
from shadergen.translate.glsl.ordering import must_go_first
from shadergen.translate.glsl.specialization import is_shared_pointer, request
from shadergen.translate.glsl.spelling import can_be_const
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.parse_expressions import PRECEDENCE
from shadergen.translate.wgsl.typed import Expr, Stage, Symbol, Value
from shadergen.translate.wgsl.types import F16, F32, Structure, Type, scalar_of


def declared_constant(symbol: Symbol) -> tuple[Type, Value] | None:
    """The type and value that GLSL gives a `const`. None for an abstract one that fits no type."""
    scalar = scalar_of(symbol.type)
    if scalar not in types.ABSTRACT:
        return symbol.type, symbol.value
    for target in (types.I32, types.U32) if scalar == types.ABSTRACT_INT else (types.F32,):
        try:
            value = constants.convert(symbol.value, scalar, target)
        except ValueError:
            continue
        return types.with_scalar(symbol.type, target), value
    return None


class ExpressionWriter(Context):
    """The writer of expressions, and of the places that references lead to."""

    def write(self, expression: Expr, widened: bool = False) -> Code:
        """An expression's GLSL. `widened` says that GLSL converts an `int` here with no cast."""
        kind = expression.kind
        if expression.token in self.spacing.gaps:
            gap = self.spacing.inside(expression.token)
            code = self.write(expression, widened)
            return Code(gap + code.text, code.precedence)
        if expression.root:
            return Code(str(self.place(expression)))
        if kind == "name":
            return self._name(expression, widened)
        if kind == "load":
            return self.load(expression.operands[0], self.place(expression.operands[0]))
        if kind == "literal":
            return self.constant(expression.value, expression.type, expression.text)
        if expression.value is not None and self._is_folded(expression):
            return self.constant(expression.value, expression.type)
        if kind == "binary":
            return self._chain(expression)
        if kind == "call":
            return self._call(expression)
        steps, operands = self.in_order(expression, widened=kind == "construct")
        return sequence(steps, self._combine(expression, operands))

    def write_constant(self, expression: Expr) -> Code:
        outer, self.in_constant = self.in_constant, True
        code = self.write(expression, widened=True)
        self.in_constant = outer
        return code

    def write_stored(self, expression: Expr) -> Code:
        """A value on its way into a buffer, where an f16 is not held in a `float`."""
        if not self.widens(expression.type):
            return self.write(expression, widened=True)
        inner = next(iter(expression.operands), expression)
        if expression.kind == "load" and _in_buffer(inner):
            return Code(str(self.place(inner)))
        if expression.kind == "convert" and scalar_of(inner.type) != F16:
            code = self.cast(self.write(inner), inner.type, expression.type)
            return self.to_f16(code, expression.type)
        return self.to_f16(self.write(expression), expression.type)

    def _is_folded(self, made: Expr) -> bool:
        """Whether a constant is written as its value, since GLSL would not compute the same."""
        kind = made.kind
        # glslang computes constants in doubles, and rounds no step to f32.
        if kind in ("binary", "builtin") and any(scalar_of(x.type) == F32 for x in made.operands):
            return True
        if kind == "binary":
            return bool(operators.helper_for(made)) or scalar_of(made.type) == F16
        if kind == "convert":
            source = scalar_of(made.operands[0].type)
            return scalar_of(made.type) != source and (
                source in types.FLOATS or scalar_of(made.type) == F16
            )
        if kind in ("builtin", "bitcast"):
            return self.in_constant or scalar_of(made.type) == F16
        if kind in ("index", "member"):
            return self.in_constant and not can_be_const(made.operands[0].type)
        return False

    def _combine(self, made: Expr, operands: list[Code]) -> Code:
        match made.kind:
            case "parentheses":
                inner = operands[0]
                return inner if inner.precedence == PRIMARY else Code(f"({inner.text})")
            case "index":
                return Code(f"{operands[0].at(PRIMARY)}[{operands[1]}]")
            case "member":
                return Code(f"{operands[0].at(PRIMARY)}.{_member(made)}")
            case "unary":
                return operators.unary(made, operands[0])
            case "convert":
                return operators.convert(self, made, operands[0])
            case "bitcast":
                return operators.bitcast(self, made, operands[0])
            case "construct":
                return self.construct(made.type, operands)
        return builtins.builtin(self, made, operands)

    def _name(self, made: Expr, widened: bool) -> Code:
        symbol = made.symbol
        assert symbol
        if symbol.keyword == "override" and made.type == F16:
            return operators.round_to_f16(self, Code(self.name(symbol)), F16)
        if symbol.type == made.type:
            return Code(self.name(symbol))
        # An abstract constant is declared with one type, and may be used as others.
        if declared := declared_constant(symbol):
            source, target = scalar_of(declared[0]), scalar_of(made.type)
            if source == target:
                return Code(self.name(symbol))
            if source in types.INTEGERS and target != F16 and types.width(made.type):
                code = Code(self.name(symbol))
                return code if widened else call(self.type(made.type), code)
        return self.constant(made.value, made.type)

    def load(self, reference: Expr, place: Place) -> Code:
        code, type = Code(str(place)), reference.type
        if not _in_buffer(reference):
            return code
        if self.widens(type):
            return call(self.type(type), code)
        self.computes(type)
        if isinstance(type, Structure) and place.path == place.variable and _is_uniform(reference):
            # A uniform block has a struct's members, but is not a value itself.
            members = layout.member_names(type).values()
            return self.construct(type, [Code(f"{code}.{member}") for member in members])
        return code

    def place(self, reference: Expr, steps: list[str] | None = None) -> Place:
        """The place that a reference leads to. Indices that could change are saved in `steps`."""
        if reference.symbol:
            return self.pointers.get(reference.symbol.key) or Place(self.name(reference.symbol))
        disturbed = reference.writes and must_go_first(reference.operands)
        if reference.kind == "index" and steps is None and disturbed:
            # The comma cannot stand before a place, so the steps go inside its first index.
            steps = []
            whole = self.place(reference, steps)
            first, *rest = whole.indices
            return Place(whole.path, (sequence(steps, Code(first)).text, *rest))
        base = self.place(reference.operands[0], steps)
        if reference.kind == "member":
            return Place(f"{base.path}.{_member(reference)}", base.indices)
        if reference.kind != "index":
            return base
        index = reference.operands[1]
        text = self.write(index).text
        if _passes_default_length(reference):
            text = helper(self, "at_run_time", index.type, index.type, Code(text)).text
        if steps is not None and index.kind == "name" and index.symbol:
            self.protected.add(index.symbol.name)
        elif steps is not None and index.kind != "literal":
            steps.append(f"{(name := self.temporary(index.type, 'index'))} = {text}")
            text = name
        return Place(f"{base.path}[]", (*base.indices, text))

    def in_order(self, made: Expr, widened: bool) -> tuple[list[str], list[Code]]:
        """Operands, after the steps that compute early those that a later one could disturb."""
        if not made.writes:
            return [], [self.write(operand, widened) for operand in made.operands]
        steps: list[str] = []
        early = must_go_first(made.operands)
        codes = []
        for position, operand in enumerate(made.operands):
            if position not in early:
                codes.append(self.write(operand, widened))
            elif operand.root:
                codes.append(Code(str(self.place(operand, steps))))
            else:
                codes.append(self.save(self.write(operand), operand.type, steps))
        return steps, codes

    def save(self, code: Code, type: Type, steps: list[str]) -> Code:
        steps.append(f"{(name := self.temporary(type))} = {code}")
        return Code(name)

    def _chain(self, made: Expr) -> Code:
        """Binary operators. A long sum leans left, so that side is walked without recursion."""
        links = [made]
        while (first := links[-1].operands[0]).kind == "binary":
            if first.value is not None and self._is_folded(first):
                break
            links.append(first)
        code = self.write(first, first.value is not None and _takes_its_type_from(links[-1], 1))
        # The text so far is `done` and then `code`. Joining it at each link would be quadratic.
        done: list[str] = []
        for link in reversed(links):
            steps: list[str] = []
            early = link.writes and link.text not in ("&&", "||") and must_go_first(link.operands)
            if not early and code.precedence >= PRECEDENCE[link.text] and operators.is_infix(link):
                done.append(code.text)
                code = Code("")
            elif done:
                code, done = Code("".join(done) + code.text, code.precedence), []
            if early:
                code = self.save(code, link.operands[0].type, steps)
            right = link.operands[1]
            gap = self.spacing.inside(right.token - 1, " ")
            written = self.write(right, right.value is not None and _takes_its_type_from(link, 0))
            code = sequence(steps, operators.binary(self, link, code, written, gap))
        return Code("".join(done) + code.text, code.precedence)

    def _call(self, made: Expr) -> Code:
        assert made.symbol
        name = self.name(made.symbol)
        if not any(map(is_shared_pointer, made.symbol.parameters)):
            steps, arguments = self.in_order(made, widened=True)
            return sequence(steps, call(name, *arguments))
        steps, arguments, paths = [], [], []
        early = must_go_first(made.operands)
        for position, operand in enumerate(made.operands):
            if operand.root:
                place = self.place(operand, steps if position in early else None)
                if is_shared_pointer(operand.type):
                    paths.append(place.path)
                    arguments += [Code(index) for index in place.indices]
                else:
                    arguments.append(Code(str(place)))
            else:
                code = self.write(operand)
                arguments.append(
                    self.save(code, operand.type, steps) if position in early else code
                )
        return sequence(steps, call(request(made.symbol.name, paths), *arguments))


def _takes_its_type_from(operator: Expr, side: int) -> bool:
    """Whether the operand on this side settles the type of an arithmetic or comparison."""
    operand = operator.operands[side]
    if operator.text in ("<<", ">>") or operators.helper_for(operator):
        return False
    return operand.stage is not Stage.CONST and types.width(operand.type) == 1


def _passes_default_length(element: Expr) -> bool:
    """Whether a constant index is inside its array only once an override has been set."""
    array, index = element.operands[0].type, element.operands[1].value
    if index is None or not isinstance(array, types.Array) or not array.length:
        return False
    override = array.length.symbol
    return override is not None and bool(index >= int(override.value_text or 1))


def _in_buffer(reference: Expr) -> bool:
    return reference.root is not None and reference.root.space in ("storage", "uniform")


def _is_uniform(reference: Expr) -> bool:
    return reference.root is not None and reference.root.space == "uniform"


def _member(made: Expr) -> str:
    base = made.operands[0].type
    return layout.member_names(base)[made.text] if isinstance(base, Structure) else made.text
