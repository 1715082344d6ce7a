"""Printing results, for a terminal, a pipe, a program or GitHub Actions."""

from __future__ import annotations

import contextlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import click

from shadergen.diagnostics import Diagnostic, line_reader, printable
from shadergen.toolchain.locate import STAND_IN

# GitHub shows this many errors of a step on their lines, and as many warnings.
_ANNOTATIONS_A_STEP = 10


class Output:
    """Results go to standard output. So do diagnostics, except as text."""

    def __init__(self) -> None:
        self.format = "text"
        self._annotations: Counter[str] = Counter()

    def diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        reader = line_reader()
        for diagnostic in diagnostics:
            if self.format == "github":
                self._annotations[diagnostic.severity] += 1
                unshown = self._annotations[diagnostic.severity] > _ANNOTATIONS_A_STEP
                click.echo(diagnostic.as_github(repeat_place=unshown))
            elif self.format == "text":
                text = diagnostic.as_text(reader)
                colour = "red" if diagnostic.severity == "error" else "yellow"
                word = f"{diagnostic.severity}:"
                click.echo(text.replace(word, click.style(word, colour, bold=True), 1), err=True)

    def result(
        self,
        lines: Iterable[str],
        data: Mapping[str, object],
        diagnostics: Sequence[Diagnostic] = (),
    ) -> None:
        """A command's whole answer. In JSON, `ok` is false if any diagnostic is an error."""
        self.diagnostics(diagnostics)
        if self.format == "json":
            ok = all(diagnostic.severity != "error" for diagnostic in diagnostics)
            reported = [diagnostic.as_json() for diagnostic in diagnostics]
            click.echo(json.dumps({"ok": ok, **data, "diagnostics": reported}, indent=2))
        else:
            for line in lines:
                self.line(line)

    def line(self, text: str) -> None:
        if self.format != "json":
            click.echo(printable(f"\n{text}")[1:])

    def failure(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.result([], {}, diagnostics)

    @contextlib.contextmanager
    def progress(self) -> Iterator[Callable[[str, int, int], None]]:
        """A bar on a terminal, drawn only once there is work to show."""
        if not sys.stderr.isatty():
            yield lambda *_: None
            return
        with contextlib.ExitStack() as stack:
            updates: list[Callable[[str, int, int], None]] = []

            def advance(stage: str, done: int, total: int) -> None:
                if not updates:
                    updates.append(stack.enter_context(_bar()))
                updates[0](stage, done, total)

            yield advance


@contextlib.contextmanager
def _bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("")
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Rows as aligned lines. `right` lists the columns that hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric = set(right)
    return [
        "  ".join(
            cell.rjust(width) if index in numeric else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def tool_lines(tools: dict[str, str], skipped: tuple[str, ...]) -> list[str]:
    """The lines that say which validators ran, and which were left out."""
    lines = [f"checked by {', '.join(tools)}"] if tools else []
    if STAND_IN in tools:
        lines.append(f"there is no naga-cli, so the {tools[STAND_IN]} stood in")
    return lines + ([f"NOT checked by {', '.join(skipped)} (--skip)"] if skipped else [])


pass_output = click.make_pass_decorator(Output, ensure=True)
