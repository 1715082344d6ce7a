"""Shader text that can say where each of its lines came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from shadergen.diagnostics import Location
from shadergen.languages import Language


@dataclass(frozen=True)
class Source:
    """A shader's text, and the way back from a place in it to what the user wrote.

    `origin(line, column)` counts from 1. Line 0 asks for the file, and column 0 for the line.
    """

    language: Language
    text: str
    origin: Callable[[int, int], Location]
