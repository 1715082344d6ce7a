"""`shadergen diff`"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import click

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import Diagnostic, counted
from shadergen.pack.diff import Change, ChangeKind, compare
from shadergen.pack.reader import Pack

_NOUNS: dict[ChangeKind, str] = {
    "contract": "contract change",
    "body": "body change",
    "addition": "addition",
}
_FAILING: dict[str, list[ChangeKind]] = {"contract": ["contract"], "any": list(_NOUNS), "never": []}


@click.command("diff")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option(
    "--fail-on",
    type=click.Choice(list(_FAILING)),
    default="contract",
    show_default=True,
    help="The changes for which to exit with status 1.",
)
@options.format_option()
@pass_output
def diff_command(output: Output, /, old: Path, new: Path, fail_on: str) -> None:
    """Compare two packs.

    A contract change is one that a host must follow: bindings, params, sizes, grids, a removed
    variant. A body change is inside the shaders, or in the choice among them.

    \b
    Example:
      shadergen diff released/ out/ --fail-on contract
    """
    before, after = Pack(old), Pack(new)
    changes = compare(before.manifest, after.manifest)
    failing = [change for change in changes if change.kind in _FAILING[fail_on]]
    message = f"the packs differ by {_tally(failing)} (--fail-on {fail_on})"
    data = {"changes": [dataclasses.asdict(change) for change in changes]}
    output.result(_report(changes), data, [Diagnostic(message)] if failing else [])
    if failing:
        raise SystemExit(1)


def _report(changes: list[Change]) -> Iterator[str]:
    for kind, noun in _NOUNS.items():
        if listed := [change for change in changes if change.kind == kind]:
            yield f"{noun}s:"
            yield from (f"  {change.op}: {change.what}{_extent(change)}" for change in listed)
    if not changes:
        yield "no changes"


def _extent(change: Change) -> str:
    if not change.variants:
        return ""
    others = len(change.variants) - 1
    return f" ({change.variants[0]}{f' and {others:,} more' if others else ''})"


def _tally(changes: list[Change]) -> str:
    kinds = [change.kind for change in changes]
    return ", ".join(counted(kinds.count(k), noun) for k, noun in _NOUNS.items() if k in kinds)
