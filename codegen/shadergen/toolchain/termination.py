"""Ending the tools when shadergen itself is told to end.

Each tool runs in a session of its own, so a signal that ends shadergen does not reach it.
"""

from __future__ import annotations

import contextlib
import signal
import subprocess
import threading
from collections.abc import Iterator

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Terminated(BaseException):
    """A signal that would have ended the process at once. Its one argument is the number."""


def _raise(number: int, _: object) -> None:
    raise _Terminated(number)


@contextlib.contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let the block clean up after SIGTERM or SIGHUP, as after Ctrl-C, and then obey the signal.

    A signal that the program handles or ignores is left alone.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [n for n in _SIGNALS if on_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, _raise)
        yield
    except _Terminated as terminated:
        if terminated.args[0] in taken:
            signal.signal(terminated.args[0], signal.SIG_DFL)
            signal.raise_signal(terminated.args[0])
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


class _Reaper:
    """A shell that kills the running tools if shadergen dies with no chance to, as by SIGKILL.

    It is told their process groups whenever those change, and acts when its input ends.
    """

    _SCRIPT = (
        'while read -r line; do last=$line; done; for g in $last; do kill -s KILL -- "-$g"; done'
    )

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def watching(self, group: int) -> Iterator[None]:
        self._toggle(group)
        try:
            yield
        finally:
            self._toggle(group)

    def _toggle(self, group: int) -> None:
        # With no shell, as on Windows, the tools still run.
        with self._lock, contextlib.suppress(OSError):
            self._groups ^= {group}
            self._shell = self._shell or subprocess.Popen(
                ["/bin/sh", "-c", self._SCRIPT],
                bufsize=0,
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._shell.stdin
            self._shell.stdin.write(f"{' '.join(map(str, self._groups))}\n".encode())


ending_with_shadergen = _Reaper().watching
