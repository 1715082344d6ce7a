"""The skeleton's blocks that matmul leaves empty: several products, each with rows of its own."""

import shutil

import pytest

from support import SPECS
from support.projects import Project

SPEC = """
    include: gemm/op.yaml
    derive: {dtype: '"f32"', gated: true}
    inputs:
      x: {dtype: f32, shape: [E, M, K]}
      counts: {dtype: i32, shape: [E]}
      w: {dtype: weights, shape: [E, N, K]}
      w_up: {dtype: weights, shape: [E, N, K]}
      bias: {dtype: f32, shape: [N]}
    outputs:
      y: {dtype: f32, shape: [E, M, N], init: 0}
    let: {products: E}
    kernels:
      - include: gemm/kernels.yaml
        template: t
        reads: [x, counts, w, w_up, bias]
        writes: [y]
        vectorize: {x: vector, w: weightVector, w_up: weightVector}
    reference: op.py:reference
    tests:
      inputs: op.py:inputs
      calls: [{E: 3, M: 5, N: 7, K: 64}, {E: 2, M: 70, N: 9, K: 1056}]
      tolerance: {absolute: 1e-2 if rounds else 2e-5}
    """
WGSL = """
    {% extends "gemm/skeleton.wgsl.jinja" %}
    {% block rows %}return u32(counts[product]);{% endblock %}
    {% block load %}
        return x[((product * params.M + row) * params.K + column) / {{ vector }}u];
    {% endblock %}
    {% block weight_row %}return product * params.N + column;{% endblock %}
    {% block addend %}return Sum(0.0, bias[column]);{% endblock %}
    {% block store %}
        y[(product * params.M + row) * params.N + column] = sum.x * sum.y;
    {% endblock %}
    """
REFERENCE = """
    import numpy as np
    from weights import dequantize, random_matrix

    def inputs(rng, weights, E, M, N, K):
        stacked = (random_matrix(rng, weights, E * N, K) for _ in "ab")
        w, w_up = (each.reshape(E, N, each.shape[1]) for each in stacked)
        return {"w": w, "w_up": w_up, "counts": np.resize(np.int32([M, M // 2, 0]), E)}

    def reference(x, counts, w, w_up, bias, weights, E, M, N):
        y = np.zeros((E, M, N))
        for e, rows in enumerate(counts):
            gate, up = (x[e, :rows] @ dequantize(each[e], weights).T for each in (w, w_up))
            y[e, :rows] = gate * (up + bias)
        return y
    """


@pytest.mark.heavy
def test_each_product_has_its_own_rows_and_weights_in_every_kernel(tmp_path):
    project = Project(tmp_path, {"specs/op.py": REFERENCE}).op(SPEC, wgsl=WGSL)
    for module in ("weights.py", "activations.py"):
        shutil.copy(SPECS / module, tmp_path / "specs")
    chosen = ["--set", "weights=q8_0", "--set", "matrixShape=8x8x8", "--set", "matrixTile=32x32x32"]
    chosen += ["--set", "tile=64x64", "--set", "multiprocessors=132", "--set", "lean=false"]
    chosen += ["--where", 'kernel != "matvec" or tileRows == 4', "--backend", "vulkan", "-j", 1]
    rows = project.report("test", *chosen)["results"]
    assert [row["variant"].split("-")[1] for row in rows] == ["matrices", "matvec", "tiled"]
    assert {(row["status"], row["sanitizer"]["status"]) for row in rows} == {("passed", "passed")}
