"""`shadergen vendor`"""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import click
import msgspec

from shadergen.cli import options
from shadergen.cli.output import Output, pass_output
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, counted, shown
from shadergen.export import sync
from shadergen.export.generate import generate
from shadergen.export.lockfile import LOCK, Lock, read_lock
from shadergen.export.names import is_identifier
from shadergen.export.subset import DEFAULT_PREFIX, FORMS, VendorOptions
from shadergen.pack.reader import Pack
from shadergen.spec.calls import check_ops, checked, choices_of, read_calls
from shadergen.spec.request import Choice

_DRIFT = {
    "edited": "edited: this file is not what was vendored",
    "missing": "missing: this file was vendored, and is gone",
    "stray": "stray: this file was not vendored",
    "outdated": "out of date: vendoring again would write or remove this file",
}


def _prefix(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not is_identifier(value):
        raise click.BadParameter("start with a letter, then use ASCII letters, digits and `_`")
    return value and value.rstrip("_")


@click.command("vendor")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="[PACK] DEST")
@click.option("--lang", "language", type=click.Choice(list(FORMS)), help="The language to write.")
@options.ops
@options.where
@options.calls_file
@click.option(
    "--variant",
    "variants",
    metavar="ID",
    multiple=True,
    help="Take only this variant, as `explain` names it. Repeatable.",
)
@click.option(
    "--shaders",
    type=click.Choice(FORMS["c"]),
    help="What to embed. [default: spirv in C, wgsl in TypeScript, wgsl-naga in Rust]",
)
@click.option(
    "--prefix",
    metavar="NAME",
    callback=_prefix,
    help=f"Start C's symbols and file names with this. [default: {DEFAULT_PREFIX}]",
)
@click.option(
    "--compress/--no-compress",
    default=None,
    help="Embed SPIR-V in C compressed, for the host to expand as it makes each pipeline.",
)
@click.option("--force", is_flag=True, help="Replace vendored files that were edited by hand.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if DEST has drifted.")
@options.format_option("github")
@pass_output
def vendor_command(
    output: Output, /, paths: tuple[Path, ...], force: bool, check: bool, **chosen: Any
) -> None:
    """Export ops of a pack as C, TypeScript or Rust.

    Without --lang, DEST keeps the options that it was last vendored with, except those given here.
    With --check, PACK is optional. If it is given, files that are out of date are named too.

    \b
    Example:
      shadergen vendor out third_party/ops --lang c --op rms_norm --where 'dtype == "f16"'
      shadergen vendor --check third_party/ops
    """
    given = {name: value for name, value in chosen.items() if value not in (None, ())}
    for name in given.keys() & {"ops", "variants"}:
        given[name] = tuple(sorted(set(given[name])))
    if len(paths) > 2 or (len(paths) == 1 and not check):
        raise click.UsageError("give PACK and DEST; only --check can do without PACK")
    if check and force:
        raise click.UsageError("--check writes nothing, so it takes no --force")
    if len(paths) == 1 and given:
        raise click.UsageError("to check against other options, give PACK too")
    destination = paths[-1]
    pack = Pack(paths[0]) if len(paths) == 2 else None
    if destination.exists() and not destination.is_dir():
        raise ShadergenError("this is not a folder", Location(destination))
    if pack and "calls_file" in given:
        given["calls"] = _choices(given.pop("calls_file"), pack)
    lock = read_lock(destination)
    if check:
        _check(output, pack, destination, lock, given)
    elif pack:
        _write(output, pack, destination, _vendor_options(given, lock, pack), force)


def _choices(path: Path, pack: Pack) -> tuple[Choice, ...]:
    calls = read_calls(path)
    check_ops(calls, list(pack.manifest.ops), "the pack has")
    return choices_of([checked(call, pack.op(call.op), "the pack has") for call in calls])


def _vendor_options(given: dict[str, Any], lock: Lock | None, pack: Pack) -> VendorOptions:
    if "language" in given:
        wanted = VendorOptions(**{"shaders": FORMS[given["language"]][0], **given})
    elif lock:
        wanted = msgspec.structs.replace(lock.options_for(pack.manifest), **given)
    else:
        raise click.UsageError(f"give --lang: there is no {LOCK} in DEST to take it from")
    if wanted.shaders not in FORMS[wanted.language]:
        raise click.UsageError(f"--lang {wanted.language} cannot embed {wanted.shaders}")
    if "prefix" in given and wanted.language != "c":
        raise click.UsageError("--prefix is for --lang c; the other languages have modules")
    if wanted.compress and not wanted.can_compress:
        raise click.UsageError("--compress is for SPIR-V in C; give --no-compress to drop it")
    return wanted


def _write(
    output: Output, pack: Pack, destination: Path, wanted: VendorOptions, force: bool
) -> None:
    export = generate(pack, wanted)
    changed = sync.write(destination, export, force=force)
    outcome = f"changed {counted(len(changed), 'file')}" if changed else "up to date"
    output.result(
        [_headline(destination, export.lock), outcome],
        {"ops": _counts(export.lock), "changed": changed},
        export.warnings,
    )


def _check(
    output: Output, pack: Pack | None, destination: Path, lock: Lock | None, given: dict[str, Any]
) -> None:
    if lock is None:
        raise ShadergenError(
            f"nothing is vendored here: there is no {LOCK}; `shadergen vendor` makes one",
            Location(destination),
        )
    export = generate(pack, _vendor_options(given, lock, pack)) if pack else None
    drift = dataclasses.asdict(sync.drift(destination, lock, export))
    diagnostics = [
        Diagnostic(_DRIFT[kind], Location(destination / name))
        for kind, names in drift.items()
        for name in names
    ]
    clean = "as vendored, and up to date" if pack else "as vendored"
    outcome = counted(len(diagnostics), "problem") if diagnostics else clean
    lines = [_headline(destination, lock), outcome]
    output.result(lines, {"ops": _counts(lock), **drift}, diagnostics)
    if diagnostics:
        raise SystemExit(1)


def _counts(lock: Lock) -> dict[str, int]:
    return {name: len(origin.variants) for name, origin in lock.ops.items()}


def _headline(destination: Path, lock: Lock) -> str:
    files = len(lock.files) + 1  # The lock file does not list itself.
    return (
        f"{shown(destination)}: {counted(len(lock.ops), 'op')}, "
        f"{counted(sum(_counts(lock).values()), 'variant')}, {counted(files, 'file')}"
    )
