"""What `run` and `explain` share: the options that describe one call of an op."""

from __future__ import annotations

import tokenize
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shadergen.cli import harness_options, options
from shadergen.cli.output import pass_output
from shadergen.diagnostics import Location, ShadergenError

if TYPE_CHECKING:
    from shadergen.runtime.shared.device import Array

options_of_a_call: Callable[[Callable[..., Any]], Callable[..., Any]] = options.together(
    click.argument("op"),
    click.option("--pack", type=options.PATH, default="out", show_default=True, metavar="DIR"),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=FILE",
        callback=options.pairs,
        help="An input, as a .npy file.",
    ),
    click.option(
        "--set",
        "keywords",
        multiple=True,
        metavar="NAME=VALUE",
        callback=options.pairs,
        help="An axis or attribute.",
    ),
    harness_options.backend,
    options.device,
    options.format_option(),
    pass_output,
)


def keywords_of(given: dict[str, Any]) -> dict[str, Any]:
    return {name: harness_options.argument_of(word) for name, word in given["keywords"]}


def refuse_repeated_names(given: dict[str, Any]) -> None:
    for pairs in ([*given["inputs"], *given["keywords"]], given.get("outputs", [])):
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:
                raise ShadergenError(f"`{name}` is given twice")


def load_array(path: Path) -> Array:
    import numpy as np

    try:
        # Mapped, so that `explain` reads only the header.
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, EOFError, tokenize.TokenError) as error:
        raise ShadergenError(f"this is not a .npy array: {error}", Location(path)) from None
