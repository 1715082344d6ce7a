"""Drives a command that runs with `--watch`."""

import contextlib
import signal
import subprocess
import threading

import pytest

from support import COMMAND, write


@contextlib.contextmanager
def watching(folder, *arguments):
    """Gives a function that saves some files, and waits for a run that prints some words."""
    child = subprocess.Popen(
        [*COMMAND, *arguments, "--watch"],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    watchdog = threading.Timer(180, child.kill)
    watchdog.start()

    def after(files, words):
        write(folder, files)
        seen = ""
        for line in child.stdout:
            seen += line
            if words in seen and line.startswith("watching"):
                return
        pytest.fail(f"no `{words}` in:\n{seen}")

    try:
        yield after
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stdout.read()
        assert child.wait() == 0
    finally:
        watchdog.cancel()
        child.kill()
        child.communicate()
