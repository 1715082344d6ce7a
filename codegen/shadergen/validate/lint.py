"""The lints' warnings, as a validator reports them."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.spirv.lints import run
from shadergen.spirv.module import Module
from shadergen.validate.shader import ToolMessage


def lint(
    module: Module, constants: Mapping[str, float], *, from_wgsl: bool = False
) -> list[ToolMessage]:
    """A module's warnings, which have lines only if it was compiled with debug information."""
    found = run.lint(module, constants, from_wgsl=from_wgsl)
    return [ToolMessage(each.message, each.name, each.line, warning=each.name) for each in found]
