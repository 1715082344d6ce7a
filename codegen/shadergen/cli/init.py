"""`shadergen init`"""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output
from shadergen.cli.schema import json_schema

_MESSAGES = {"wrote": "wrote {}", "kept": "kept your own {}"}


@click.command("init")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--op",
    "ops",
    multiple=True,
    metavar="OP",
    help="Copy in this library op, in place of the starter op. Repeatable.",
)
@pass_output
def init_command(output: Output, folder: Path, ops: tuple[str, ...]) -> None:
    """Start a project, or add library ops to one. No file is overwritten.

    \b
    Example:
      shadergen init my-ops --op rms_norm
    """
    from shadergen.project.scaffold import project_files, write_new

    for name, result in write_new(folder, project_files(ops, json_schema("spec"))).items():
        if result in _MESSAGES:
            output.line(_MESSAGES[result].format((folder / name).as_posix()))
    enter = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    output.line(f"next: {enter}shadergen toolchain install && shadergen build && shadergen test")
