"""Ending the tools when shadergen itself is told to end.

Each tool runs in a session of its own, so a signal that ends shadergen does not reach it.
"""

from __future__ import annotations

import contextlib
import signal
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
