"""The tuning file, format 1: the variants that won on one device, and for which calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from shadergen import migration
from shadergen.diagnostics import Diagnostic, ShadergenError, Text, suggest
from shadergen.files import Inputs
from shadergen.pack.manifest import Value
from shadergen.spec.convert import Expr, Section, Word, convert
from shadergen.spec.includes import read_document
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import VariantConfig, check_tunable, make_config
from shadergen.yaml_document import spell_yaml


class Winner(Section, kw_only=True):
    """The variant that was fastest for the calls that meet a condition."""

    op: Word
    axes: dict[Word, Value] = {}
    when: Expr
    kernel: Word
    tunables: dict[Word, Value] = {}
    microseconds: float | None = None


class Tuning(Section, kw_only=True):
    """The contents of a tuning file."""

    format: Literal[1] = 1
    device: Word | None = None
    winners: list[Winner] = []


def read_tuning(path: Path, inputs: Inputs) -> Tuning:
    return convert(read_document(path, inputs, "tuning file"), Tuning)


def migrated(op: OpSpec, winner: Winner) -> Winner:
    """A winner with its axes and tunables named as the op now names them."""
    tunables = [name for kernel in op.kernels for name in kernel.spec.tunables]
    return replace(
        winner,
        axes=migration.chosen_values(winner.axes, op.spec.axes),
        tunables=migration.chosen_values(winner.tunables, tunables),
    )


def config_of(op: OpSpec, winner: Winner) -> VariantConfig | Diagnostic:
    """The variant that a winner names, or a warning that the spec no longer has it.

    What the winner does not mention has its first value.
    """
    winner = migrated(op, winner)
    axes = _chosen(op.spec.axes, winner.axes, "axis")
    kernels = {kernel.name: kernel for kernel in op.kernels}
    if (kernel := kernels.get(winner.kernel)) is None:
        tail = suggest(winner.kernel, kernels)
        return _passed_over(winner.kernel, f"{op.name} has no kernel `{winner.kernel}`{tail}")
    for name in winner.tunables:
        if name not in kernel.spec.tunables:
            tail = suggest(name, kernel.spec.tunables)
            return _passed_over(name, f"{op.name}'s {kernel.name} has no tunable `{name}`{tail}")
    tunables = _chosen(kernel.spec.tunables, winner.tunables, "tunable")
    config = make_config(op, kernel, axes, tunables, [])
    return config or _passed_over(winner.op, f"{op.name}'s spec excludes this variant")


def _passed_over(at: Text, reason: str) -> Diagnostic:
    note = "the other winners apply; tune this call again, and remove the entry"
    return Diagnostic(f"this winner is passed over: {reason}", at.where, (note,), "warning")


def _chosen(
    matrix: Mapping[Word, list[Value]], given: Mapping[Word, Value], role: str
) -> dict[str, Value]:
    chosen = {str(name): values[0] for name, values in matrix.items()}
    for name, value in given.items():
        if name not in matrix:
            raise ShadergenError(f"no {role} `{name}`{suggest(name, matrix)}", name.where)
        if value in matrix[name]:
            chosen[name] = matrix[name][matrix[name].index(value)]
        elif role == "axis":
            raise ShadergenError(f"the axis `{name}` has no value `{value}`", name.where)
        else:
            chosen[name] = check_tunable(name, value, matrix[name])
    return {name: str(value) if isinstance(value, str) else value for name, value in chosen.items()}


def spell_tuning(device: str, winners: Sequence[Mapping[str, object]]) -> str:
    lines = ["format: 1", f"device: {spell_yaml(device)}", "winners:" if winners else "winners: []"]
    for winner in winners:
        for index, (key, value) in enumerate(winner.items()):
            lines.append(f"  {' ' if index else '-'} {key}: {spell_yaml(value)}")
    return "\n".join(lines) + "\n"
