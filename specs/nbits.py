"""The reference and the test inputs of matmul_nbits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def inputs(
    rng: np.random.Generator, bits: int, hasZeroPoints: bool, N: int, K: int, blockSize: int
) -> dict[str, Array]:
    """Weights of up to 2 / sqrt(K), so that their products with x are near 1."""
    blocks = -(-K // blockSize)
    made: dict[str, Array] = {
        "w": rng.integers(0, 256, (N, blocks, blockSize * bits // 8), np.uint8),
        "scales": rng.uniform(-2, 2, (N, blocks)) / (2**bits * max(K, 1) ** 0.5),
    }
    if hasZeroPoints:
        made["zero_points"] = rng.integers(0, 256, (N, -(-blocks * bits // 8)), np.uint8)
    return made


def _codes(packed: Array, bits: int) -> Array:
    codes = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & 2**bits - 1
    return np.asarray(codes.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits), np.int16)


def matmul_nbits(
    x: Array, w: Array, scales: Array, zero_points: Array | None, bias: Array | None, bits: int
) -> Array:
    def product(rows: Array) -> Any:
        zeros: Any = 2 ** (bits - 1)
        if zero_points is not None:
            zeros = _codes(zero_points[rows], bits)[:, : w.shape[1], None]
        values = (_codes(w[rows], bits) - zeros) * scales[rows, :, None]
        return x @ values.reshape(len(rows), np.prod(values.shape[1:]))[:, : x.shape[1]].T

    # A vocabulary's matrix would take gigabytes as float64, so it is decoded in pieces.
    y: Array = np.hstack(
        [product(rows) for rows in np.array_split(np.arange(len(w)), w.size // 2**20 + 1)]
    )
    return y if bias is None else y + bias
