"""The translator from WGSL to Vulkan GLSL. docs/translation.md says what it takes and promises.

`wgsl/` parses and types one declaration, and `glsl/` writes one. `module.py` and `assembly.py` do
the same for a whole shader.
"""

from __future__ import annotations

from shadergen.translate.assembly import assemble
from shadergen.translate.errors import TranslationError
from shadergen.translate.module import read_module
from shadergen.translate.translation import GlslOptions, Translation

__all__ = ["GlslOptions", "Translation", "TranslationError", "wgsl_to_glsl"]


def wgsl_to_glsl(text: str, options: GlslOptions) -> Translation:
    """Translates a compute shader. Whatever it cannot translate raises `TranslationError`."""
    try:
        module = read_module(text)
        return Translation(assemble(module, options), module)
    except RecursionError:
        # Each kind of nesting has a limit, but several kinds together can still pass Python's.
        raise TranslationError("this shader is nested too deeply", 1, 1) from None
