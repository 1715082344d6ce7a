"""The parser's rules for statements."""

from __future__ import annotations

from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import statements as st
from shadergen.translate.wgsl import syntax
from shadergen.translate.wgsl.parse_expressions import ExpressionParser
from shadergen.translate.wgsl.syntax import Expression

_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
# Any other token starts a declaration, an assignment or a call.
_STARTERS = {
    *("@", "{", "if", "for", "while", "loop", "continuing", "switch"),
    *("return", "break", "continue", "const_assert", "discard"),
}


class StatementParser(ExpressionParser):
    """The parser of statements."""

    def block(self) -> st.Block[Expression]:
        self.attributes()
        token = self.at
        self.expect("{")
        self.descend()
        self.locals.enter()
        statements = []
        while not self.accept("}"):
            if not self.accept(";"):
                statements.append(self._statement())
        self.locals.leave()
        self.depth -= 1
        return st.Block(token, statements, self.at - 1)

    def _statement(self) -> st.Statement[Expression]:
        token = self.at
        if self.peek() not in _STARTERS:
            return self._ended(self._simple())
        attributes = self.attributes()
        hint = next((each for each in ("unroll", "dont_unroll") if each in attributes), "")
        if self.peek() == "{":
            return self.block()
        if self.accept("if"):
            return self._if(token)
        if self.accept("for"):
            return self._for(token, hint)
        if self.accept("while"):
            return st.For(token, "while", None, self.expression(), None, self.block(), hint)
        if self.accept("loop"):
            return st.Loop(token, self.block())
        if self.accept("continuing"):
            return st.Continuing(token, self.block())
        if self.accept("switch"):
            return self._switch(token)
        found: st.Statement[Expression]
        if self.accept("return"):
            found = st.Return(token, None if self.peek() == ";" else self.expression())
        elif self.accept("break"):
            found = st.Jump(token, "break", self.expression() if self.accept("if") else None)
        elif self.accept("continue"):
            found = st.Jump(token, "continue")
        elif self.accept("const_assert"):
            found = st.Assert(token, self.expression())
        elif self.peek() == "discard":
            raise SourceError("`discard` is for fragment shaders, which are not translated", token)
        else:
            found = self._simple()
        return self._ended(found)

    def _ended(self, statement: st.Statement[Expression]) -> st.Statement[Expression]:
        self.expect(";")
        return statement

    def _simple(self) -> st.Statement[Expression]:
        """A statement that may also stand in the header of a `for`."""
        token, keyword = self.at, self.peek()
        if keyword in ("let", "var", "const"):
            self.at += 1
            if keyword == "var" and self.accept("<"):
                self.expect("function")
                self.expect(">")
            name = syntax.Name(self.at, self.identifier())
            annotation = self.name() if self.accept(":") else None
            value = self.expression() if self.accept("=") else None
            if value is None and (keyword != "var" or annotation is None):
                raise self.unexpected("`=`")
            self.locals.declare(name.name, True)
            return st.Declare(token, keyword, name, annotation, value)
        if self.accept("_"):
            self.expect("=")
            return st.Evaluate(token, self.expression())
        target = self.unary()
        operator = self.peek()
        if operator in _ASSIGNMENTS:
            self.at += 1
            return st.Assign(token, target, operator[:-1], self.expression())
        if operator in ("++", "--"):
            self.at += 1
            return st.Increment(token, target, operator)
        if not isinstance(target, syntax.Call):
            raise self.unexpected("an assignment")
        return st.Evaluate(token, target)

    def _if(self, token: int) -> st.If[Expression]:
        branches = [st.Branch(token, self.expression(), self.block())]
        while branches[-1].condition is not None and self.accept("else"):
            start = self.at - 1
            condition = self.expression() if self.accept("if") else None
            branches.append(st.Branch(start, condition, self.block()))
        return st.If(token, branches)

    def _for(self, token: int, hint: str) -> st.For[Expression]:
        self.expect("(")
        self.locals.enter()
        start = None if self.peek() == ";" else self._simple()
        self.expect(";")
        condition = None if self.peek() == ";" else self.expression()
        self.expect(";")
        update = None if self.peek() == ")" else self._simple()
        if isinstance(update, st.Declare):
            raise SourceError("a loop's update cannot be a declaration", update.token)
        self.expect(")")
        body = self.block()
        self.locals.leave()
        return st.For(token, "for", start, condition, update, body, hint)

    def _switch(self, token: int) -> st.Switch[Expression]:
        value = self.expression()
        self.attributes()
        self.expect("{")
        cases = []
        while not self.accept("}"):
            start = self.at
            if self.peek() != "default":
                self.expect("case")
            selectors = [self._selector()]
            while self.accept(",") and self.peek() not in (":", "{"):
                selectors.append(self._selector())
            self.accept(":")
            cases.append(st.Case(start, selectors, self.block()))
        return st.Switch(token, value, cases, self.at - 1)

    def _selector(self) -> Expression | None:
        return None if self.accept("default") else self.expression()
