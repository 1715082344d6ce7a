"""The declarations of a pass's buffers and params: a template's `resourceDeclarations`."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.languages import Language
from shadergen.pack.manifest import Params
from shadergen.render.syntax import GLSL, WGSL
from shadergen.spec.passes import BoundBuffer

_GLSL_QUALIFIERS = {"read": "readonly ", "write": "writeonly ", "readWrite": ""}


def _declare_wgsl(buffers: Sequence[BoundBuffer], params: Params | None) -> str:
    lines = []
    if params:
        members = [f"    {field.name}: {WGSL.type(field.type)}," for field in params.fields]
        lines += ["struct Params {", *members, "}", ""]
    for buffer in buffers:
        binding = buffer.binding
        mode = "read" if binding.access == "read" else "read_write"
        element = WGSL.type(buffer.dtype, buffer.vector)
        element = f"atomic<{element}>" if buffer.atomic else element
        lines.append(
            f"@group({binding.set}) @binding({binding.binding}) var<storage, {mode}> "
            f"{binding.name}: array<{element}>;"
        )
    if params:
        lines.append(
            f"@group({params.set}) @binding({params.binding}) var<uniform> params: Params;"
        )
    return "\n".join(lines)


def _declare_glsl(buffers: Sequence[BoundBuffer], params: Params | None) -> str:
    lines = []
    for buffer in buffers:
        binding = buffer.binding
        lines.append(
            f"layout(set = {binding.set}, binding = {binding.binding}, std430) "
            f"{_GLSL_QUALIFIERS[binding.access]}buffer Buffer{binding.binding} "
            f"{{ {GLSL.type(buffer.dtype, buffer.vector)} {binding.name}[]; }};"
        )
    if params:
        uniform = f"set = {params.set}, binding = {params.binding}, std140"
        place = "push_constant" if params.push_constants else uniform
        members = [f"    {GLSL.type(field.type)} {field.name};" for field in params.fields]
        lines += ["", f"layout({place}) uniform Params {{", *members, "} params;"]
    return "\n".join(lines)


def described(buffers: Sequence[BoundBuffer]) -> dict[str, dict[str, object]]:
    """A template's `env.tensors`: what macros need to know of each buffer to address it."""
    return {
        str(buffer.binding.name): {
            "dtype": tensor.type_name,
            "vector": buffer.vector,
            "atomic": buffer.atomic,
            "read": buffer.use != "write",
            "written": buffer.use != "read",
            "strided": tensor.strided,
            "group": tensor.group_name,
            "groupAxis": tensor.group,
        }
        for buffer in buffers
        if (tensor := buffer.tensor)
    }


DECLARE = {Language.WGSL: _declare_wgsl, Language.GLSL: _declare_glsl}
