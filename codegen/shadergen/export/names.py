"""A spec's names and text, made safe in another language.

A public name depends only on the name or value that it stands for, so no addition can change it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from shadergen.diagnostics import ShadergenError
from shadergen.files import sha256
from shadergen.pack.manifest import Value, spell_value

_LOWER_SNAKE = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def escape(name: str, reserved: Callable[[str], object]) -> str:
    """A name that the language does not reserve.

    `int` becomes `int_`, and so `int_` becomes `int__`. An item of a list keeps its index.
    """
    name, bracket, index = name.partition("[")
    return (f"{name}_" if reserved(name.rstrip("_")) else name) + bracket + index


def is_identifier(text: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(text))


def words(text: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9]+", text))


def pascal(name: str) -> str:
    return re.sub("(?:^|_)([a-z])", lambda found: found[1].upper(), name)


def constant(name: str) -> str:
    """A name as a constant's. `readWrite` as `READ_WRITE`, and `RayQueryKHR` as `RAY_QUERY_KHR`."""
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).upper()


def member(value: Value, case: Callable[[str], str]) -> str:
    """An axis value as a member of an enum. Only `lower_snake` survives a change of case."""
    if isinstance(value, str) and _LOWER_SNAKE.fullmatch(value):
        return case(value)
    if isinstance(value, str) and is_identifier(value):
        return f"{value}_"
    return words(f"V {spell_value(value)[:40]} x{sha256(repr(value))[:8]}")


def check_distinct(named: Iterable[tuple[str, str]]) -> None:
    """Each pair is a generated name, and what it stands for."""
    owners: dict[str, str] = {}
    for name, owner in named:
        if owners.setdefault(name, owner) != owner:
            raise ShadergenError(
                f"{owners[name]} and {owner} would both be exported as `{name}`; rename one"
            )


def comment(text: str) -> str:
    """One line that can neither end a comment, nor open one, nor hold a trigraph."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
