"""Comparing the names of devices, which each API spells in its own way."""

from __future__ import annotations

import re

_FNV_START, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


def plain_name(name: str) -> str:
    """A name in lower case, with no spaces or punctuation. Only ASCII is touched."""
    return re.sub(rb"[^a-z0-9\x80-\xff]", b"", name.encode().lower()).decode()


def model_of(name: str) -> int:
    """The FNV-1a hash of a plain name, which stands for it in C and Rust."""
    model = _FNV_START
    for byte in plain_name(name).encode():
        model = (model ^ byte) * _FNV_PRIME % 2**64
    return model
