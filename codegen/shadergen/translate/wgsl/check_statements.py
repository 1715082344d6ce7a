"""The type checker's rules for statements."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import operators, syntax, types
from shadergen.translate.wgsl import statements as st
from shadergen.translate.wgsl.check_expressions import ExpressionChecker
from shadergen.translate.wgsl.conversions import coerce, common_scalar, concretize
from shadergen.translate.wgsl.syntax import Expression
from shadergen.translate.wgsl.typed import Expr, Stage, Symbol


class StatementChecker(ExpressionChecker):
    """The checker of statements. `result` is the type that their function returns."""

    def __init__(self, module: Mapping[str, Symbol]) -> None:
        super().__init__(module)
        self.result: types.Type = types.VOID

    def declare(self, symbol: Symbol, token: int) -> None:
        if not self.scopes.declare(symbol.name, symbol):
            raise SourceError(f"`{symbol.name}` is declared twice", token)

    def initializer(
        self, keyword: str, annotation: Expression | None, written: Expression | None
    ) -> tuple[types.Type, Expr | None, tuple[Expr, ...]]:
        """A declaration's type, its value, and the array lengths in its annotation."""
        lengths: list[Expr] = []
        type = self.type(annotation, lengths) if annotation else None
        if written is None:
            assert type
            return type, None, tuple(lengths)
        value = self.value(written)
        if keyword == "const" and value.stage is not Stage.CONST:
            raise SourceError("a `const` needs a constant value", value.token)
        if type:
            value = coerce(value, type)
        elif keyword != "const":
            value = concretize(value)
        return value.type, value, tuple(lengths)

    def assertion(self, written: Expression) -> Expr:
        condition = self._condition(written)
        if condition.stage is not Stage.CONST:
            raise SourceError("`const_assert` needs a constant condition", condition.token)
        if condition.value is False:
            raise SourceError("this `const_assert` is false", condition.token)
        return condition

    def block(self, block: st.Block[Expression], in_loop: bool = False) -> st.Block[Expr]:
        self.scopes.enter()
        checked = self.body(block, in_loop)
        self.scopes.leave()
        return checked

    def body(self, block: st.Block[Expression], in_loop: bool = False) -> st.Block[Expr]:
        """A block's statements, in the scope that is open."""
        statements = []
        for each in block.statements:
            if type(each) is st.Continuing and not (in_loop and each is block.statements[-1]):
                raise SourceError("`continuing` must be the last statement of a `loop`", each.token)
            statements.append(self.statement(each))
        return st.Block(block.token, statements, block.close)

    def statement(self, written: st.Statement[Expression]) -> st.Statement[Expr]:
        token = written.token
        match written:
            case st.Declare():
                return self._declaration(written)
            case st.Assign():
                return self._assignment(written)
            case st.Increment():
                target = self._target(written.target)
                if self.load(target).type not in types.INTEGERS:
                    message = f"there is no `{written.operator}` for `{target.type}`"
                    raise SourceError(message, token)
                return st.Increment(token, target, written.operator)
            case st.Evaluate():
                return st.Evaluate(token, self.load(self.expression(written.value)))
            case st.Return():
                if written.value is None and self.result != types.VOID:
                    raise SourceError(f"this must return `{self.result}`", token)
                value = coerce(self.value(written.value), self.result) if written.value else None
                return st.Return(token, value)
            case st.If():
                return st.If(
                    token,
                    [
                        st.Branch(each.token, self._optional(each.condition), self.block(each.body))
                        for each in written.branches
                    ],
                )
            case st.For():
                self.scopes.enter()
                start = self.statement(written.start) if written.start else None
                condition = self._optional(written.condition)
                update = self.statement(written.update) if written.update else None
                body = self.block(written.body)
                self.scopes.leave()
                return st.For(token, written.keyword, start, condition, update, body, written.hint)
            case st.Jump():
                return st.Jump(token, written.keyword, self._optional(written.condition))
            case st.Loop():
                return st.Loop(token, self.block(written.body, in_loop=True))
            case st.Continuing():
                return st.Continuing(token, self.block(written.body))
            case st.Switch():
                return self._switch(written)
            case st.Assert():
                return st.Assert(token, self.assertion(written.condition))
        assert isinstance(written, st.Block)
        return self.block(written)

    def _condition(self, written: Expression) -> Expr:
        return coerce(self.value(written), types.BOOL)

    def _optional(self, condition: Expression | None) -> Expr | None:
        return self._condition(condition) if condition else None

    def _declaration(self, written: st.Declare[Expression]) -> st.Declare[Expr]:
        assert isinstance(written.target, syntax.Name)
        keyword, name, key = written.keyword, written.target.name, written.target.token
        type, value, lengths = self.initializer(keyword, written.annotation, written.value)
        if value is None or keyword == "var":
            if not types.is_constructible(type):
                raise SourceError(f"a function's variable cannot hold `{type}`", key)
            symbol = Symbol(name, keyword, type, key, space="function", writable=True)
        elif keyword == "const":
            symbol = Symbol(name, keyword, type, key, Stage.CONST, value.value)
        else:
            symbol = Symbol(name, keyword, type, key, root=value.root)
        self.declare(symbol, key)
        target = Expr("name", type, key, symbol=symbol)
        return st.Declare(written.token, keyword, target, None, value, lengths)

    def _target(self, written: Expression) -> Expr:
        target = self.expression(written)
        if not (target.root and target.is_reference and target.root.writable):
            raise SourceError("this cannot be assigned to", target.token)
        self.writes.add(target.root.key)
        return target

    def _assignment(self, written: st.Assign[Expression]) -> st.Assign[Expr]:
        """The value of `a += b` is the whole of `a + b`."""
        target = self._target(written.target)
        value = self.value(written.value)
        if written.operator:
            value = operators.binary(written.operator, self.load(target), value)
        return st.Assign(written.token, target, written.operator, coerce(value, target.type))

    def _switch(self, written: st.Switch[Expression]) -> st.Switch[Expr]:
        value = self.value(written.value)
        selectors = [
            [self.value(each) if each else None for each in case.selectors]
            for case in written.cases
        ]
        given = [each for case in selectors for each in case if each]
        scalar = common_scalar(each.type for each in (value, *given))
        if scalar is None or scalar not in types.INTEGERS:
            raise SourceError("a `switch` and its cases need one integer type", value.token)
        for each in given:
            if each.value is None:
                raise SourceError("a case needs a constant", each.token)
        type = types.concrete(scalar)
        cases = [
            st.Case(
                case.token, [each and coerce(each, type) for each in own], self.block(case.body)
            )
            for case, own in zip(written.cases, selectors, strict=True)
        ]
        return st.Switch(written.token, coerce(value, type), cases, written.close)
