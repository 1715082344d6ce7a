"""The tuning file, format 1: the variants that won on one device, and for which calls."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.files import Inputs
from shadergen.pack.manifest import Value
from shadergen.spec.convert import Expr, Section, Word, convert
from shadergen.spec.document import plain_value
from shadergen.spec.includes import read_document
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import VariantConfig, check_tunable, make_config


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


def config_of(op: OpSpec, winner: Winner) -> VariantConfig:
    """The variant that a winner names. What it does not mention has its first value."""
    kernels = {kernel.name: kernel for kernel in op.kernels}
    if winner.kernel not in kernels:
        message = f"{op.name} has no kernel `{winner.kernel}`{suggest(winner.kernel, kernels)}"
        raise ShadergenError(message, winner.kernel.where)
    kernel = kernels[winner.kernel]
    axes = _chosen(op.spec.axes, winner.axes, "axis")
    tunables = _chosen(kernel.spec.tunables, winner.tunables, "tunable")
    config = make_config(op, kernel, axes, tunables, [])
    if config is None:
        raise ShadergenError("the spec excludes this variant; tune again", winner.op.where)
    return config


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
    lines = ["format: 1", f"device: {_yaml(device)}", "winners:" if winners else "winners: []"]
    for winner in winners:
        for index, (key, value) in enumerate(winner.items()):
            lines.append(f"  {' ' if index else '-'} {key}: {_yaml(value)}")
    return "\n".join(lines) + "\n"


def _yaml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    if (
        isinstance(value, str)
        and re.fullmatch(r"\w[\w =]*\w|\w", value)
        and plain_value(value) == value
    ):
        return value
    return json.dumps(value, ensure_ascii=False)
