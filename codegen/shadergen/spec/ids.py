"""Variants' ids, which also name their files."""

from __future__ import annotations

import re
from collections.abc import Mapping

from shadergen.files import sha256
from shadergen.pack.manifest import Value
from shadergen.spec.load import KernelSpec, OpSpec

PLAIN_WORD = re.compile("[a-z][a-z0-9_]*")

_LONGEST = 100


def variant_id(op: OpSpec, kernel: KernelSpec, chosen: Mapping[str, Value]) -> str:
    """An id made of a variant's own axes and tunables, so that adding others cannot change it.

    It ends with a hash wherever its words alone could also stand for another variant.
    """
    words = [str(op.name)]
    words += [] if kernel.name == "main" else [kernel.name]
    words += [_word(name, value) for name, value in chosen.items() if value is not False]
    readable = "-".join(words)
    lowered = [name.lower() for name in (*chosen, *(each.name for each in op.kernels))]
    exact = len(readable) <= _LONGEST and len(set(lowered)) == len(lowered)
    if exact and all(_is_unambiguous(value, lowered) for value in chosen.values()):
        return readable
    return f"{readable[:_LONGEST]}-{sha256(repr((kernel.name, chosen)))[:10]}"


def _word(name: str, value: Value) -> str:
    if isinstance(value, bool):
        return name
    return re.sub(r"\W", "_", value if isinstance(value, str) else f"{name}{value}", flags=re.ASCII)


def _is_unambiguous(value: Value, names: list[str]) -> bool:
    """Whether no other value could give this one's word, even on a disk that ignores case."""
    if isinstance(value, str):
        taken = value in names or value.rstrip("0123456789") in names
        return bool(PLAIN_WORD.fullmatch(value)) and not taken
    return isinstance(value, int) and value >= 0
