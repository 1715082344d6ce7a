"""The command line without a new interpreter, for tests that run it many times."""

import contextlib
import json

import click
from click.testing import CliRunner

from shadergen.cli.main import cli


def invoke(*arguments, cwd, env=None, status=0):
    """As `support.shadergen`, but a value of None in `env` unsets a variable."""
    env = {name: value and str(value) for name, value in (env or {}).items()}
    with contextlib.chdir(cwd):
        done = CliRunner().invoke(cli, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert status in (None, done.exit_code), done.output
    return done


def report(*arguments, **options):
    return json.loads(invoke(*arguments, "--format", "json", **options).stdout)


def flags_of(name):
    """A command's options and arguments, by each of their spellings."""
    command = cli
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    return {flag: each for each in command.params for flag in (*each.opts, *each.secondary_opts)}


def places(answer):
    """A report's diagnostics, as `{"file:line": message}`."""
    found = {
        f"{each['file']}:{each['line'] or 0}": each["message"] for each in answer["diagnostics"]
    }
    assert len(found) == len(answer["diagnostics"]), answer["diagnostics"]
    return found
