"""What a lint returns."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.spirv.module import Words


class LintMessage(NamedTuple):
    """A message about an instruction of `Module.code`, or with None, about the whole module."""

    message: str
    instruction: Words | None = None
