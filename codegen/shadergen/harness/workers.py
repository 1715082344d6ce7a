"""Processes that do the work which a driver might crash or hang in."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from shadergen.diagnostics import Location

Task = TypeVar("Task")
Result = TypeVar("Result")

# Given a task, and a function to call with a word on each step as it starts.
Handler = Callable[[Task, Callable[[str], None]], Result]


@dataclass(frozen=True)
class WorkerLost:
    """A worker died, hung or raised an exception, at the step that it last announced.

    `how` continues a sentence about what the worker was running, as in "crashed (Aborted)". Only an
    exception has a `where`.
    """

    how: str
    step: str
    where: Location | None = None


def raised(error: Exception) -> tuple[str, Location]:
    """An exception that nobody expected, in words, and the line of Python that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = Location(Path(frame.filename), frame.lineno or 0)
    return f"raised {type(error).__name__}: {error}", where


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and one may be stuck in a driver."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _serve(make_handler: Callable[[], Handler[Any, Any]], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Standard output belongs to the command's own report.
    os.dup2(2, 1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        handler = make_handler()
        while True:
            result = handler(pipe.recv(), lambda step: pipe.send((False, step)))
            pipe.send((True, result))
    except (EOFError, BrokenPipeError):
        return
    except Exception as error:
        how, where = raised(error)
        pipe.send((True, WorkerLost(how, "", where)))


class _Worker(Generic[Task]):
    def __init__(self, make_handler: Callable[[], Handler[Task, Any]]) -> None:
        # A driver's threads do not survive a fork.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(make_handler, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.step = ""
        self.last_message = 0.0

    def assign(self, task: Task) -> None:
        self.task, self.step, self.last_message = task, "", time.monotonic()
        self.pipe.send(task)

    def stop(self) -> str:
        self.process.join(0.2 if self.pipe.poll() else 0)
        status = self.process.exitcode
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return signal.strsignal(-status) or "" if status and status < 0 else f"status {status}"


def distribute(
    tasks: Iterable[Task],
    make_handler: Callable[[], Handler[Task, Result]],
    jobs: int,
    timeout: float,
) -> Iterator[tuple[Task, Result | WorkerLost]]:
    """Each task with its result, as they finish. A step may take `timeout` seconds."""
    waiting = deque(tasks)
    busy: list[_Worker[Task]] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(_Worker(make_handler))
                busy[-1].assign(waiting.popleft())
            wait([worker.pipe for worker in busy], timeout=0.5)
            for worker in list(busy):
                task, outcome = worker.task, _poll(worker, timeout)
                if outcome is None:
                    continue
                if isinstance(outcome, WorkerLost):
                    busy.remove(worker)
                elif waiting:
                    worker.assign(waiting.popleft())
                else:
                    worker.stop()
                    busy.remove(worker)
                yield task, outcome
    finally:
        for worker in busy:
            worker.stop()


def _poll(worker: _Worker[Any], timeout: float) -> Any:
    """A worker's result, `WorkerLost`, or None if it is still at work."""
    try:
        while worker.pipe.poll():
            finished, message = worker.pipe.recv()
            if isinstance(message, WorkerLost):
                worker.stop()
                return replace(message, step=worker.step)
            if finished:
                return message
            worker.step, worker.last_message = message, time.monotonic()
    except (EOFError, ConnectionError):
        return WorkerLost(f"crashed ({worker.stop()})", worker.step)
    # Before its first step a worker is only starting up, which a short timeout must not cut off.
    if time.monotonic() - worker.last_message > (timeout if worker.step else max(timeout, 60)):
        worker.stop()
        return WorkerLost(f"hung: no answer in {timeout:g} s", worker.step)
    return None
