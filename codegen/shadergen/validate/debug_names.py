"""Sparing spirv-val the cost of many ids that have one name.

Before it checks anything, spirv-val gives each id a unique name for its messages, by trying
`param_0`, `param_1` and so on. That is quadratic in the ids that share a name, and glslang calls
the copy of every argument `param`. With hundreds of calls, it is much of the tool's time.
"""

from __future__ import annotations

import re

# An OpName of four words: its opcode, its target, and the name with its padding.
_PARAM = re.compile(rb"(\x05\0\x04\0....)param\0\0\0", re.DOTALL)


def with_numbered_params(module: bytes) -> bytes:
    """The module with each `param` respelt, in as many bytes. No other byte changes."""
    pieces = _PARAM.split(module)
    pieces[1::2] = [b"%bp%06x\0" % (head, number) for number, head in enumerate(pieces[1::2])]
    return b"".join(pieces)
