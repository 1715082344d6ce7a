"""The parser's cursor, and its rules for expressions, types and attributes."""

from __future__ import annotations

from collections.abc import Iterator

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import syntax
from shadergen.translate.wgsl.lexer import Tokens
from shadergen.translate.wgsl.scopes import Scopes

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {
    operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()
}
_BINDING = PRECEDENCE | {"--": PRECEDENCE["-"]}
_PREFIXES = {"-", "--", "!", "~", "*", "&"}
_KEYWORDS = {
    *("alias", "break", "case", "const", "const_assert", "continue", "continuing", "default"),
    *("diagnostic", "discard", "else", "enable", "false", "fn", "for", "if", "let", "loop"),
    *("override", "requires", "return", "struct", "switch", "true", "var", "while", "_"),
}
# In an expression, `<` opens a template list only after one of these.
_TEMPLATED = {
    *("array", "atomic", "bitcast", "ptr", "vec2", "vec3", "vec4"),
    *(f"mat{columns}x{rows}" for columns in "234" for rows in "234"),
    *(f"subgroup_matrix_{use}" for use in ("left", "right", "result")),
    *("subgroupMatrixLoad", "subgroupMatrixStore", "subgroupMatrixMultiply"),
}
# The arguments of these attributes are plain words, which refer to no declaration.
_WORD_ATTRIBUTES = {"builtin", "diagnostic", "interpolate"}


class ExpressionParser:
    """The parser of expressions. `at` is the index of the next token.

    `free` gathers the names that no local declares, each with the token of its first use.
    """

    def __init__(self, tokens: Tokens) -> None:
        self.texts = [*tokens.texts, ""]
        self.at = 0
        self.depth = 0
        self.locals = Scopes[bool]({})
        self.free: dict[str, int] = {}

    def peek(self) -> str:
        return self.texts[self.at]

    def accept(self, text: str) -> bool:
        if self.texts[self.at] != text:
            return False
        self.at += 1
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`")

    def unexpected(self, wanted: str) -> SourceError:
        found = f"`{self.peek()[:40]}`" if self.peek() else "the end of the declaration"
        return SourceError(f"expected {wanted}, found {found}", self.at)

    def identifier(self, wanted: str = "a name") -> str:
        text = self.texts[self.at]
        if not text.isidentifier() or text in _KEYWORDS:
            raise self.unexpected(wanted)
        self.at += 1
        return text

    def descend(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise SourceError(f"this is nested more than {limits.NESTING} deep", self.at)

    def items(self, close: str) -> Iterator[None]:
        """Yields once for each item of a list with commas, and takes the closing token."""
        while not self.accept(close):
            yield None
            if not self.accept(",") and self.peek() != close:
                raise self.unexpected(f"`,` or `{close}`")

    def expression(self, lowest: int = 1, in_template: bool = False) -> syntax.Expression:
        self.descend()
        left = self.unary()
        while (level := _BINDING.get(self.texts[self.at], 0)) >= lowest:
            if in_template and self.peek()[0] == ">":
                break
            operator = self._take_operator()
            right = self.expression(level + 1, in_template)
            left = syntax.Binary(left.token, operator, left, right)
        self.depth -= 1
        return left

    def unary(self) -> syntax.Expression:
        token, depth = self.at, self.depth
        text = self.texts[token]
        found: syntax.Expression
        if text in _PREFIXES:
            operator = self._take_operator()
            self.descend()
            found = syntax.Unary(token, operator, self.unary())
        elif text == "(":
            self.at += 1
            found = syntax.Parenthesized(token, self.expression())
            self.expect(")")
        elif text.removeprefix(".")[:1].isdigit() or text in ("true", "false"):
            self.at += 1
            found = syntax.Literal(token, text)
        else:
            found = self.name(
                "an expression", text in _TEMPLATED and text not in self.locals.visible
            )
            if self.accept("("):
                arguments = [self.expression() for _ in self.items(")")]
                found = syntax.Call(token, found, tuple(arguments))
        while (text := self.texts[self.at]) in ("[", "."):
            self.at += 1
            self.descend()
            if text == "[":
                found = syntax.Index(token, found, self.expression())
                self.expect("]")
            else:
                found = syntax.Member(token, found, self.identifier(), self.at - 1)
        self.depth = depth
        return found

    def _take_operator(self) -> str:
        """Take the next token. Inside an expression `--` is two signs, as in `a--1`."""
        text = self.texts[self.at]
        if text == "--":
            text = self.texts[self.at] = "-"
        else:
            self.at += 1
        return text

    def name(self, wanted: str = "a type", templated: bool = True) -> syntax.Name:
        token = self.at
        name = self.identifier(wanted)
        if name not in self.free and name not in self.locals.visible:
            self.free[name] = token
        if not templated or not self.accept("<"):
            return syntax.Name(token, name)
        template = [self.expression(in_template=True)]
        while self.accept(",") and not self.peek().startswith(">"):
            template.append(self.expression(in_template=True))
        if self.peek() in (">>", ">=", ">>="):
            self.texts[self.at] = self.peek()[1:]
        else:
            self.expect(">")
        return syntax.Name(token, name, tuple(template))

    def attributes(self) -> syntax.Attributes:
        found: syntax.Attributes = {}
        while self.accept("@"):
            token, name = self.at, self.peek()
            if not name.isidentifier():
                raise self.unexpected("an attribute")
            self.at += 1
            free = self.free
            self.free = {} if name in _WORD_ATTRIBUTES else free
            arguments = [self.expression() for _ in self.items(")")] if self.accept("(") else []
            self.free = free
            if name != "diagnostic":
                found[name] = syntax.Call(token, syntax.Name(token, name), tuple(arguments))
        return found
