"""One file that is to be checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from shadergen.diagnostics import Location
from shadergen.validate.verdict import Shader


@dataclass(frozen=True)
class Subject:
    """`shaders` holds its text in each form that a validator reads, with naga's first."""

    path: Path
    shaders: list[Shader]
    origin: Callable[[int, int], Location]
    profile: str
