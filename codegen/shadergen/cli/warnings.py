"""Turning named warnings off, or into errors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import click

from shadergen.cli.options import together
from shadergen.diagnostics import Diagnostic

NAMES = (
    "writeonly-read",
    "signed-modulo",
    "divergent-barrier",
    "component-store",
    "private-memory",
    "binding-clash",
    "idle-axis",
    "unreflected",
)

_CHOICE = click.Choice([*NAMES, "all"])

options = together(
    click.option("--allow", multiple=True, type=_CHOICE, help="Turn a warning off."),
    click.option("--deny", multiple=True, type=_CHOICE, help="Make a warning an error."),
)


@dataclass(frozen=True)
class Policy:
    """A warning that is named outranks `all`."""

    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()

    def apply(self, warnings: Iterable[tuple[str, Diagnostic]]) -> list[Diagnostic]:
        result = []
        for name, warning in warnings:
            subject = name if name in self.allow + self.deny else "all"
            if subject in self.deny:
                result.append(replace(warning, severity="error"))
            elif subject not in self.allow:
                result.append(warning)
        return result
