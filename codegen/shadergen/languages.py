"""The table of shader languages, and the dialects of WGSL."""

from __future__ import annotations

from enum import StrEnum
from typing import Self


class Language(StrEnum):
    """A shader language. Its value also names its folder in a pack."""

    label: str
    suffix: str
    validators: tuple[str, ...]

    WGSL = "wgsl", "WGSL", ".wgsl", ("naga", "tint")
    GLSL = "glsl", "GLSL", ".comp", ("glslang", "spirv-val")
    SPIRV = "spirv", "SPIR-V", ".spv", ("spirv-val",)

    def __new__(
        cls, value: str, label: str = "", suffix: str = "", validators: tuple[str, ...] = ()
    ) -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.label, member.suffix, member.validators = label, suffix, validators
        return member


class Dialect(StrEnum):
    """WGSL as one compiler takes it: Tint in Chrome and Dawn, or naga in wgpu and Firefox.

    Where a dialect is optional, None stands for WGSL that both take.
    """

    NAGA = "naga"
    TINT = "tint"


# The languages that people write templates and sources in.
SOURCE_LANGUAGES = (Language.WGSL, Language.GLSL)

# The Vulkan versions that GLSL can be compiled for, as `targetEnv` and the compilers name them.
TARGET_ENVS = ("vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4")
DEFAULT_TARGET_ENV = "vulkan1.1"

# GLSL's stages, by the endings of their files' names.
GLSL_STAGES = (
    *("comp", "vert", "frag", "geom", "tesc", "tese", "mesh", "task"),
    *("rgen", "rint", "rahit", "rchit", "rmiss", "rcall"),
)
