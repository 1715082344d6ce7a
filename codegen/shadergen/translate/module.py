"""A whole module through the front end: its declarations, checked, each after those it uses.

The variants of a kernel share most declarations, so each step is cached by declaration.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from shadergen.translate import limits
from shadergen.translate.errors import SourceError, TranslationError
from shadergen.translate.narrowing import narrowed
from shadergen.translate.wgsl import lexer, typed
from shadergen.translate.wgsl.checker import check
from shadergen.translate.wgsl.parser import ParsedDeclaration, parse
from shadergen.translate.wgsl.typed import Symbol

CACHED_DECLARATIONS = 2048


class CheckedDeclaration(Struct, eq=False):
    """A declaration after type checking. `typed` is None where it declares nothing."""

    parsed: ParsedDeclaration
    typed: typed.Declaration | None


@dataclass(frozen=True)
class Module:
    """A checked shader. `declarations` pairs each one with its offset in `text`."""

    text: str
    declarations: list[tuple[int, CheckedDeclaration]]


def located(error: SourceError, text: str, offset: int, tokens: lexer.Tokens) -> TranslationError:
    """An error in the declaration that starts at `offset`, with its line and column."""
    return TranslationError(error.message, *lexer.locate(text, offset + tokens.offset(error.token)))


@functools.lru_cache(CACHED_DECLARATIONS)
def _parse(text: str) -> ParsedDeclaration:
    return parse(lexer.Tokens(text))


@functools.lru_cache(CACHED_DECLARATIONS)
def _check(parsed: ParsedDeclaration, used: tuple[Symbol, ...]) -> CheckedDeclaration:
    return _check_narrowed(parsed, narrowed(parsed, used))


@functools.lru_cache(CACHED_DECLARATIONS)
def _check_narrowed(parsed: ParsedDeclaration, used: tuple[Symbol, ...]) -> CheckedDeclaration:
    return CheckedDeclaration(parsed, check(parsed.syntax, {each.name: each for each in used}))


def read_module(source: str) -> Module:
    text = lexer.normalize(source)
    parsed: list[tuple[int, ParsedDeclaration]] = []
    for offset, piece in lexer.split_declarations(text):
        if len(parsed) > limits.DECLARATIONS:
            message = f"a shader may have at most {limits.DECLARATIONS:,} declarations"
            raise located(SourceError(message, 0), text, offset, lexer.Tokens(piece))
        try:
            parsed.append((offset, _parse(piece)))
        except SourceError as error:
            raise located(error, text, offset, lexer.Tokens(piece)) from None
    ordered = list(_in_dependency_order(text, parsed))
    declarations = _check_all(text, ordered, None)
    # An override with no `@id` can be numbered only once those that have one are known.
    if any(_lacks_id(checked.typed) for _, checked in declarations):
        given = {checked.typed.symbol.constant_id for _, checked in declarations if checked.typed}
        free_ids = itertools.filterfalse(given.__contains__, itertools.count())
        declarations = _check_all(text, ordered, free_ids)
    return Module(text, declarations)


def _check_all(
    text: str, ordered: list[tuple[int, ParsedDeclaration]], free_ids: Iterator[int] | None
) -> list[tuple[int, CheckedDeclaration]]:
    symbols: dict[str, Symbol] = {}
    declarations = []
    for offset, each in ordered:
        try:
            checked = _check(each, tuple([symbols[name] for name in each.free if name in symbols]))
        except SourceError as error:
            raise located(error, text, offset, each.tokens) from None
        if free_ids and _lacks_id(checked.typed):
            checked = _numbered(checked, next(free_ids))
        if checked.typed:
            symbols[each.name] = checked.typed.symbol
        declarations.append((offset, checked))
    return declarations


def _lacks_id(declaration: typed.Declaration | None) -> bool:
    """Whether this is an override that a pipeline can set, and that has no number yet."""
    if not isinstance(declaration, typed.Global) or declaration.symbol.keyword != "override":
        return False
    settable = declaration.value is None or declaration.value.value is not None
    return settable and declaration.symbol.constant_id is None


def _numbered(checked: CheckedDeclaration, number: int) -> CheckedDeclaration:
    assert checked.typed
    symbol = replace(checked.typed.symbol, constant_id=number)
    return CheckedDeclaration(checked.parsed, replace(checked.typed, symbol=symbol))


def _in_dependency_order(
    text: str, parsed: list[tuple[int, ParsedDeclaration]]
) -> Iterator[tuple[int, ParsedDeclaration]]:
    """The source's order, except that a declaration moves up to just before its first user."""
    by_name: dict[str, tuple[int, ParsedDeclaration]] = {}
    for offset, each in parsed:
        if each.name and by_name.setdefault(each.name, (offset, each))[0] != offset:
            error = SourceError(f"`{each.name}` is declared twice", 0)
            raise located(error, text, offset, each.tokens)
    started: set[int] = set()
    finished: set[int] = set()
    for first in parsed:
        if first[0] in started:
            continue
        started.add(first[0])
        path = [(first, iter(first[1].free))]
        while path:
            (offset, each), names = path[-1]
            for name in names:
                used = by_name.get(name)
                if used is None or used[0] in finished:
                    continue
                if used[0] in started:
                    error = SourceError(f"`{name}` depends on itself", each.free[name])
                    raise located(error, text, offset, each.tokens)
                started.add(used[0])
                path.append((used, iter(used[1].free)))
                break
            else:
                finished.add(offset)
                yield path.pop()[0]
