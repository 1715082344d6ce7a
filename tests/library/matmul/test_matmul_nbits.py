"""matmul_nbits, against onnxruntime's CPU kernel."""

import itertools
import runpy

import numpy as np
import pytest

from support import SPECS
from support.inprocess import report
from support.onnx_oracle import contrib

REFERENCE = runpy.run_path(str(SPECS / "nbits.py"))
N = 7


def tensors_and_result(rng, bits, has_zero_points, block_size, shape):
    tensors = REFERENCE["inputs"](rng, bits, has_zero_points, N, shape[1], block_size)
    tensors |= {"x": rng.standard_normal(shape, "f4"), "scales": tensors["scales"].astype("f4")}
    sizes = {"N": N, "K": shape[1], "bits": bits, "block_size": block_size}
    slots = "x w scales zero_points"
    return tensors, contrib("MatMulNBits", slots, tensors, ["y"], **sizes)["y"]


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("bits", [4, 8])
def test_the_reference_agrees_with_onnxruntime(random, bits, has_zero_points):
    for block_size, width in itertools.product([16, 32, 64, 128], [40, 384]):
        tensors, want = tensors_and_result(random, bits, has_zero_points, block_size, (3, width))
        got = REFERENCE["matmul_nbits"](**{"zero_points": None} | tensors, bias=None, bits=bits)
        np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("has_zero_points", [False, True])
def test_the_default_pack_agrees_with_onnxruntime(gpu, random, has_zero_points):
    for block_size, shape in itertools.product([16, 128], [(1, 160), (3, 41)]):
        tensors, want = tensors_and_result(random, 4, has_zero_points, block_size, shape)
        got = gpu.run(
            "matmul_nbits", **tensors, hasZeroPoints=has_zero_points, blockSize=block_size
        )
        np.testing.assert_allclose(got["y"], want, atol=1e-5)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("bits", "dtype", "has_zero_points"),
    [(4, "f32", "false"), (4, "f16", "true"), (8, "f32", "true")],
)
def test_it_is_right_on_lavapipes_matrices(tmp_path, bits, dtype, has_zero_points):
    values = ["matrixShape=8x8x8", "matrixTile=32x32x32", "multiprocessors=132", f"bits={bits}"]
    values += [f"dtype={dtype}", f"hasZeroPoints={has_zero_points}"]
    chosen = [word for value in values for word in ("--set", value)]
    chosen += ["--where", 'kernel == "matrices" and not hasBias', "--backend", "vulkan"]
    rows = report("test", SPECS / "matmul_nbits.yaml", *chosen, cwd=tmp_path)["results"]
    assert {(row["status"], row["sanitizer"]["status"]) for row in rows} == {("passed", "passed")}
