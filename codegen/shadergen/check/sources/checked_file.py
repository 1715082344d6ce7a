"""One file that is to be checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.diagnostics import Location
from shadergen.validate.profiles import Profile
from shadergen.validate.shader import Shader


@dataclass(frozen=True)
class CheckedFile:
    """A file to check, with one set of macros.

    `shaders` holds its text for each validator, with naga's first. `defines` is set where the file
    is checked with several sets. With `open_target`, it may be compiled for any Vulkan it needs.
    WGSL is `linted_elsewhere` if its translation, or its twin for naga, is checked too.
    """

    path: Path
    shaders: list[Shader]
    origin: Callable[[int, int], Location]
    profile: Profile
    defines: Mapping[str, str] = field(default_factory=dict)
    open_target: bool = False
    linted_elsewhere: bool = False
