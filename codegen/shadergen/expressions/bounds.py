"""Caps on the time, memory and output of what users' expressions and templates compute."""

from __future__ import annotations

import contextlib
import mmap
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

import jinja2

from shadergen import limits
from shadergen.expressions.timeout_message import say_after


class Overrun(BaseException):
    """A limit was passed. Not an Exception, which Jinja's constant folding would swallow."""


# Python answers with a SyntaxError where a template's blocks nest too deeply for it to compile.
LIMIT_ERRORS = (Overrun, MemoryError, RecursionError, SyntaxError)

_MESSAGE_LENGTH = 500

_running = threading.Lock()


def check_output_size(size: int) -> None:
    if size > limits.SHADER_BYTES:
        raise Overrun(f"the output is over the limit of {limits.SHADER_BYTES:,} bytes")


def explain(error: BaseException) -> str:
    """What went wrong inside the sandbox, in a user's terms."""
    if isinstance(error, MemoryError):
        return f"this needs more than the memory limit of {limits.TEMPLATE_MEMORY_BYTES >> 20} MiB"
    if isinstance(error, RecursionError | SyntaxError):
        return "includes, macro calls, blocks or brackets are nested past the depth limit"
    if isinstance(error, jinja2.TemplateSyntaxError) and error.message:
        return error.message[:_MESSAGE_LENGTH]
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    return str(error)[:_MESSAGE_LENGTH] or type(error).__name__


@contextlib.contextmanager
def bounded(subject: str = "an expression") -> Iterator[None]:
    """Cap the CPU time and the memory of a block, as far as the platform has means to.

    A block within another shares its caps. The caps are the whole process's, so only the main
    thread sets them. `subject` names the block, should the process have to be ended.
    """
    if threading.current_thread() is not threading.main_thread() or _running.locked():
        yield
        return
    with _running:
        message = f"{subject} ran past the time limit of {limits.STUCK_SECONDS} seconds"
        undo = [
            say_after(limits.STUCK_SECONDS - 0.5, f"error: {message}"),
            _cap_time(),
            _cap_memory(),
        ]
        try:
            yield
        finally:
            for step in undo:
                step()


def _cap_time() -> Callable[[], object]:
    if sys.platform == "win32":
        return lambda: None
    handler = signal.signal(signal.SIGPROF, _time_is_up)
    signal.setitimer(signal.ITIMER_PROF, limits.TEMPLATE_SECONDS, 1)
    # No handler runs in the middle of one long built-in operation. This signal needs none: it
    # ends the process.
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.STUCK_SECONDS)

    def undo() -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGPROF, handler)

    return undo


def _time_is_up(*_: object) -> NoReturn:
    raise Overrun(f"this ran past the time limit of {limits.TEMPLATE_SECONDS} seconds")


def _cap_memory() -> Callable[[], object]:
    if sys.platform != "linux":
        return lambda: None
    import resource

    try:
        with open("/proc/self/statm", "rb", buffering=0) as usage:  # noqa: PTH123
            cap = int(usage.read(64).split()[0]) * mmap.PAGESIZE + limits.TEMPLATE_MEMORY_BYTES
    except OSError:
        return lambda: None
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY or cap < soft:
        resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
