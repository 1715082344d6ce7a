"""Shader text that can say where each of its lines came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from shadergen.diagnostics import Location


@dataclass(frozen=True)
class Source:
    """`origin(line, column)` counts from 1. Line 0 asks for the file, column 0 for the line."""

    language: str
    text: str
    origin: Callable[[int, int], Location]
