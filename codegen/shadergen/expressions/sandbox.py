"""The Jinja in which specs' expressions and templates run: no way to Python, and bounded."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator, Sized
from pathlib import Path
from typing import Any, NoReturn

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from shadergen import limits
from shadergen.expressions.tree import ceil_div

FUNCTIONS = {"ceilDiv": ceil_div, "min": min, "max": max}

_INTEGER_BITS = 4096


class Overrun(BaseException):
    """A limit was passed. Not an Exception, which Jinja's constant folding would swallow."""


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, **options: Any) -> None:
        super().__init__(undefined=jinja2.StrictUndefined, **options)
        self.globals.update(FUNCTIONS)
        # A build must give the same bytes every time.
        del self.globals["lipsum"], self.filters["random"]

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length()
            bits = (bits - 1) * right if operator == "**" else bits + right.bit_length()
            if bits > _INTEGER_BITS:
                raise Overrun(f"an integer is over the limit of {_INTEGER_BITS:,} bits")
        elif operator == "*":
            items, count = (left, right) if isinstance(right, int) else (right, left)
            if isinstance(items, Sized) and isinstance(count, int):
                check_output_size(len(items) * count)
        return super().call_binop(context, operator, left, right)


def check_output_size(size: int) -> None:
    if size > limits.SHADER_BYTES:
        raise Overrun(f"the output is over the limit of {limits.SHADER_BYTES:,} bytes")


def explain(error: BaseException) -> str:
    """What went wrong inside the sandbox, in a user's terms."""
    if isinstance(error, MemoryError):
        return f"this needs more than the memory limit of {limits.TEMPLATE_MEMORY_BYTES >> 20} MiB"
    if isinstance(error, RecursionError):
        return "includes, macro calls or brackets are nested past the depth limit"
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    return str(error) or type(error).__name__


LIMIT_ERRORS = (Overrun, MemoryError, RecursionError)


@contextlib.contextmanager
def bounded() -> Iterator[None]:
    """Cap the CPU time and the memory of a block, as far as the platform has means to."""
    with contextlib.ExitStack() as caps:
        if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
            caps.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, _time_is_up))
            signal.setitimer(signal.ITIMER_PROF, limits.TEMPLATE_SECONDS)
            caps.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        if sys.platform == "linux":
            import resource

            before = resource.getrlimit(resource.RLIMIT_AS)
            pages = int(Path("/proc/self/statm").read_bytes().split()[0])
            cap = pages * resource.getpagesize() + limits.TEMPLATE_MEMORY_BYTES
            if before[0] == resource.RLIM_INFINITY or cap < before[0]:
                resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
                caps.callback(resource.setrlimit, resource.RLIMIT_AS, before)
        yield


def _time_is_up(*_: object) -> NoReturn:
    raise Overrun(f"this ran past the time limit of {limits.TEMPLATE_SECONDS} seconds")
