"""matmul and gather_rows against ONNX's node cases and onnxruntime.

The host moves axes to meet each contract, and loops over a batch of matrices.
"""

import math
from collections import Counter

import gguf
import numpy as np
import pytest
from onnx import helper

from shadergen.runtime import Runtime
from support.onnx_oracle import evaluate, node_cases

LEFT_OUT = {
    "test_gemm_alpha": "matmul has no alpha",
    "test_gemm_beta": "matmul has no beta",
    "test_gemm_all_attributes": "matmul has neither",
    "test_gemm_high_rank_transpose": "matmul has neither",
    "test_gather_negative_indices": "a negative id is out of range",
}


def rows_of(tensor):
    return tensor.reshape(math.prod(tensor.shape[:-1]), tensor.shape[-1])


def matmul(gpu, a, b):
    left, right = np.atleast_2d(a), b[:, None] if b.ndim == 1 else b
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (np.broadcast_to(each, batch + each.shape[-2:]) for each in (left, right))
    products = [gpu.run("matmul", x=left[i], w=right[i].T)["y"] for i in np.ndindex(batch)]
    return np.reshape(products, batch + a.shape[-2:-1] + (b.shape[-1:] if b.ndim > 1 else ()))


def gemm(gpu, a, b, c=None, transA=0, transB=0):
    a, w = a.swapaxes(-1, -2) if transA else a, b if transB else b.T
    shape = (*a.shape[:-1], len(w))
    added = {}
    if c is not None and c.shape == w.shape[:1]:
        added = {"bias": c}
    elif c is not None:
        added = {"residual": rows_of(np.broadcast_to(c, shape))}
    return gpu.run("matmul", x=rows_of(a), w=w, **added)["y"].reshape(shape)


def gather(gpu, data, indices, axis=0):
    table = np.moveaxis(data, axis, 0)
    ids = indices.astype(np.int32).ravel()
    y = gpu.run("gather_rows", w=table.reshape(len(table), -1), ids=ids)["y"]
    y = np.moveaxis(y.reshape(len(ids), *table.shape[1:]), 0, axis)
    return y.reshape(data.shape[:axis] + indices.shape + data.shape[axis + 1 :])


MAPPINGS = {"MatMul": matmul, "Gemm": gemm, "Gather": gather}


@pytest.fixture(scope="module", params=[pytest.param("webgpu", marks=pytest.mark.heavy), "vulkan"])
def gpu(request, library_pack):
    with Runtime(library_pack, request.param) as runtime:
        yield runtime


def test_every_node_case_that_the_contracts_cover(gpu):
    cases = node_cases(*MAPPINGS)
    assert LEFT_OUT.keys() <= {case.name for case in cases}
    passed = Counter()
    for case in cases:
        if case.name in LEFT_OUT:
            continue
        (node,) = case.model.graph.node
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        for inputs, (want,) in case.data_sets:
            got = MAPPINGS[node.op_type](gpu, *inputs, **attributes)
            np.testing.assert_allclose(got, want, case.rtol, case.atol, err_msg=case.name)
            assert got.shape == want.shape, case.name
        passed[node.op_type] += 1
    assert passed == {"MatMul": 7, "Gemm": 18, "Gather": 3}


def feed_forward(**tensors):
    """onnxruntime's answer for an embedding that goes through a Llama's feed-forward block."""
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["x"]),
        helper.make_node("RMSNormalization", ["x", "gamma"], ["normal"], epsilon=0.01),
        helper.make_node("Gemm", ["normal", "w"], ["gate"], transB=1),
        helper.make_node("Gemm", ["normal", "w_up"], ["up"], transB=1),
        helper.make_node("Sigmoid", ["gate"], ["sigmoid"]),
        helper.make_node("Mul", ["gate", "sigmoid"], ["silu"]),
        helper.make_node("Mul", ["silu", "up"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "w_down", "x"], ["y"], transB=1),
    ]
    return evaluate(nodes, tensors, ["y"], opset=23)["y"]


def test_a_feed_forward_block_agrees_with_onnxruntime(gpu):
    rng = np.random.default_rng(0)
    kind = gguf.GGMLQuantizationType.Q4_0
    shapes = {"table": (9, 96), "w": (160, 96), "w_up": (160, 96), "w_down": (96, 160)}
    blocks = {
        name: gguf.quantize(rng.standard_normal(shape, np.float32) / 10, kind)
        for name, shape in shapes.items()
    }
    ids, gamma = np.int32([4]), rng.standard_normal(96, np.float32)
    floats = {name: gguf.dequantize(each, kind) for name, each in blocks.items()}

    x = gpu.run("gather_rows", w=blocks["table"], ids=ids, weights="q4_0")["y"]
    gated = {name: blocks[name] for name in ("w", "w_up")}
    hidden = gpu.run("matmul", x=x, gamma=gamma, epsilon=0.01, weights="q4_0", **gated)["y"]
    y = gpu.run("matmul", x=hidden, w=blocks["w_down"], residual=x, weights="q4_0")["y"]
    np.testing.assert_allclose(y, feed_forward(ids=ids, gamma=gamma, **floats), atol=1e-5)
