"""WGSL's subgroup matrices become cooperative ones, and compute what NumPy does."""

import numpy as np
import pytest

from shadergen.runtime import Runtime
from shadergen.translate import GlslOptions, TranslationError, wgsl_to_glsl
from support.projects import Project

SPEC = """
    inputs: {a: {dtype: f16, shape: [8, 8]}, b: {dtype: f16, shape: [8, 8]}}
    outputs: {y: {dtype: f32, shape: [4, 8, 8]}}
    template: t
    translate: true
    dialects: [tint, glsl]
    subgroupSize: 8
    matrix: {shape: [8, 8, 8], input: f16, accumulator: f32}
    reads: [a, b]
    writes: [y]
    workgroups: 1
    """
HEAD = """
    enable chromium_experimental_subgroup_matrix;
    enable f16;
    alias Left = subgroup_matrix_left<f16, 8, 8>;
    alias Right = subgroup_matrix_right<f16, 8, 8>;
    alias Sums = subgroup_matrix_result<f32, 8, 8>;
    """
WGSL = """
    {{ env.wgsl.resourceDeclarations }}
    fn keep(place: u32, sums: Sums) {
        subgroupMatrixStore<row_major>(&y, place * 64u, sums, 8u);
    }
    @compute @workgroup_size(8) fn main() {
        let left = subgroupMatrixLoad<Left, row_major>(&a, 0, 8);
        var sums: array<Sums, 2>;
        sums[1] = subgroupMatrixMultiply<f32>(left,
            subgroupMatrixLoad<Right, col_major>(&b, 0u, 8u));
        keep(0u, subgroupMatrixScalarAdd(sums[0], 3.0));
        keep(1u, subgroupMatrixScalarSubtract(subgroupMatrixScalarMultiply(sums[1], 2.0), 1.0));
        subgroupMatrixStore<col_major>(&y, 128u,
            subgroupMatrixMultiplyAccumulate(left, Right(1.0), sums[1]), 8u);
    {% if env.wgsl.dialect == "glsl" %}
        @unroll for (var i = 0u; i < subgroupMatrixLength(sums[1]); i++) {
            sums[1][i] = max(sums[1][i], 0.0);
        }
        subgroupBarrier();
    {% endif %}
        keep(3u, sums[1]);
    }
    """


def test_every_function_gives_numpys_result(tmp_path, random):
    project = Project(tmp_path).op(SPEC, wgsl=HEAD + WGSL)
    project.build("--deny", "all")
    a, b = random.integers(-9, 9, (2, 8, 8)).astype("f2")
    with Runtime(project.out, "vulkan", "cpu") as gpu:
        y = gpu.run("op", a=a, b=b)["y"]
    product = a.astype("f4") @ b.T
    rows = a.sum(axis=1, keepdims=True)
    expected = [np.full((8, 8), 3), 2 * product - 1, (product + rows).T, np.maximum(product, 0)]
    np.testing.assert_array_equal(y, expected)


def translated(statements):
    memory = "var<workgroup> tile: array<f32, 256>;"
    text = f"{HEAD}{memory}\n@compute @workgroup_size(32) fn main() {{ {statements} }}"
    return wgsl_to_glsl(text, GlslOptions()).text


def test_wgsl_gives_columns_first_and_glsl_rows():
    glsl = translated("var m: subgroup_matrix_left<f16, 16, 8>;")
    assert "coopmat<float16_t, gl_ScopeSubgroup, 8, 16, gl_MatrixUseA> m" in glsl


def test_a_load_may_use_the_name_that_it_hides():
    glsl = translated("let m = 8u; { let m = subgroupMatrixLoad<Sums, row_major>(&tile, m, m); }")
    assert "coopMatLoad(m_, tile, m, m," in glsl


@pytest.mark.parametrize(
    "statement",
    [
        "_ = subgroupMatrixMultiplyAccumulate(Right(), Left(), Sums());",
        "_ = subgroupMatrixMultiply<f32>(subgroup_matrix_left<f16, 16, 8>(), Right());",
        "_ = subgroupMatrixLoad<Sums>(&tile, 0u, 8u);",
        "_ = subgroupMatrixLoad<f32, row_major>(&tile, 0u, 8u);",
        "subgroupMatrixStore<row_major>(&tile[0], 0u, Sums(), 8u);",
        "_ = Sums(1.0, 2.0);",
        "_ = Sums() + Sums();",
        "var m: subgroup_matrix_left<bool, 8, 8>;",
    ],
)
def test_a_misuse_is_refused_at_its_line(statement):
    with pytest.raises(TranslationError) as caught:
        translated(statement)
    assert caught.value.line == 8
