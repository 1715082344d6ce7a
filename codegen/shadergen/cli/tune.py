"""`shadergen tune`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
import msgspec

from shadergen.cli import harness_options, options
from shadergen.cli.output import Output, pass_output, table
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, Text, counted, shown
from shadergen.extras import require_extra
from shadergen.files import Inputs, write_whole
from shadergen.spec.load import OpSpec
from shadergen.spec.request import VariantRequest
from shadergen.spec.tuning import Winner, migrated, read_tuning, spell_tuning


@click.command("tune")
@options.specs
@options.ops
@harness_options.calls
@options.calls_file
@harness_options.data
@options.settings
@click.option(
    "-o",
    "--out",
    type=options.PATH,
    default="tuning.yaml",
    show_default=True,
    help="The file to add the winners to.",
)
@harness_options.backend
@click.option("--quick", is_flag=True, help="Few samples, and the specs' small sizes.")
@options.device
@harness_options.prebuilt
@options.include
@options.profile
@options.skip
@options.format_option()
@pass_output
def tune_command(output: Output, /, **given: Any) -> None:
    """Find the fastest variant for each call, and write a file for `build --tuning`.

    \b
    Example:
      shadergen tune --op rms_norm --call rows=8,width=2560 --set dtype=f16
    """
    require_extra("run", "numpy")
    from shadergen.cli.timed_calls import timed_calls
    from shadergen.harness.packs import requested
    from shadergen.harness.timing.clocks import timed_device
    from shadergen.harness.timing.measure import QUICK, THOROUGH, teraflops
    from shadergen.harness.timing.tune import attempts, winner_entry

    sampling = QUICK if given["quick"] else THOROUGH
    request = VariantRequest(given["settings"], everything=True)
    rows: list[list[str]] = []
    results: list[dict[str, Any]] = []
    with (
        output.progress() as progress,
        timed_device(given["backend"], given["device"]) as device,
    ):
        earlier = _earlier_winners(given["out"], device.name)
        jobs, diagnostics = timed_calls(given, request, progress)
        winners = _by_key(earlier, {tested.op.name: tested.op for tested, _ in jobs})
        for done, (tested, load) in enumerate(jobs):
            progress("tuning", done, len(jobs))
            tried = list(attempts(tested, load, requested(tested, request), device, sampling))
            diagnostics += [
                Diagnostic(f"dropped {each.variant.id}: {each.fault}", severity="warning")
                for each in tried
                if each.fault
            ]
            right = sorted(
                (each for each in tried if not each.fault), key=lambda each: each.seconds
            )
            if not right:
                diagnostics.append(Diagnostic(f"no variant of {load.op} is right for {load.name}"))
                continue
            best = right[0]
            entry = winner_entry(tested, load, best)
            warnings = [best.walk.shortfall] if best.walk.shortfall else []
            if _key_of(entry) in map(_key_of, results):
                warnings.append("an earlier call has the same sizes, and its winner is replaced")
            diagnostics += [Diagnostic(f"{load.name}: {w}", severity="warning") for w in warnings]
            winners[_key_of(entry)] = entry
            rate = teraflops(best.flops, best.seconds)
            figures = [str(len(tried)), f"{entry['microseconds']:,}", f"{rate:.4g}" if rate else ""]
            rows.append([load.name, *figures, best.variant.id])
            times = {each.variant.id: round(each.seconds * 1e6, 2) for each in right}
            results.append(entry | {"tried": times, "TFLOPps": rate})
            # Tuning takes long, so each winner is saved before the next call can be interrupted.
            write_whole(given["out"], spell_tuning(device.name, list(winners.values())).encode())
    lines = [*_table(rows), f"{shown(given['out'])}: {counted(len(winners), 'winner')}"]
    output.result(
        lines if results else [], {"device": device.name, "winners": results}, diagnostics
    )
    if len(results) < len(jobs):
        raise SystemExit(1)


def _table(rows: list[list[str]]) -> list[str]:
    """The winners as a table, with a column for TFLOP/s only if some call has a figure."""
    cells = [["call", "tried", "µs", "TFLOP/s", "winner"], *rows]
    if not any(row[3] for row in rows):
        cells = [[*row[:3], row[-1]] for row in cells]
    return table(cells, right=range(1, len(cells[0]) - 1))


def _key_of(entry: dict[str, Any]) -> str:
    """What a winner is for. A later winner with the same key replaces it."""
    return repr((entry["op"], sorted(entry["axes"].items()), entry["when"]))


def _earlier_winners(path: Path, device: str) -> list[Winner]:
    if not path.exists():
        return []
    tuning = read_tuning(path, Inputs())
    if tuning.device not in (None, device):
        message = f"this file is for `{tuning.device}`, not `{device}`; name another with -o"
        raise ShadergenError(message, Location(path))
    return tuning.winners


def _by_key(winners: list[Winner], ops: dict[Text, OpSpec]) -> dict[str, dict[str, Any]]:
    """A file's winners as entries, spelt as new ones for these ops will be."""
    current = [migrated(ops[each.op], each) if each.op in ops else each for each in winners]
    entries = msgspec.to_builtins(current, enc_hook=str)
    return {_key_of(e): {k: v for k, v in e.items() if v is not None} for e in entries}
