"""The parser's entry, and its rules for module-scope declarations."""

from __future__ import annotations

from msgspec import Struct

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import syntax
from shadergen.translate.wgsl.lexer import Tokens
from shadergen.translate.wgsl.parse_statements import StatementParser


class ParsedDeclaration(Struct, eq=False):
    """A declaration's tokens and syntax tree.

    `name` is empty where it declares nothing. `free` has the outside names that it uses.
    """

    tokens: Tokens
    syntax: syntax.Declaration
    name: str
    free: dict[str, int]


def parse(tokens: Tokens) -> ParsedDeclaration:
    if len(tokens.texts) > limits.TOKENS:
        raise SourceError(f"a declaration may have at most {limits.TOKENS:,} tokens", 0)
    longest = max(tokens.texts, key=len)
    if len(longest) > limits.TOKEN_LENGTH:
        message = f"this name or number has more than {limits.TOKEN_LENGTH:,} characters"
        raise SourceError(message, tokens.texts.index(longest))
    parser = _DeclarationParser(tokens)
    declaration = parser.declaration()
    while parser.accept(";"):
        pass
    if parser.peek():
        raise parser.unexpected("a declaration")
    name = "" if isinstance(declaration, syntax.Directive | syntax.Assertion) else declaration.name
    return ParsedDeclaration(tokens, declaration, name, parser.free)


class _DeclarationParser(StatementParser):
    def declaration(self) -> syntax.Declaration:
        if self.peek() in ("", ";"):
            return syntax.Directive("")
        attributes = self.attributes()
        keyword = self.peek()
        if self.accept("fn"):
            return self._function(attributes)
        if self.accept("struct"):
            name = self.identifier()
            self.expect("{")
            members = tuple([self._field() for _ in self.items("}")])
            return syntax.Structure(name, members, self.at - 1)
        if self.accept("enable") or self.accept("requires"):
            return syntax.Directive(keyword, tuple([self.identifier() for _ in self.items(";")]))
        found: syntax.Declaration
        if self.accept("var") or self.accept("const") or self.accept("override"):
            found = self._global(keyword, attributes)
        elif self.accept("alias"):
            name = self.identifier()
            self.expect("=")
            found = syntax.Alias(name, self.name())
        elif self.accept("const_assert"):
            found = syntax.Assertion(self.expression())
        elif self.accept("diagnostic"):
            while self.peek() not in (";", ""):
                self.at += 1
            found = syntax.Directive(keyword)
        else:
            raise self.unexpected("a declaration")
        self.expect(";")
        return found

    def _global(self, keyword: str, attributes: syntax.Attributes) -> syntax.Global:
        qualified = keyword == "var" and self.accept("<")
        qualifiers = tuple([self.identifier() for _ in self.items(">")]) if qualified else ()
        name = self.identifier()
        annotation = self.name() if self.accept(":") else None
        value = self.expression() if self.accept("=") else None
        if value is None and (keyword == "const" or annotation is None):
            raise self.unexpected("`=`")
        return syntax.Global(name, keyword, attributes, qualifiers, annotation, value)

    def _function(self, attributes: syntax.Attributes) -> syntax.Function:
        name = self.identifier()
        self.expect("(")
        parameters = tuple([self._field() for _ in self.items(")")])
        result = None
        if self.accept("->"):
            self.attributes()
            result = self.name()
        self.locals.enter()
        for parameter in parameters:
            self.locals.declare(parameter.name, True)
        return syntax.Function(name, attributes, parameters, result, self.block())

    def _field(self) -> syntax.Field:
        token = self.at
        attributes = self.attributes()
        name = self.identifier()
        self.expect(":")
        return syntax.Field(token, attributes, name, self.name())
