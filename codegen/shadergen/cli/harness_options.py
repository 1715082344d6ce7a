"""Options of the commands that run shaders."""

from __future__ import annotations

from collections.abc import Callable

import click

from shadergen.cli import options
from shadergen.pack.manifest import Value
from shadergen.spec.document import plain_value

BACKENDS = ("webgpu", "vulkan")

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
    value = plain_value(word.strip())
    return word if value is None else value


def _calls(
    context: click.Context, option: click.Parameter, calls: tuple[str, ...]
) -> list[dict[str, Value]]:
    parsed = [
        {
            name: value_of(word)
            for name, word in options.pairs(context, option, tuple(call.split(",")))
        }
        for call in calls
    ]
    if any(isinstance(value, str | bool) for call in parsed for value in call.values()):
        raise click.BadParameter("each value must be a number; give axes with --set")
    return parsed


calls = click.option(
    "--call",
    "calls",
    multiple=True,
    metavar="NAME=N,NAME=N",
    callback=_calls,
    help="The dimensions and attributes of a call. Repeatable. [default: the spec's benchmarks]",
)
