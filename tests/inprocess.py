"""The command line without a new interpreter, for tests that run it many times."""

import contextlib
import json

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


def places(answer):
    """A report's diagnostics, as `{"file:line": message}`."""
    found = {
        f"{each['file']}:{each['line'] or 0}": each["message"] for each in answer["diagnostics"]
    }
    assert len(found) == len(answer["diagnostics"]), answer["diagnostics"]
    return found
