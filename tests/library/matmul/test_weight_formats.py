"""The weight formats, against the gguf package."""

import runpy

import gguf
import numpy as np
import pytest

from support import SPECS

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(SPECS)
    REFERENCE = runpy.run_path(str(SPECS / "weights.py"))
ENCODINGS = ["bf16", "q4_0", "q5_0", "q8_0", "q4_k", "q5_k", "q6_k"]
ENCODINGS += ["q4_1", "q5_1", "q2_k", "q3_k", "iq4_nl", "iq4_xs", "mxfp4", "nvfp4"]


def random_blocks(weights):
    """Rows of random bytes with finite values, and gguf's reading of them.

    So scales have every size and sign, subnormal ones too. A row has an odd number of blocks.
    """
    kind = gguf.GGMLQuantizationType[weights.upper()]
    size = gguf.GGML_QUANT_SIZES[kind][1]
    blocks = np.random.default_rng(0).integers(0, 256, (800, size), np.uint8)
    with np.errstate(all="ignore"):
        values = np.abs(gguf.dequantize(blocks, kind))
    normal = (values == 0) | (values >= np.finfo(np.float32).tiny)
    w = blocks[(np.isfinite(values) & normal).all(axis=1)][:603].reshape(201, 3 * size)
    return w, gguf.dequantize(w, kind)


@pytest.mark.parametrize("weights", ENCODINGS)
def test_the_reference_decodes_as_gguf_does(weights):
    w, want = random_blocks(weights)
    np.testing.assert_array_equal(REFERENCE["dequantize"](w, weights), want)


@pytest.mark.parametrize("weights", ENCODINGS)
def test_the_shaders_decode_as_gguf_does(gpu, weights):
    w, want = random_blocks(weights)
    ids = np.arange(len(w), dtype=np.int32)[::-1]
    y = gpu.run("gather_rows", w=w, ids=ids, weights=weights)["y"]
    np.testing.assert_array_equal(y, want[ids], strict=True)


def test_a_matrix_cut_by_rows_gives_what_the_whole_does(gpu):
    rng = np.random.default_rng(0)
    kind = gguf.GGMLQuantizationType.Q8_0
    w = gguf.quantize(rng.standard_normal((13, 96), np.float32), kind)
    table, ids = gguf.dequantize(w, kind), np.int32([12, 0, 6, 7])
    rows, logits = gpu.empty((4, 96), "f32"), gpu.empty((4, 13), "f32")
    pieces = {0: gpu.upload(w[:7]), 7: gpu.upload(w[7:])}
    step, given = gpu.program(), gpu.upload(ids)
    for first, piece in pieces.items():
        step.add("gather_rows", w=piece, ids=given, weights="q8_0", first=first, total=13, y=rows)
    for first, piece in pieces.items():
        columns = logits[:, first : first + piece.shape[0]]
        step.add("matmul", x=rows, w=piece, weights="q8_0", y=columns)
    step.run()
    np.testing.assert_array_equal(rows.read(), table[ids])
    np.testing.assert_allclose(logits.read(), table[ids] @ table.T, atol=1e-4)
