"""The rows of a test report: a back end's verdict on a variant, joined with the sanitizer's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from shadergen.diagnostics import Diagnostic, counted
from shadergen.harness.tasks import SANITIZER, Report, Status, Task

# The last notes of a failure: its seed, and the command that repeats it.
Repeat = Callable[[Task, Report], list[str]]


def with_sanitizer(tasks: Sequence[Task]) -> list[Task]:
    """The drivers' tasks, each followed by a brief one that sanitizes the same shaders."""
    return [each for task in tasks for each in (task, replace(task, backend=SANITIZER, brief=True))]


@dataclass(frozen=True)
class Result:
    """A row of the report: a task, and how it ended.

    `alongside` is the report of the brief task that went along with a driver's.
    """

    task: Task
    report: Report
    alongside: Report | None = None

    @property
    def sanitized(self) -> Report | None:
        return self.report if self.task.backend == SANITIZER else self.alongside

    @property
    def status(self) -> Status:
        return self.verdict[1].status

    @property
    def cached(self) -> bool:
        """Whether it passed because its back end's report came from an earlier run."""
        return self.report.cached and self.status == "passed"

    @property
    def message(self) -> str:
        """The driver's message comes first, and a finding is added to it."""
        decisive = self.verdict[1]
        if decisive is self.report or self.report.status != "failed":
            return decisive.message
        return f"{self.report.message}; the sanitizer found {decisive.message}"

    @property
    def verdict(self) -> tuple[Task, Report]:
        """The report that decides the row. A finding says more than the wrong number it causes."""
        found = self.alongside
        if found and found.status == "failed" and (found.finding or self.report.status != "failed"):
            return replace(self.task, backend=SANITIZER), found
        return self.task, self.report


def joined(tasks: Sequence[Task], reports: Iterable[tuple[Task, Report]]) -> list[Result]:
    """A result for each task that is not brief, in the order of the tasks."""
    found = {(task.variant, task.backend, task.language): report for task, report in reports}
    return [
        Result(
            task,
            found[task.variant, task.backend, task.language],
            found[task.variant, SANITIZER, task.language]
            if following and following.brief
            else None,
        )
        for task, following in zip(tasks, [*tasks[1:], None], strict=False)
        if not task.brief
    ]


def explained(result: Result, repeat: Repeat, others: Sequence[Result] = ()) -> Diagnostic:
    """A row's diagnostic. `others` are the rows in which the same mistake shows."""
    task, report = result.verdict
    place = (
        f"in {task.source_language.label}" if task.backend == SANITIZER else f"on {task.backend}"
    )
    notes = list(report.notes)
    if report is not result.report and result.report.status == "failed":
        notes.append(f"on {result.task.backend}, {result.report.message}")
    if variants := {each.task.variant for each in others} - {task.variant}:
        ops = ", ".join(dict.fromkeys(each.task.op for each in others))
        notes.append(f"and in {counted(len(variants), 'more variant')}, of {ops}")
    message = f"{task.variant} {place}: {report.message}"
    return Diagnostic(message, report.where, (*notes, *repeat(task, report)))


def failures(results: Sequence[Result], repeat: Repeat) -> list[Diagnostic]:
    """One diagnostic for each mistake that the sanitizer found, and for each other failure."""
    groups: dict[object, list[Result]] = {}
    for index, result in enumerate(results):
        if result.status == "failed":
            groups.setdefault(result.verdict[1].mistake or index, []).append(result)
    return [explained(first, repeat, others) for first, *others in groups.values()]


def refusals(results: Sequence[Result]) -> list[Diagnostic]:
    """A warning for each op and back end that had calls which were past the device's limits."""
    groups: dict[tuple[str, str], list[str]] = {}
    for result in results:
        if result.report.refused:
            task = result.task
            reasons = (f"{task.variant} with {each}" for each in result.report.refused)
            groups.setdefault((task.op, task.backend), []).extend(reasons)
    return [
        Diagnostic(
            f"{counted(len(reasons), 'call')} of {op} could not run on {backend}",
            notes=(reasons[0],),
            severity="warning",
        )
        for (op, backend), reasons in groups.items()
    ]
