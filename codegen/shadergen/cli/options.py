"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from shadergen.check.settings.location import settings_path
from shadergen.cli.output import Output
from shadergen.spec.discover import absolute
from shadergen.validate.profile_lookup import is_profile_file, load_profile
from shadergen.validate.profiles import PROFILES, Profile
from shadergen.validate.tools import COMPILERS, SKIPPABLE
from shadergen.validate.warnings import WARNING_NAMES

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
# What `--set` gives: each name, with its values as they were typed.
SetValues = tuple[tuple[str, tuple[str, ...]], ...]


class _ProfileType(click.Choice[str]):
    """A built-in profile's name, or the path of a YAML file."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value) if is_profile_file(value) else super().convert(value, param, ctx)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """One decorator that applies several, as if they were written in this order."""

    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _defines(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    from shadergen.spec.adoption import macro_mistake

    defines = {}
    for word in words:
        name, equals, value = word.partition("=")
        if macro_mistake(name, ""):
            raise click.BadParameter("write it as NAME or NAME=VALUE")
        if mistake := macro_mistake(name, value):
            raise click.BadParameter(mistake)
        defines[name] = value if equals else "1"
    return defines


def format_option(*extra: str) -> Callable[[F], F]:
    def choose(context: click.Context, _: click.Parameter, value: str) -> None:
        context.ensure_object(Output).format = value

    return click.option(
        "--format",
        type=click.Choice(["text", "json", *extra]),
        default="text",
        callback=choose,
        expose_value=False,
        is_eager=True,
        help="How to report.",
    )


def pairs(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[tuple[str, str]]:
    """The callback of an option that takes NAME=VALUE."""
    split = [value.partition("=") for value in values]
    if not all(name.strip() and value for name, _, value in split):
        raise click.BadParameter(f"write it as {option.metavar}")
    return [(name.strip(), value) for name, _, value in split]


def _settings(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> SetValues:
    merged: dict[str, tuple[str, ...]] = {}
    for name, words in pairs(context, option, values):
        merged[name] = (*merged.get(name, ()), *(word.strip() for word in words.split(",")))
    return tuple(merged.items())


specs = click.argument(
    "specs", nargs=-1, type=PATH, callback=lambda _, __, paths: paths or (Path("specs"),)
)
include = click.option(
    "-I",
    "include",
    multiple=True,
    metavar="DIR",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    callback=lambda _, __, paths: tuple(map(absolute, paths)),
    help="Also look here for templates and includes.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=V,V",
    callback=_settings,
    help="Take only these values of an axis or tunable, even if they are on request.",
)
where = click.option("--where", metavar="EXPR", help="Take only the variants for which this holds.")
everything = click.option(
    "--all", "everything", is_flag=True, help="Also take every variant that is on request."
)
calls_file = click.option(
    "--calls",
    "calls_file",
    type=PATH,
    metavar="FILE",
    help="Take only the ops and axes that this calls file names.",
)
ops = click.option(
    "--op", "ops", multiple=True, metavar="OP", help="Take only this op. Repeatable."
)
layout = together(
    click.option(
        "--glsl-params",
        type=click.Choice(["push", "uniform"]),
        default="push",
        show_default=True,
        help="Take GLSL's params as push constants or a uniform buffer.",
    ),
    click.option(
        "--group", type=click.IntRange(0, 3), default=0, help="The bind group, or descriptor set."
    ),
    click.option("--read-write", is_flag=True, help="Declare every storage buffer read-write."),
)
defines = click.option(
    "-D", "defines", multiple=True, metavar="NAME[=V]", callback=_defines, help="A macro."
)
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes at once. [default: cores]"
)
profile = click.option(
    "--profile",
    type=_ProfileType(list(PROFILES)),
    default="webgpu",
    show_default=True,
    metavar="NAME|FILE",
    callback=lambda _, __, name: load_profile(name, Path()),
    help=f"The device limits to keep within: {', '.join(PROFILES)}, or a YAML file.",
)


def chosen_profile(given: Profile) -> Profile | None:
    """The profile of `--profile`, if that was given. Its file is read anew, for `--watch`."""
    if click.get_current_context().get_parameter_source("profile") == ParameterSource.DEFAULT:
        return None
    return load_profile(str(given.file), Path()) if given.file else given


def profile_in_force(given: Profile) -> Profile:
    """The profile of `--profile`, or else that of the project's settings, or else the default."""
    profile = chosen_profile(given)
    if profile is None and settings_path():
        from shadergen.check.settings.reader import find_settings

        profile = find_settings().profile
    return profile or given


compiler = click.option(
    "--compiler", type=click.Choice(COMPILERS), help="For GLSL. [default: the first that is found]"
)
skip = click.option(
    "--skip",
    multiple=True,
    type=click.Choice(SKIPPABLE),
    callback=lambda _, __, names: tuple(sorted(set(names))),
    help="Leave a validator out. Repeatable.",
)
_WARNING = click.Choice([*WARNING_NAMES, "all"])
warnings = together(
    click.option(
        "--allow", multiple=True, type=_WARNING, metavar="NAME|all", help="Turn a warning off."
    ),
    click.option(
        "--deny", multiple=True, type=_WARNING, metavar="NAME|all", help="Make a warning an error."
    ),
)
device = click.option(
    "--device", metavar="NAME", help="Part of the device's name, or `cpu`. [default: a GPU, if any]"
)
