"""The fields of an op's `Call`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from shadergen.dtypes import fits
from shadergen.pack.manifest import Op, Value, Variant


@dataclass(frozen=True)
class Axis:
    """An axis as a field. `values` starts with the default, even if no variant has it."""

    name: str
    kind: Literal["bool", "int", "float", "enum"]
    values: list[Value]


def describe_axis(op: Op, name: str, exported: list[Variant]) -> Axis:
    """An axis's field. Its type follows all the pack's values, so `--where` cannot change it."""
    default = op.axes[name].default
    every = [default, *(variant.axes[name] for variant in op.variants)]
    values = list(dict.fromkeys([default, *(variant.axes[name] for variant in exported)]))
    types = {type(value) for value in every}
    if types == {bool}:
        return Axis(name, "bool", values)
    if types <= {int, float} and all(isinstance(v, float) or fits(v, "i64") for v in every):
        return Axis(name, "int" if types == {int} else "float", values)
    return Axis(name, "enum", values)
