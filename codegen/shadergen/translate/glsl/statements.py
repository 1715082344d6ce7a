"""The writer of declarations, assignments and calls: the statements that hold no block."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.glsl import builtins, cooperative_matrices, layout, operators
from shadergen.translate.glsl.code import Code
from shadergen.translate.glsl.expressions import ExpressionWriter, declared_constant
from shadergen.translate.glsl.ordering import must_go_first
from shadergen.translate.glsl.spelling import can_be_const
from shadergen.translate.wgsl import statements as st
from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.conversions import coerce
from shadergen.translate.wgsl.typed import Expr, Symbol
from shadergen.translate.wgsl.types import Type


class StatementWriter(ExpressionWriter):
    """The writer of the statements that hold no block."""

    def simple(self, statement: st.Statement[Expr], alone: bool = False) -> list[str]:
        """The steps of a statement, without semicolons, since they may head a `for`.

        `alone` says that they do not.
        """
        match statement:
            case st.Declare():
                return self._declaration(statement, alone)
            case st.Assign():
                return self._assignment(statement)
            case st.Increment():
                return [f"{self.place(statement.target)}{statement.operator}"]
            case st.Evaluate(_, Expr(kind="builtin", text="storageBarrier")):
                return list(builtins.STORAGE_BARRIER)
            case st.Evaluate(_, value) if value.writes or value.kind == "call":
                steps: list[str] = []
                if value.root:
                    self.place(value, steps)
                return steps or [self.write(value).text]
        return []

    def variable(
        self, name: str, type: Type, lengths: Sequence[Expr] = (), stored: bool = False
    ) -> str:
        written = [self.write_constant(length).text for length in lengths] if lengths else ()
        before, after = self.declarator(type, written, stored)
        return f"{before} {name}{after}"

    def constant_value(self, symbol: Symbol, value: Expr) -> tuple[Type, Code] | None:
        """The type and initializer of a `const`. None if its uses must spell out its value."""
        declared = declared_constant(symbol)
        if declared is None:
            return None
        if value.value is None:
            return declared[0], self.write(value)
        return declared[0], self.write_constant(coerce(value, declared[0]))

    def zero_value(self, type: Type, token: int) -> Code:
        if types.scalar_count(type) > limits.CONSTANT_SCALARS:
            message = f"this variable may hold at most {limits.CONSTANT_SCALARS:,} scalars"
            raise SourceError(message, token)
        return self.zero(type)

    def _declaration(self, statement: st.Declare[Expr], alone: bool) -> list[str]:
        symbol, value = statement.target.symbol, statement.value
        assert symbol
        if value and value.root:
            # A pointer has no GLSL form. Its uses spell out its place, with the indices of now.
            steps: list[str] = []
            place = self.pointers[symbol.key] = self.place(value, steps)
            self.protected.add(place.variable)
            return steps
        type, qualifier = symbol.type, ""
        if alone and value and cooperative_matrices.is_load(value) and not value.writes:
            arguments = [self.write(operand) for operand in value.operands]
            # A name of its own, since the arguments may use the one that this declaration hides.
            if any(symbol.name in re.findall(r"\w+", each.text) for each in arguments):
                self.protected.add(symbol.name)
            name = self.declare(symbol)
            load = cooperative_matrices.load_into(self, name, value, arguments)
            return [f"{self.variable(name, type)}; {load}"]
        if value and statement.keyword == "const":
            found = self.constant_value(symbol, value)
            if found is None:
                return []
            (type, code), qualifier = found, "const " * can_be_const(type)
        else:
            code = self.write(value, True) if value else self.zero_value(type, statement.token)
        if value and statement.keyword == "let":
            self.lets[symbol.key] = value
        declared = self.variable(self.declare(symbol), type, statement.lengths)
        return [f"{qualifier}{declared} = {code.text}"]

    def _assignment(self, statement: st.Assign[Expr]) -> list[str]:
        target, operator, value = statement.target, statement.operator, statement.value
        assert target.root
        stored = target.root.space == "storage"
        if stored and not self.widens(target.type):
            self.computes(target.type)
        steps: list[str] = []
        if stored and layout.has_padding(target.type):
            return self._store_around_padding(statement)
        if not operator:
            place = self.place(target, steps if must_go_first((target, value)) else None)
            code = self.write_stored(value) if stored else self.write(value, widened=True)
            return [*steps, f"{place} = {code.text}"]
        self.computes(target.type)
        right = value.operands[1]
        disturbed = bool(must_go_first(value.operands))
        native = not operators.helper_for(value) and types.scalar_of(value.type) != types.BOOL
        if native and not disturbed:
            place = self.place(target)
            code = operators.right_operand(self, value, self.write(right, widened=True))
            return [f"{place} {operator}= {code}"]
        place = self.place(target, steps if disturbed or target.writes else None)
        old = self.load(target, place)
        old = self.save(old, target.type, steps) if disturbed else old
        return [*steps, f"{place} = {operators.binary(self, value, old, self.write(right), ' ')}"]

    def _store_around_padding(self, statement: st.Assign[Expr]) -> list[str]:
        """A store must leave a buffer's padding as it was, and in GLSL that is members."""
        type, steps = statement.target.type, list[str]()
        if types.scalar_count(type) > limits.CONSTANT_SCALARS:
            message = f"a store with padding may have at most {limits.CONSTANT_SCALARS:,} scalars"
            raise SourceError(message, statement.token)
        place = self.place(statement.target, steps)
        value = self.save(self.write(statement.value), type, steps)
        return [*steps, *(f"{place}{path} = {value}{path}" for path in layout.unpadded_parts(type))]
