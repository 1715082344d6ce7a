"""The translated GLSL computes what the WGSL specification says, on a real driver."""

import numpy as np
import pytest
from bare_drivers import compile_glsl, run_spirv, translate
from meaning_cases import CASES, Case

KINDS = ["storage", "storage", "storage", "uniform"]


def words(numbers):
    return [int(np.float32(n).view("u4")) if isinstance(n, float) else n % 2**32 for n in numbers]


def results(module, constants=None):
    buffers = [np.full(64, 0xDEAD, "u4"), np.zeros(64, "u4"), *[np.arange(64, dtype="u4")] * 2]
    out = run_spirv(module, buffers, KINDS, constants)[0].tolist()
    return out[: out.index(0xDEAD)]


@pytest.mark.parametrize("name", CASES)
def test_glsl_means_what_the_wgsl_means(name):
    case = CASES[name]
    [module] = compile_glsl([translate(case.wgsl)])
    assert results(module, case.constants) == words(case.expected)


def test_every_word_of_workgroup_memory_is_zeroed():
    """The driver may hand out clean memory, so the test dirties it before the zeroing runs."""
    case = Case(
        """if lane == 0 {
            var sum = u32(atomicLoad(&single)) + u32(nest.m[1].y);
            for (var k = 0; k < 35; k++) { sum += nest.grid[k / 7][k % 7].y; }
            for (var k = 0u; k < LENGTH; k++) { sum += sized[k]; }
            put(sum);
        }""",
        [0],
        """override LENGTH = 3u; struct Nest { m: mat2x2f, grid: array<array<vec2u, 7>, 5> }
        var<workgroup> nest: Nest; var<workgroup> single: atomic<i32>;
        var<workgroup> sized: array<u32, LENGTH>;""",
        size="3, 2",
    )
    dirt = """single = 1; nest.m[1].y = 1.0;
        for (int k = 0; k < 35; k++) { nest.grid[k / 7][k % 7].y = 1u; }
        for (uint k = 0u; k < LENGTH; k++) { sized[k] = 1u; }
        barrier();"""
    texts = [translate(case.wgsl, zero_workgroup_memory=zero) for zero in (True, False)]
    modules = compile_glsl(
        [text.replace("void main() {", "void main() {" + dirt) for text in texts]
    )
    assert [results(module, {0: 20}) for module in modules] == [[0], [57]]
