"""The `shadergen` command. Each subcommand is imported only when it is run."""

from __future__ import annotations

import atexit
import errno
import gc
import importlib
import io
import sys
from pathlib import Path
from typing import Any

import click

from shadergen import __version__
from shadergen.cli.output import Output
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, suggest

_COMMANDS = {
    "init": "init",
    "build": "build",
    "list": "inspect",
    "render": "inspect",
    "check": "check",
    "test": "test",
    "run": "run",
    "explain": "explain",
    "bench": "bench",
    "tune": "tune",
    "stats": "stats",
    "vendor": "vendor",
    "diff": "diff",
    "schema": "schema",
    "toolchain": "toolchain",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"shadergen.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"no command `{args[0]}`{suggest(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        output = ctx.ensure_object(Output)
        try:
            return super().invoke(ctx)
        except ShadergenError as error:
            output.failure(error.diagnostics)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            named = isinstance(error.filename, str | Path)
            where = Location(Path(error.filename)) if named else None
            output.failure([Diagnostic(error.strerror or str(error), where)])
        except UnicodeEncodeError as error:
            text = str(error.object)[max(0, error.start - 100) : error.end + 100]
            output.failure([Diagnostic(f"a path or argument is not UTF-8: {text}")])
        ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="shadergen")
def cli() -> None:
    """Expand op specs into validated, tested WGSL and GLSL shader variants.

    \b
    Example:
      shadergen init my-ops && cd my-ops
      shadergen build specs/
    """


def main() -> None:
    # A build makes millions of objects and keeps most. Young ones are cheap to collect while they
    # are still in the processor's cache, and going through the old ones again finds little.
    gc.set_threshold(2_000, 2_500, 10)
    # The system takes memory back faster than Python's last collections would free it.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    cli(prog_name="shadergen")
