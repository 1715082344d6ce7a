"""`--watch`: running a command again after each save."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from shadergen.check.settings.location import settings_places
from shadergen.cli.output import Output
from shadergen.diagnostics import Diagnostic, ShadergenError
from shadergen.watching import Watcher


def watch(output: Output, watcher: Watcher, once: Callable[[], Iterable[Path]]) -> None:
    """Run a command again after each save.

    `once` runs the command and returns its inputs. After a failure too, the watch goes on.
    """
    watcher.remember(settings_places())
    with contextlib.suppress(KeyboardInterrupt):
        for _ in watcher.saves():
            try:
                watcher.remember(once())
            except ShadergenError as error:
                watcher.remember_failure(error.diagnostics)
                output.failure(error.diagnostics)
            except OSError as error:
                if isinstance(error, BrokenPipeError):
                    raise
                output.failure([Diagnostic(str(error))])
            output.line("watching for changes; Ctrl-C stops")
