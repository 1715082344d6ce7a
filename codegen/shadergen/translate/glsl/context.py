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


class Settings(Struct, frozen=True, eq=False):
    """What a declaration's GLSL depends on, beyond its own text and the symbols that it uses.

    `introduced` has the module's names that the GLSL may use where the WGSL does not.
    """

    renamed: dict[str, str]
    introduced: frozenset[str]
    native_f16: bool
    native_packed_dot: bool
    guard_division: bool


@functools.lru_cache(maxsize=64)
def settings_of(
    renamed: tuple[tuple[str, str], ...], structs: frozenset[str], *switches: bool
) -> Settings:
    """Equal settings are one object, so comparing them costs nothing however large they are."""
    return Settings(dict(renamed), structs.union(new for _, new in renamed), *switches)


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
    """The writer's names and temporaries.

    `pending` has the declarations that must come before the statement that is being written.
    `local_names` has every name that has been given to a parameter, a local or a temporary.
    """

    def __init__(self, tokens: Tokens, settings: Settings) -> None:
        super().__init__(settings.renamed, settings.native_f16)
        self.settings = settings
        self.spacing = Spacing(tokens)
        self.pending: list[str] = []
        self.local_names: set[str] = set()
        self.lets: dict[str | int, Expr] = {}
        self.pointers: dict[str | int, Place] = {}
        # True while writing what GLSL must be able to evaluate at compile time.
        self.in_constant = False
        # No local may hide these names, which the GLSL uses where the WGSL does not.
        self.protected: set[str] = set()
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
        if name in self.protected or name in self.settings.introduced or names.is_reserved(name):
            name = self.fresh(name)
        self._locals[symbol.key] = name
        self.local_names.add(name)
        return name

    def fresh(self, name: str) -> str:
        """A name that nothing in this declaration has or uses."""
        count = self._handed_out.get(name, 0)
        taken = (self._words, self.protected, self.settings.introduced)
        found = names.fresh(name, *taken, count=count)
        self._handed_out[name] = count + 1
        self._words.add(found)
        self.local_names.add(found)
        return found

    def temporary(self, type: Type, name: str = "operand") -> str:
        """A new variable, declared before the current statement."""
        before, after = self.declarator(type)
        name = self.fresh(name)
        self.pending.append(f"{before} {name}{after};")
        return name
