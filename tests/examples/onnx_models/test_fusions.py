"""What exporters write becomes few calls, and stays right where it does not quite fit."""

import numpy as np
import pytest

from .graphs import Builder, ops_of_run


def layer_norm(g, x, axes=(-1,)):
    centred = g.Sub(x, g.ReduceMean(x, axes=axes))
    root = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=axes), 1e-5))
    return g.Add(g.Mul(g.Div(centred, root), g.values(16)), g.values(16))


def gelu(g, x):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), 0.5)


def dense(g, x, rows=16, columns=16):
    return g.Add(g.values(columns), g.MatMul(x, g.values(rows, columns, scale=0.3)))


def normed_conv(g, x, filters=8):
    y = g.Conv(x, g.values(filters, 8, 3, 3, scale=0.2), pads=[1] * 4)
    return g.BatchNormalization(y, *(abs(g.values(filters)) + 0.5 for _ in range(4)))


def test_a_residual_block_is_two_calls(vulkan):
    g = Builder()
    x = g.input(2, 8, 5, 6)
    y = g.Relu(g.Add(x, normed_conv(g, g.Relu(normed_conv(g, x)))))
    assert ops_of_run(vulkan, g, y) == ["conv", "conv"]


def test_a_transformer_layer_is_one_call_for_each_norm_product_and_attention(vulkan):
    g = Builder(opset=13)
    x = g.input(2, 5, 16)
    normed = layer_norm(g, x)
    q, k, v = (g.Reshape(dense(g, normed), [2, 5, 2, 8]) for _ in "qkv")
    scores = g.MatMul(g.Transpose(q, perm=[0, 2, 1, 3]), g.Transpose(k, perm=[0, 2, 3, 1]))
    weights = g.Softmax(g.Add(g.Div(scores, 8**0.5), g.input(2, 1, 1, 5)))
    heads = g.Transpose(g.MatMul(weights, g.Transpose(v, perm=[0, 2, 1, 3])), perm=[0, 2, 1, 3])
    y = gelu(g, dense(g, g.Add(x, dense(g, g.Reshape(heads, [2, 5, 16])))))
    assert ops_of_run(vulkan, g, y) == [
        "layer_norm",
        "matmul",
        "batched_attention",
        "matmul",
        "matmul",
    ]


def test_an_exported_group_norm_and_silu_are_one_call(vulkan):
    g = Builder()
    x = g.input(2, 8, 3, 5)
    groups = g.InstanceNormalization(g.Reshape(x, [0, 2, -1]), g.values(2), g.values(2))
    y = g.Add(g.Mul(g.Reshape(groups, g.Shape(x)), g.values(8, 1, 1)), g.values(8, 1, 1))
    assert ops_of_run(vulkan, g, g.Mul(y, g.Sigmoid(y))) == ["group_norm_nhwc"]


def test_a_value_that_is_also_an_output_is_not_fused_away(vulkan):
    g = Builder()
    y = normed_conv(g, g.input(1, 8, 4, 4))
    assert ops_of_run(vulkan, g, y, g.Relu(y)) == ["conv", "unary"]


@pytest.mark.parametrize(
    "misfit",
    [
        lambda g: layer_norm(g, g.input(3, 16, 16), axes=[1]),
        lambda g: g.Add(normed_conv(g, g.input(1, 8, 4, 8)), g.input(1, 8, 1, 1)),
        lambda g: g.Add(g.Conv(g.input(1, 8, 8, 8), g.values(8, 8, 1, 1)), g.values(8)),
        lambda g: g.Mul(dense(g, g.input(16, 16)), g.values(16, 1)),
        lambda g: g.Add(dense(g, g.input(1, 16)), g.input(3, 16)),
        lambda g: g.MatMul(
            g.Softmax(g.MatMul(g.input(2, 8, 8), g.input(2, 8, 8)), axis=1), g.input(2, 8, 8)
        ),
    ],
)
def test_a_pattern_that_only_looks_fit_runs_node_by_node(vulkan, misfit):
    g = Builder()
    assert len(ops_of_run(vulkan, g, misfit(g))) > 1


def test_a_large_convolution_in_f16_takes_winograd_where_there_are_no_matrix_units(gpu):
    g = Builder(dtype=np.float16)
    w, bias = g.values(64, 64, 3, 3, scale=0.05), g.values(64)
    y = g.Relu(g.Conv(g.input(2, 64, 30, 33), w, bias, pads=[1, 0, 1, 2]))
    has_matrices = any(name.startswith("matrix") for name in gpu.features)
    assert ops_of_run(gpu, g, y, tolerance=2e-3) == ["conv" if has_matrices else "winograd_conv"]


def test_einsum_is_products_of_views(vulkan):
    g = Builder()
    a, b, c = g.input(2, 3, 4, 5), g.input(2, 6, 5), g.input(6, 3)
    results = [g.Einsum(a, b, equation="bhqd,bkd->bkhq"), g.Einsum(a, equation="...qd->d...")]
    results.append(g.Einsum(a, b, c, equation="bhqd, bkd, kh"))
    assert set(ops_of_run(vulkan, g, *results)) == {"batched_matmul"}


@pytest.mark.parametrize("has_zero_points", [False, True])
def test_matmul_nbits_takes_onnxruntimes_weights(vulkan, has_zero_points):
    g = Builder()
    codes, zeros = (g.random.integers(0, 256, each, np.uint8) for each in [(5, 2, 16), 5])
    inputs = [g.input(2, 3, 64), codes, g.values(10), *[zeros][:has_zero_points]]
    y = g.MatMulNBits(*inputs, domain="com.microsoft", K=64, N=5, bits=4, block_size=32)
    assert ops_of_run(vulkan, g, y) == ["matmul_nbits"]
