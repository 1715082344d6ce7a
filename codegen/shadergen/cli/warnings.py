"""The options that turn named warnings off, or into errors."""

from __future__ import annotations

import click

from shadergen.cli.options import together
from shadergen.validate.warnings import NAMES, Policy

__all__ = ["NAMES", "Policy", "options"]

_CHOICE = click.Choice([*NAMES, "all"])

options = together(
    click.option(
        "--allow", multiple=True, type=_CHOICE, metavar="NAME|all", help="Turn a warning off."
    ),
    click.option(
        "--deny", multiple=True, type=_CHOICE, metavar="NAME|all", help="Make a warning an error."
    ),
)
