"""The limits on bindings that a built-in profile, or a file that extends one, also has."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.spirv.reflection import Reflection
from shadergen.validate.profiles import Profile


class BindingLimits(NamedTuple):
    """A device's limits on what a shader may bind."""

    groups: int
    uniform_bytes: int
    uniform_buffers: int


_WORDS = ("bind groups or descriptor sets", "bytes in one uniform buffer", "uniform buffers")

# WebGPU's defaults, Vulkan's guarantees, and what the desktop drivers have in common.
BINDING_LIMITS = {
    "webgpu": BindingLimits(4, 64 << 10, 12),
    "mobile": BindingLimits(4, 16 << 10, 12),
    "desktop": BindingLimits(8, 64 << 10, 15),
}


def exceeded_binding_limit(reflection: Reflection, profile: Profile) -> str | None:
    """The first limit that is passed, in words."""
    if profile.family not in BINDING_LIMITS:
        return None
    uniforms = [each for each in reflection.resources if each.block]
    needed = BindingLimits(
        max((each.binding.set + 1 for each in reflection.resources), default=0),
        max((each.block.size for each in uniforms if each.block), default=0),
        sum({(u.binding.set, u.binding.binding): u.count or 1 for u in uniforms}.values()),
    )
    for need, most, words in zip(needed, BINDING_LIMITS[profile.family], _WORDS, strict=True):
        if need > most:
            return f"needs {need:,} {words}, of {most:,} allowed"
    return None
