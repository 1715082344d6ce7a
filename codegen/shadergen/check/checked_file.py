"""One file that is to be checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from shadergen.diagnostics import Location
from shadergen.validate.profiles import Profile
from shadergen.validate.shader import Shader


@dataclass(frozen=True)
class CheckedFile:
    """A file to check. `shaders` holds its text for each validator, with naga's first."""

    path: Path
    shaders: list[Shader]
    origin: Callable[[int, int], Location]
    profile: Profile
