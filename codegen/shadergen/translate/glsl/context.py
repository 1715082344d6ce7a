"""The state of the writer within one declaration."""

from __future__ import annotations

import functools

from msgspec import Struct

from shadergen.translate.glsl import names
from shadergen.translate.glsl.spacing import Spacing
from shadergen.translate.glsl.spelling import Spelling
from shadergen.translate.wgsl.lexer import Tokens
from shadergen.translate.wgsl.typed import Expr, Symbol
from shadergen.translate.wgsl.types import Type


class Settings(Struct, frozen=True, cache_hash=True):
    """What a declaration's GLSL depends on, beyond its own text and the symbols that it uses."""

    renamed: tuple[tuple[str, str], ...]
    structs: frozenset[str]
    native_f16: bool
    native_packed_dot: bool


class Place(Struct, frozen=True, gc=False):
    """What a reference or a pointer leads to: a path such as `tile[].x`, and its indices."""

    path: str
    indices: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.indices:
            return self.path
        return self.path.replace("[]", "[%s]") % self.indices

    @property
    def variable(self) -> str:
        return self.path.partition("[")[0].partition(".")[0]


class Context(Spelling):
    """`pending` has the declarations that must come before the statement being written."""

    def __init__(self, tokens: Tokens, settings: Settings) -> None:
        super().__init__(dict(settings.renamed), settings.native_f16)
        self.settings = settings
        self.spacing = Spacing(tokens)
        self.pending: list[str] = []
        self.lets: dict[str | int, Expr] = {}
        self.pointers: dict[str | int, Place] = {}
        # True while writing what GLSL must be able to evaluate at compile time.
        self.in_constant = False
        # Names that the output uses where the source does not, so that no local may hide them.
        self.protected = {*settings.structs, *self.renamed.values()}
        self._tokens = tokens
        self._handed_out: dict[str, int] = {}
        self._locals: dict[str | int, str] = {}

    @functools.cached_property
    def _words(self) -> set[str]:
        return set(self._tokens.texts)

    def name(self, symbol: Symbol) -> str:
        if isinstance(symbol.key, str):
            return self.renamed.get(symbol.name, symbol.name)
        return self._locals[symbol.key]

    def declare(self, symbol: Symbol) -> str:
        name = symbol.name
        if name in self.protected or names.is_reserved(name):
            name = self.fresh(name)
        self._locals[symbol.key] = name
        return name

    def fresh(self, name: str) -> str:
        """A name that nothing in this declaration has or uses."""
        count = self._handed_out.get(name, 0)
        found = names.fresh(name, self._words, self.protected, count=count)
        self._handed_out[name] = count + 1
        self._words.add(found)
        return found

    def temporary(self, type: Type, name: str = "operand") -> str:
        """A new variable, declared before the current statement."""
        before, after = self.declarator(type)
        name = self.fresh(name)
        self.pending.append(f"{before} {name}{after};")
        return name
