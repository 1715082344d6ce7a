"""Options of the commands that run shaders."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

import click

from shadergen.cli import options
from shadergen.diagnostics import Location, Text
from shadergen.expressions.tree import Argument
from shadergen.pack.manifest import Value
from shadergen.yaml_document import plain_value

BACKENDS = ("webgpu", "vulkan")
# `test` takes this as a third back end.
SANITIZER = "sanitizer"

backend = click.option(
    "--backend", type=click.Choice(BACKENDS), default="webgpu", show_default=True
)
prebuilt = click.option(
    "--pack", type=options.PATH, metavar="DIR", help="Use this pack, which needs no toolchain."
)


def backends(*default: str) -> Callable[[options.F], options.F]:
    return click.option(
        "--backend",
        "backends",
        multiple=True,
        type=click.Choice(BACKENDS),
        callback=lambda _, __, names: tuple(dict.fromkeys(names or default)),
        help=f"Repeatable. [default: {' and '.join(default)}]",
    )


def value_of(word: str) -> Value:
    """What a word of the command line means: the same as it would in a spec."""
    value = plain_value(word.strip())
    return word if value is None else value


def argument_of(word: str) -> Value | Argument:
    """A value, or a list of numbers such as `[1,2]`."""
    if not (found := re.fullmatch(r"\s*\[(.*)\]\s*", word)):
        return value_of(word)
    items = [value_of(each) for each in found[1].split(",")] if found[1].strip() else []
    numbers = tuple(item for item in items if not isinstance(item, str))
    return numbers if len(numbers) == len(items) else word


def _calls(
    context: click.Context, option: click.Parameter, calls: tuple[str, ...]
) -> list[dict[str, Value | Argument]]:
    parsed = [
        {
            name: argument_of(word)
            # A comma inside brackets belongs to a list.
            for name, word in options.pairs(
                context, option, tuple(re.split(r",(?![^\[]*\])", call))
            )
        }
        for call in calls
    ]
    if any(isinstance(value, str) for call in parsed for value in call.values()):
        raise click.BadParameter(
            "each value must be a number, a list of them, true or false; give axes with --set"
        )
    return parsed


calls = click.option(
    "--call",
    "calls",
    multiple=True,
    metavar="NAME=N,NAME=N",
    callback=_calls,
    help="The dimensions and attributes of a call. Repeatable. [default: the spec's benchmarks]",
)


def _data(
    context: click.Context, option: click.Parameter, inputs: tuple[str, ...]
) -> dict[Text, list[Value]]:
    parsed = {
        Text(name, Location(Path("--data"))): [value_of(word) for word in words.split(",")]
        for name, words in options.pairs(context, option, inputs)
    }
    if any(isinstance(value, str | bool) for values in parsed.values() for value in values):
        raise click.BadParameter("each value must be a number")
    return parsed


data = click.option(
    "--data",
    multiple=True,
    metavar="INPUT=N,N",
    callback=_data,
    help="An input's values, repeated to its size. Repeatable. [default: random]",
)
