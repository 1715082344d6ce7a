"""Quicker parsing of the C type names that wgpu gives to cffi.

The first time that cffi meets a name such as `WGPULimits *`, it parses it after a declaration of
every typedef that it knows. wgpu has hundreds of typedefs and uses some fifty such names, which
takes longer than all the rest of opening a device and running a kernel.
"""

from __future__ import annotations

import contextlib
import copy
import re
from typing import Any


def parse_types_quickly(ffi: Any) -> None:
    """Have `ffi` parse each type name after only the declarations that the name mentions."""
    # These attributes are cffi's own. A version without them works as it is, only slower.
    with contextlib.suppress(AttributeError):
        parser = ffi._parser
        declarations, parse = parser._declarations, type(parser).parse_type

        def parse_type(name: str) -> Any:
            words = set(re.findall(r"\w+", name))
            narrowed = copy.copy(parser)
            # A key is a kind and a name, such as `typedef WGPULimits`.
            narrowed._declarations = {
                key: value for key, value in declarations.items() if key.split()[-1] in words
            }
            return parse(narrowed, name)

        parser.parse_type = parse_type
