"""Processes that do the work which a driver might crash or hang in."""

from __future__ import annotations

import contextlib
import gc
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
from typing import Any, Generic, NamedTuple, TypeVar

from shadergen.diagnostics import Location

Task = TypeVar("Task")
Result = TypeVar("Result")

# The least time that a worker gets to start, and for any activity that is not `timed`.
_PATIENCE_SECONDS = 60
# A process that dumps core closes its pipe well before it has an exit status.
_DYING_SECONDS = 10


class Activity(NamedTuple):
    """What a worker is doing: who is at work, such as `the driver`, and on which call.

    A short timeout applies only to an activity that is `timed`.
    """

    actor: str = ""
    call: str = ""
    timed: bool = False


Announce = Callable[[Activity], None]
# Given a task, and a function to call with each activity as it starts.
Handler = Callable[[Task, Announce], Result]


@dataclass(frozen=True)
class WorkerLost:
    """A worker died, hung or raised an exception, in the activity that it last announced.

    `how` continues a sentence about the actor, as in "crashed (Aborted)". Only an exception has a
    `where`.
    """

    how: str
    activity: Activity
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
        # What the handler is made of lasts as long as the process, so no collection need walk it.
        gc.disable()
        handler = make_handler()
        gc.freeze()
        gc.enable()
        while True:
            result = handler(pipe.recv(), lambda activity: pipe.send((False, activity)))
            pipe.send((True, result))
    except (EOFError, BrokenPipeError):
        return
    except Exception as error:
        how, where = raised(error)
        pipe.send((True, WorkerLost(how, Activity(), where)))


class _Worker(Generic[Task]):
    def __init__(self, make_handler: Callable[[], Handler[Task, Any]]) -> None:
        # A driver's threads do not survive a fork.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(make_handler, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.activity = Activity()
        self.last_message = 0.0

    def assign(self, task: Task) -> None:
        self.task, self.activity, self.last_message = task, Activity(), time.monotonic()
        # If the worker has died, the next poll says so.
        with contextlib.suppress(ConnectionError):
            self.pipe.send(task)

    def cause_of_death(self) -> str:
        self.process.join(_DYING_SECONDS)
        status = self.process.exitcode
        return signal.strsignal(-status) or "" if status and status < 0 else f"status {status}"

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def distribute(
    tasks: Iterable[Task],
    make_handler: Callable[[], Handler[Task, Result]],
    jobs: int,
    timeout: float,
) -> Iterator[tuple[Task, Result | WorkerLost]]:
    """Each task with its result, as they finish. A timed activity may take `timeout` seconds."""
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
                return replace(message, activity=worker.activity)
            if finished:
                return message
            worker.activity, worker.last_message = message, time.monotonic()
    except (EOFError, ConnectionError):
        how = f"crashed ({worker.cause_of_death()})"
    else:
        allowed = timeout if worker.activity.timed else max(timeout, _PATIENCE_SECONDS)
        if time.monotonic() - worker.last_message <= allowed:
            return None
        how = f"hung: no answer in {allowed:g} s"
    worker.stop()
    return WorkerLost(how, worker.activity)
