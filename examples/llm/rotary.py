"""Rotary embeddings: how far each pair of a head's values turns at each position."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .file import ModelError, ModelFile, Weight


@dataclass(frozen=True, eq=False)
class Rotary:
    """Each pair's angle from one position to the next, and a factor for its length.

    A pair is two neighbours if `interleaved`, and otherwise has a value in each half.
    """

    frequencies: NDArray[np.float64]
    magnitude: float
    interleaved: bool

    def table(self, positions: int) -> NDArray[np.float32]:
        angles = np.outer(np.arange(positions), self.frequencies)
        return np.asarray(self.magnitude * np.hstack([np.cos(angles), np.sin(angles)]), np.float32)


def head_size(file: ModelFile) -> int:
    size = file.size("attention.key_length", file.width // file.size("attention.head_count"))
    if size % 8 or size > 256:
        raise file.fault("attention.key_length", size, "not a multiple of 8 up to 256")
    return size


def rotary_size(file: ModelFile) -> int:
    """How many of a head's values are turned."""
    size = file.size("rope.dimension_count", head_size(file))
    if size % 8 or size > head_size(file):
        raise file.fault("rope.dimension_count", size, "not a multiple of 8 that fits in a head")
    return size


def read_rotary(
    file: ModelFile,
    *,
    interleaved: bool = False,
    base_key: str = "rope.freq_base",
    scaled: bool = True,
    stretch: Weight | None = None,
) -> Rotary:
    """The file's rotary embedding. `stretch` slows each pair by a factor of its own."""
    size, base = rotary_size(file), file.number(base_key, 10000.0)
    if base <= 1:
        raise file.fault(base_key, base, "and must be above 1")
    frequencies = base ** -(np.arange(0, size, 2) / size)
    if stretch:
        if not (stretch.as_f32() > 0).all():
            raise ModelError(f"{file.path}: `rope_freqs.weight` has a factor that is not positive")
        frequencies /= stretch.as_f32()
    scaling = file.setting("rope.scaling.type", "linear")
    if scaling not in ("none", "linear", "yarn"):
        raise ModelError(f"{file.path} scales positions by `{scaling}`; there are linear and yarn")
    # The factor has an older name, and 0 stands for none.
    factor = file.number("rope.scaling.factor", file.number("rope.scale_linear", 0)) or 1
    magnitude = file.number("rope.scaling.attn_factor", 1)
    if scaled and scaling == "linear":
        frequencies /= factor
    elif scaled and scaling == "yarn":
        trained = file.size("rope.scaling.original_context_length", file.size("context_length"))
        frequencies *= _yarn(size, base, trained, factor)
        magnitude *= 1 + 0.1 * math.log(max(factor, 1))
    return Rotary(frequencies, magnitude, interleaved)


def _yarn(size: int, base: float, trained: int, factor: float) -> NDArray[np.float64]:
    """Spare pairs that turn 32 times in `trained` positions, and slow any that turn once."""

    def pair_that_makes(turns: int) -> float:
        return size / 2 * math.log(trained / (turns * math.tau), base)

    first = max(0, math.floor(pair_that_makes(32)))
    last = min(size - 1, math.ceil(pair_that_makes(1)))
    slowed = np.clip((np.arange(size // 2) - first) / max(last - first, 1e-3), 0, 1)
    return np.asarray(1 - slowed + slowed / factor)
