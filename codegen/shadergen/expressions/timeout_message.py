"""Saying why the process is about to end, while Python is stuck in one built-in operation.

No Python code can run then, on any thread. So a POSIX timer has the C library print the message.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

_SIGEV_THREAD = 2
_MESSAGE_BYTES = 2048
# `struct itimerspec`: the seconds and nanoseconds of the interval, and then of the first expiry.
_Times = ctypes.c_long * 4


class _Event(ctypes.Structure):
    """Linux's `struct sigevent`, which asks for `function(value)` on a new thread."""

    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("padding", ctypes.c_byte * 64),
    )


def say_after(seconds: float, message: str) -> Callable[[], object]:
    """Print a message after so much CPU time, unless the function returned is called first."""
    made = _timer(os.getpid())
    if made is None:
        return lambda: None
    libc, timer, text = made
    # The C library takes the text as a format.
    text.value = message.encode(errors="replace")[: _MESSAGE_BYTES // 2 - 1].replace(b"%", b"%%")
    libc.timer_settime(timer, 0, _Times(0, 0, int(seconds), int(seconds % 1 * 1e9)), None)
    return lambda: libc.timer_settime(timer, 0, _Times(), None)


@functools.cache
def _timer(pid: int) -> tuple[Any, ctypes.c_void_p, Any] | None:
    """One timer for each process, since a forked child inherits none."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "timer_create"):
        return None
    text, timer = ctypes.create_string_buffer(_MESSAGE_BYTES), ctypes.c_void_p()
    warnx = ctypes.cast(libc.warnx, ctypes.c_void_p)
    event = _Event(ctypes.addressof(text), 0, _SIGEV_THREAD, warnx)
    if libc.timer_create(time.CLOCK_THREAD_CPUTIME_ID, ctypes.byref(event), ctypes.byref(timer)):
        return None
    return libc, timer, text
