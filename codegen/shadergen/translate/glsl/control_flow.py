"""The writer of blocks, branches and loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shadergen.translate.glsl.context import Context
from shadergen.translate.glsl.spacing import INDENT, insert, mark, separator
from shadergen.translate.glsl.spelling import LOOP_HINTS
from shadergen.translate.glsl.statements import StatementWriter
from shadergen.translate.glsl.zeroing import is_zeroed_in_steps, zero_statements
from shadergen.translate.wgsl import statements as st
from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.typed import Expr

Statement = st.Statement[Expr]


class BlockWriter(StatementWriter):
    """The writer of the statements that hold blocks."""

    # Where set, a `break` also raises this flag. See `_loop`.
    _break_flag = ""

    def block(self, block: st.Block[Expr], first: str = "", last: str = "") -> str:
        """`first` and `last` are generated lines for the two ends of the block."""
        opening = self.spacing.lead(block.token)
        between = self._separator(block)
        # A generated comment must end its line, even in a block that was written on one.
        before = "\n" + INDENT if between == " " and "//" in first else between
        first = first and before + first.replace("\n", before)
        return (
            f"{opening}{{{first}{self._body(block.statements)}{self._close(block, between, last)}"
        )

    def _separator(self, block: st.Block[Expr]) -> str:
        """The line break and indentation of a block's statements, or a space."""
        if block.statements:
            return separator(self.spacing.gaps.get(block.statements[0].token, ""))
        outer = separator(self.spacing.gaps.get(block.close, ""))
        return outer if outer == " " else outer + INDENT

    def _close(self, block: st.Block[Expr], between: str, last: str = "") -> str:
        lead = self.spacing.lead(block.close, " " if block.statements or last else "")
        return insert(lead, last and between + last) + "}"

    def _body(self, statements: Sequence[Statement]) -> str:
        return "".join([self._statement(statement) for statement in statements])

    def _statement(self, statement: Statement) -> str:
        if isinstance(statement, st.Block):
            return self.block(statement)
        token = statement.token
        lead = self.spacing.lead(token)
        between = separator(lead)
        outer, self.pending = self.pending, []
        lines = self._lines(statement, between)
        lines, self.pending = [*self.pending, *lines], outer
        if not lines:
            # The comments above a statement that has no GLSL stay, and so must end their line.
            return lead if lead.strip() else ""
        return lead + mark(token) + between.join(lines)

    def _lines(self, statement: Statement, between: str) -> list[str]:
        match statement:
            case st.Assign() | st.Evaluate() | st.Declare(value=Expr()):
                # These are by far the commonest, so they are tested first.
                pass
            case st.Declare(_, _, target, _, None, lengths) if target.symbol and is_zeroed_in_steps(
                target.type
            ):
                name = self.declare(target.symbol)
                loops = zero_statements(self, name, target.type, lambda: self.fresh("element"))
                return [self.variable(name, target.type, lengths) + ";", *loops]
            case st.Return(_, value):
                return [f"return {self.write(value, widened=True)};" if value else "return;"]
            case st.If():
                return ["".join(self._branches(statement))]
            case st.For():
                return [self._for(statement)]
            case st.Jump(_, keyword, condition):
                if condition:
                    return [f"if ({self._condition(condition)}) {{ break; }}"]
                flagged = keyword == "break" and self._break_flag
                return [*([f"{self._break_flag} = true;"] if flagged else []), f"{keyword};"]
            case st.Loop():
                return [self._loop(statement.body)]
            case st.Continuing(_, body):
                return [self.block(body).lstrip(" ")]
            case st.Switch():
                return [self._switch(statement)]
        return [f"{step};" for step in self.simple(statement, alone=True)]

    def _condition(self, condition: Expr) -> str:
        if condition.kind == "parentheses":
            condition = condition.operands[0]
        return self.write(condition).text

    def _branches(self, statement: st.If[Expr]) -> Iterator[str]:
        for position, branch in enumerate(statement.branches):
            if position:
                yield f"{self.spacing.lead(branch.token)}{mark(branch.token)}else"
            if branch.condition:
                yield f"{' ' * bool(position)}if ({self._condition(branch.condition)})"
            yield self.block(branch.body)

    def _for(self, loop: st.For[Expr]) -> str:
        start = ", ".join(self.simple(loop.start)) if loop.start else ""
        condition = self._condition(loop.condition) if loop.condition else ""
        update = ", ".join(self.simple(loop.update)) if loop.update else ""
        if isinstance(loop.start, st.Declare) and loop.start.target.symbol:
            _protect_if_redeclared(self, loop.start.target.symbol.name, loop.body)
        head = f"for ({start};{f' {condition}'.rstrip(' ')};{f' {update}'.rstrip(' ')})"
        outer, self._break_flag = self._break_flag, ""
        body = self.block(loop.body)
        self._break_flag = outer
        head = f"while ({condition})" if loop.keyword == "while" else head
        if loop.hint:
            self.extensions.add(LOOP_HINTS)
        return f"[[{loop.hint}]] " * bool(loop.hint) + head + body

    def _loop(self, body: st.Block[Expr]) -> str:
        """A `loop`, as `while (true)`.

        GLSL has no `continuing`. So the body, from its first `continue` on, goes into a loop that
        runs once, and `continue` lands just after that. A `break` in there raises a flag.
        """
        outer, self._break_flag = self._break_flag, ""
        *statements, last = body.statements or [body]
        skips = [i for i, each in enumerate(statements) if _jumps(each, "continue")]
        if not isinstance(last, st.Continuing) or not skips:
            text = self.block(body)
        else:
            between = self._separator(body)
            text = self.spacing.lead(body.token) + "{" + self._body(statements[: skips[0]])
            rest = statements[skips[0] :]
            if any(_jumps(each, "break") for each in rest):
                self._break_flag = self.fresh("done")
                text += f"{between}bool {self._break_flag} = false;"
            inner = self._body(rest).replace("\n", "\n" + INDENT)
            text += f"{between}do {{{inner}{between}}} while (false);"
            if self._break_flag:
                text += f"{between}if ({self._break_flag}) {{ break; }}"
            self._break_flag = ""
            text += self._statement(last) + self._close(body, between)
        self._break_flag = outer
        return "while (true)" + text

    def _switch(self, switch: st.Switch[Expr]) -> str:
        text = f"switch ({self._condition(switch.value)}) {{"
        outer, self._break_flag = self._break_flag, ""
        for case in switch.cases:
            text += self.spacing.lead(case.token) + mark(case.token)
            text += " ".join(
                f"case {self._selector(each)}:" if each else "default:" for each in case.selectors
            )
            ends = case.body.statements and isinstance(
                case.body.statements[-1], st.Jump | st.Return
            )
            text += self.block(case.body, last="" if ends else "break;")
        self._break_flag = outer
        return text + self.spacing.lead(switch.close) + "}"

    def _selector(self, selector: Expr) -> str:
        named = selector.symbol is not None and selector.symbol.type == selector.type
        if named or selector.kind == "literal" or selector.type == types.I32:
            return self.write_constant(selector).text
        return self.constant(selector.value, selector.type).text


def _protect_if_redeclared(context: Context, name: str, body: st.Block[Expr]) -> None:
    """In GLSL a loop's header and its body are one scope, so the body cannot reuse its name."""
    for each in body.statements:
        if isinstance(each, st.Declare) and each.target.symbol and each.target.symbol.name == name:
            context.protected.add(name)


def _jumps(statement: Statement, keyword: str) -> bool:
    """Whether a statement holds a `break` or `continue` of the loop around it."""
    inner: Sequence[Statement] = ()
    match statement:
        case st.Jump():
            return statement.keyword == keyword
        case st.Block():
            inner = statement.statements
        case st.If():
            inner = [branch.body for branch in statement.branches]
        case st.Switch() if keyword == "continue":
            inner = [case.body for case in statement.cases]
    return any(_jumps(each, keyword) for each in inner)
