"""The weight formats in NumPy, and the references and test inputs of the ops that read them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from activations import fused
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]

# Each decoder takes one block to a row, and gives that block's values.


def _half(blocks: Bytes, at: int) -> Array:
    return blocks[:, at : at + 2].copy().view("<f2").astype(np.float32)


def _fields(data: Bytes, run: int, bits: int) -> Array:
    """The fields of each `run` bytes: all their lowest, then all their next, and so on."""
    runs = data.reshape(len(data), data.shape[1] // run, 1, run)
    fields = runs >> np.arange(0, 8, bits, dtype=np.uint8)[:, None] & (1 << bits) - 1
    return fields.reshape(len(data), data.shape[1] * 8 // bits).view(np.int8)


def _scaled(scales: Array, codes: Array) -> Array:
    """Each scale times its share of the codes."""
    return np.asarray(scales.repeat(codes.shape[1] // scales.shape[1], axis=1) * codes)


def _bf16(blocks: Bytes) -> Array:
    return np.asarray(blocks.view("<u2").astype("<u4") << 16).view(np.float32)


def _q4_0(blocks: Bytes) -> Array:
    return _scaled(_half(blocks, 0), _fields(blocks[:, 2:], 16, 4) - 8)


def _q5_0(blocks: Bytes) -> Array:
    codes = _fields(blocks[:, 6:], 16, 4) + 16 * _fields(blocks[:, 2:6], 1, 1)
    return _scaled(_half(blocks, 0), codes - 16)


def _q8_0(blocks: Bytes) -> Array:
    return _scaled(_half(blocks, 0), blocks[:, 2:].view(np.int8))


def _scaled_groups(blocks: Bytes, codes: Array) -> Array:
    early, late = blocks[:, 4:12], _fields(blocks[:, 12:16], 4, 4).view(np.uint8)
    low, high = early & 63, late | early >> 6 << 4
    scales = _half(blocks, 0) * np.hstack([low[:, :4], high[:, :4]])
    minimums = _half(blocks, 2) * np.hstack([low[:, 4:], high[:, 4:]])
    return np.asarray(_scaled(scales, codes) - minimums.repeat(32, axis=1))


def _q4_k(blocks: Bytes) -> Array:
    return _scaled_groups(blocks, _fields(blocks[:, 16:], 32, 4))


def _q5_k(blocks: Bytes) -> Array:
    codes = _fields(blocks[:, 48:], 32, 4) + 16 * _fields(blocks[:, 16:48], 32, 1)
    return _scaled_groups(blocks, codes)


def _q6_k(blocks: Bytes) -> Array:
    codes = _fields(blocks[:, :128], 64, 4) + 16 * _fields(blocks[:, 128:192], 32, 2)
    return _scaled(_half(blocks, 208) * blocks[:, 192:208].view(np.int8), codes - 32)


def _q4_1(blocks: Bytes) -> Array:
    return np.asarray(_scaled(_half(blocks, 0), _fields(blocks[:, 4:], 16, 4)) + _half(blocks, 2))


def _q5_1(blocks: Bytes) -> Array:
    codes = _fields(blocks[:, 8:], 16, 4) + 16 * _fields(blocks[:, 4:8], 1, 1)
    return np.asarray(_scaled(_half(blocks, 0), codes) + _half(blocks, 2))


def _q2_k(blocks: Bytes) -> Array:
    scales, minimums = np.hsplit(_fields(blocks[:, :16], 16, 4), 2)
    products = _scaled(_half(blocks, 80) * scales, _fields(blocks[:, 16:80], 32, 2))
    return np.asarray(products - (_half(blocks, 82) * minimums).repeat(16, axis=1))


def _q3_k(blocks: Bytes) -> Array:
    codes = _fields(blocks[:, 32:96], 32, 2) + 4 * _fields(blocks[:, :32], 32, 1)
    scales = _fields(blocks[:, 96:104], 8, 4) + 16 * _fields(blocks[:, 104:108], 4, 2)
    return _scaled(_half(blocks, 108) * (scales - 32), codes - 4)


IQ4 = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], "f4")
FP4 = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()


def _iq4_nl(blocks: Bytes) -> Array:
    return _scaled(_half(blocks, 0), IQ4[_fields(blocks[:, 2:], 16, 4)])


def _iq4_xs(blocks: Bytes) -> Array:
    scales = _fields(blocks[:, 4:8], 1, 4) + 16 * _fields(blocks[:, 2:4], 1, 2)
    return _scaled(_half(blocks, 0) * (scales - 32), IQ4[_fields(blocks[:, 8:], 16, 4)])


def _mxfp4(blocks: Bytes) -> Array:
    return _scaled(2 ** (blocks[:, :1] - 127.0), FP4[_fields(blocks[:, 1:], 16, 4)])


def _nvfp4(blocks: Bytes) -> Array:
    exponents, significands = blocks[:, :4] >> 3 & 15, blocks[:, :4] & 7
    scales = (significands + 8 * (exponents > 0)) * 2 ** (np.maximum(exponents, 1) - 10.0)
    return _scaled(scales * (blocks[:, :4] != 127), FP4[_fields(blocks[:, 4:], 8, 4)])


@dataclass(frozen=True)
class Format:
    """An encoding. `factors` maps the offset of each f16 to the most that it is multiplied by.

    A block may instead start with `scale_bytes` scales of one byte. `byte_of(n)` is the byte that
    makes its largest weight about 2^n.
    """

    values: int
    bytes: int
    decode: Callable[[Bytes], Array]
    factors: dict[int, int]
    scale_bytes: int = 0
    byte_of: Callable[[Floats], Floats] = np.zeros_like


FORMATS = {
    "bf16": Format(1, 2, _bf16, {}),
    "q4_0": Format(32, 18, _q4_0, {0: 8}),
    "q5_0": Format(32, 22, _q5_0, {0: 16}),
    "q8_0": Format(32, 34, _q8_0, {0: 128}),
    "q4_k": Format(256, 144, _q4_k, {0: 63 * 15, 2: 63}),
    "q5_k": Format(256, 176, _q5_k, {0: 63 * 31, 2: 63}),
    "q6_k": Format(256, 210, _q6_k, {208: 128 * 32}),
    "q4_1": Format(32, 20, _q4_1, {0: 15, 2: 1}),
    "q5_1": Format(32, 24, _q5_1, {0: 31, 2: 1}),
    "q2_k": Format(256, 84, _q2_k, {80: 15 * 3, 82: 15}),
    "q3_k": Format(256, 110, _q3_k, {108: 32 * 4}),
    "iq4_nl": Format(32, 18, _iq4_nl, {0: 127}),
    "iq4_xs": Format(256, 136, _iq4_xs, {0: 32 * 127}),
    "mxfp4": Format(32, 17, _mxfp4, {}, 1, lambda power: power + 125),
    "nvfp4": Format(64, 36, _nvfp4, {}, 4, lambda power: 8 * power + 36),
}


def dequantize(w: Array, weights: str) -> Floats:
    if weights not in FORMATS:
        return w.astype(np.float64, copy=False)
    form = FORMATS[weights]
    values = form.decode(np.ascontiguousarray(w).reshape(-1, form.bytes))
    return values.reshape(len(w), w.shape[1] // form.bytes * form.values).astype(np.float64)


def random_matrix(rng: np.random.Generator, weights: str, rows: int, width: int) -> Array:
    """Weights of up to about 2 / sqrt(width), so that their products with x are near 1."""
    largest = 2 / max(width, 1) ** 0.5
    if weights not in FORMATS or weights == "bf16":
        values: Array = (rng.random((rows, width), np.float32) * 2 - 1) * largest
        return (values.view("<u4") >> 16).astype("<u2").view("u1") if weights == "bf16" else values
    form = FORMATS[weights]
    blocks = rng.integers(0, 256, (rows, width // form.values, form.bytes), np.uint8)
    for at, reach in form.factors.items():
        factors = rng.uniform(-1, 1, (*blocks.shape[:2], 1)) * largest / reach
        blocks[..., at : at + 2] = factors.astype("<f2").view(np.uint8)
    powers = np.log2(largest) - rng.uniform(0, 3, (*blocks.shape[:2], form.scale_bytes))
    blocks[..., : form.scale_bytes] = np.maximum(form.byte_of(powers), 1)
    return blocks.reshape(rows, width // form.values * form.bytes)


def matmul_inputs(
    rng: np.random.Generator, weights: str, hasUp: bool, N: int, K: int
) -> dict[str, Array]:
    return {name: random_matrix(rng, weights, N, K) for name in ("w", "w_up")[: 1 + hasUp]}


def matmul(
    x: Floats,
    w: Array,
    gamma: Floats | None,
    bias: Floats | None,
    w_up: Array | None,
    residual: Floats | None,
    weights: str,
    epsilon: float,
    activation: str,
) -> Floats:
    if gamma is not None:
        x = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + epsilon) * gamma

    def product(matrix: Array) -> Floats:
        # A vocabulary's matrix would take gigabytes as float64, so it is decoded in pieces.
        pieces = np.array_split(matrix, matrix.size // 2**20 + 1)
        return np.hstack([x @ dequantize(piece, weights).T for piece in pieces])

    y = product(w)
    if w_up is not None:
        return fused(y, None, None, "silu" if activation == "none" else activation) * product(w_up)
    return fused(y, bias, residual, activation)


def batched_matmul(a: Floats, b: Floats, scale: float) -> Floats:
    return scale * (a @ b)


def gather_rows_inputs(rng: np.random.Generator, weights: str, V: int, H: int) -> dict[str, Array]:
    return {"w": random_matrix(rng, weights, V, H)}


def gather_rows(
    w: Array, ids: NDArray[np.int32], weights: str, first: int, total: int, H: int
) -> Floats:
    rows = ids.astype(np.int64) - first
    in_table = (ids >= 0) & (ids < (total or len(w)))
    in_piece = in_table & (rows >= 0) & (rows < len(w))
    y = np.full((len(ids), H), np.nan)
    y[in_piece] = dequantize(w[rows[in_piece]], weights)
    elsewhere = np.repeat(in_table & ~in_piece, H).reshape(y.shape)
    masked: Floats = np.ma.masked_array(y, elsewhere)
    return masked
