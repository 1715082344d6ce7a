"""The symbols that a function uses, without the struct members that it cannot see.

Variants often differ only inside a struct: one has more params, or another weight format's block.
A function that never writes a struct's name cannot construct or zero one. It can only pass the
struct on and read the members that it names, so the other members cannot change its GLSL. Leaving
them out lets such variants share one translation of the function.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from shadergen.translate.glsl import names
from shadergen.translate.wgsl import syntax, types
from shadergen.translate.wgsl.parser import ParsedDeclaration
from shadergen.translate.wgsl.typed import Symbol
from shadergen.translate.wgsl.types import Array, Pointer, Structure, Type


def narrowed(parsed: ParsedDeclaration, used: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
    """The symbols, with each struct cut down to the members that matter to a declaration."""
    if not isinstance(parsed.syntax, syntax.Function):
        return used
    texts = parsed.tokens.texts
    reached = {struct for symbol in used for struct in _structs_of(symbol)}
    whole = {inner for each in reached if not _is_simple(each) for inner in _structs_in(each)}
    for symbol in used:
        if symbol.keyword != "fn" and not _is_read_by_member(symbol, texts):
            whole.update(_structs_in(symbol.type))
    if reached <= whole:
        return used
    words = set(texts)

    @functools.cache
    def narrow(type: Type) -> Type:
        if type in whole or not _structs_in(type):
            return type
        if isinstance(type, Structure):
            named = (member for member in type.members if member.name in words)
            return Structure(type.name, tuple(types.Member(m.name, narrow(m.type)) for m in named))
        if isinstance(type, Pointer):
            return Pointer(type.space, narrow(type.target))
        assert isinstance(type, Array)
        return replace(type, element=narrow(type.element))

    return tuple(
        replace(each, type=narrow(each.type), parameters=tuple(map(narrow, each.parameters)))
        for each in used
    )


def _is_read_by_member(symbol: Symbol, texts: tuple[str, ...]) -> bool:
    """Whether this is a uniform that is never read whole, which would spell out its members."""
    if symbol.space != "uniform":
        return False
    return all(after == "." for text, after in itertools.pairwise(texts) if text == symbol.name)


@functools.lru_cache(maxsize=1024)
def _is_simple(struct: Structure) -> bool:
    """Whether no member affects the others' names, or the extensions that the struct needs."""
    renames = any(names.is_reserved(member.name) for member in struct.members)
    return types.is_constructible(struct) and not renames and not types.holds_f16(struct)


def _structs_of(symbol: Symbol) -> Iterator[Structure]:
    for type in (symbol.type, *symbol.parameters):
        yield from _structs_in(type)


@functools.lru_cache(maxsize=1024)
def _structs_in(type: Type) -> frozenset[Structure]:
    parts = [type.target] if isinstance(type, Pointer) else types.parts(type)
    own = [type] if isinstance(type, Structure) else []
    return frozenset(own).union(*map(_structs_in, parts))
