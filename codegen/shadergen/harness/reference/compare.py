"""Holding an output against the reference's."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from shadergen.harness.reference.inputs import finite_number
from shadergen.runtime.shared.device import Array
from shadergen.spec import schema

_BLOCK = 1 << 17
_SMALLEST_NORMAL = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Tolerance:
    """The error allowed in a float: `absolute + relative * |expected|`."""

    relative: float = 1e-5
    absolute: float = 1e-6

    def amended(self, given: schema.Tolerance | None, values: Mapping[str, Any]) -> Tolerance:
        if given is None:
            return self
        return Tolerance(
            finite_number(given.relative, values) if given.relative else self.relative,
            finite_number(given.absolute, values) if given.absolute else self.absolute,
        )


def mismatch(name: str, got: Array, want: Array, tolerance: Tolerance) -> str | None:
    """How `got` is wrong, with its worst element, or None if it is right."""
    flat, wanted = got.reshape(-1), want.reshape(-1)

    def worst_of(start: int) -> tuple[float, int, int]:
        ratios = _error_ratios(
            flat[start : start + _BLOCK], wanted[start : start + _BLOCK], tolerance
        )
        worst = int(ratios.argmax())
        return float(ratios[worst]), start + worst, int(np.count_nonzero(ratios > 1))

    starts = range(0, flat.size, _BLOCK)
    if len(starts) > 1:
        with ThreadPoolExecutor() as pool:
            blocks = list(pool.map(worst_of, starts))
    else:
        blocks = list(map(worst_of, starts))
    wrong = sum(count for _, _, count in blocks)
    if not wrong:
        return None
    index = max(blocks, key=lambda block: block[0])[1]
    place = [int(each) for each in np.unravel_index(index, got.shape)]
    return (
        f"{name}{place} is {flat[index]!s}, and should be {wanted[index]!s}; "
        f"{wrong:,} of {flat.size:,} elements are wrong"
    )


def _error_ratios(got: Array, want: Array, tolerance: Tolerance) -> Array:
    """Each error as a multiple of what is allowed."""
    if got.dtype.kind != "f":
        return np.where(got == want, 0.0, 2.0)
    with np.errstate(all="ignore"):
        actual = got.astype(np.float64)
        allowed = tolerance.absolute + tolerance.relative * np.abs(want) + _SMALLEST_NORMAL
        if got.dtype == np.float16:
            # A driver may round either way: one step, and past the end, the largest or infinity.
            finite = np.isfinite(want)
            want = np.where(finite, np.clip(want, -65536, 65536), want)
            actual = np.where(finite, np.clip(actual, -65536, 65536), actual)
            allowed += np.ldexp(1.0, np.frexp(np.maximum(np.abs(want), 2.0**-14))[1] - 11)
        same = (actual == want.astype(np.float32)) | (np.isnan(actual) & np.isnan(want))
        ratios: Array = np.where(same, 0.0, np.abs(actual - want) / allowed)
    ratios[np.isnan(ratios)] = np.inf
    return ratios
