"""Telling, from the extensions that WGSL names, which compiler it is written for."""

from __future__ import annotations

import re

from shadergen.languages import Dialect
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.directives import wgsl_by_dialect

_DIRECTIVE = re.compile(r"\b(?:enable|requires)\s++([\w\s,]{1,1000}+);")
_IN_BOTH = {
    *("f16", "clip_distances", "dual_source_blending", "primitive_index"),
    *("packed_4x8_integer_dot_product", "pointer_composite_access"),
    "readonly_and_readwrite_storage_textures",
}
_NAGA_PREFIXES = ("wgpu_", "draw_index")
# What wgpu adds to WGSL with no directive: 64-bit literals and types, and arrays of bindings.
_NAGA_ONLY = re.compile(r"(?<![\w.])(?:\d[\w.]*l[uif]\b|([iuf]64|r64uint|binding_array)\b(?!\s*:))")
_EXPERIMENTAL_PREFIX = "chromium_"


def extensions(text: str) -> list[str]:
    """The names in the `enable` and `requires` directives of WGSL."""
    if "enable" not in text and "requires" not in text:
        return []
    lists = _DIRECTIVE.findall(without_wgsl_comments(text))
    return [name for names in lists for name in names.replace(",", " ").split()]


def is_experimental(text: str) -> bool:
    """Whether WGSL names an extension that Chrome and Dawn keep behind a flag."""
    if _EXPERIMENTAL_PREFIX not in text:
        return False
    return any(name.startswith(_EXPERIMENTAL_PREFIX) for name in extensions(text))


def sole_compiler(text: str) -> tuple[Dialect, str] | None:
    """The only compiler that can take this WGSL, and the extension that makes it so.

    A name that neither compiler knows goes to Tint, which lists the names that there are.
    """
    forms = wgsl_by_dialect(text)
    for name in extensions(forms.get(Dialect.NAGA, text)):
        if name not in _IN_BOTH:
            return Dialect.NAGA if name.startswith(_NAGA_PREFIXES) else Dialect.TINT, name
    code = without_wgsl_comments(text)
    for found in _NAGA_ONLY.finditer(code):
        if not found[1] or not re.search(
            rf"\b(?:alias|struct|fn|const|let|var)\s+{found[1]}\b", code
        ):
            return Dialect.NAGA, found[0]
        break
    return None
