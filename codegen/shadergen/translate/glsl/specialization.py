"""Pointers into buffers and workgroup memory, as arguments.

GLSL passes by copying, which would race with other invocations. So a function that takes such a
pointer is written once for each path that it is given, and takes the path's indices in its place.
"""

from __future__ import annotations

import re

from shadergen.translate.wgsl.types import Pointer, Type

# A call names its copy as `\3 function paths... \4`, until the module has named the copies.
REQUEST = re.compile("\3([^\4]*)\4")


def is_shared_pointer(type: Type) -> bool:
    return isinstance(type, Pointer) and type.space not in ("function", "private")


def request(function: str, paths: list[str]) -> str:
    return f"\3{' '.join([function, *paths])}\4"
