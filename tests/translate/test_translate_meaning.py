"""The translated GLSL computes what the WGSL specification says, on a real driver."""

import json
from pathlib import Path

import numpy as np
import pytest
from bare_drivers import compile_glsl, run_spirv, translate
from meaning_cases import CASES, Case

from export import tools
from shadergen.render.naga_differences import unambiguous
from shadergen.toolchain import pins

KINDS = ["storage", "storage", "storage", "uniform"]


def words(numbers):
    return [int(np.float32(n).view("u4")) if isinstance(n, float) else n % 2**32 for n in numbers]


def ran(module, constants=None):
    buffers = [np.full(64, 0xDEAD, "u4"), np.zeros(64, "u4"), *[np.arange(64, dtype="u4")] * 2]
    return [each.tolist() for each in run_spirv(module, buffers, KINDS, constants)]


def results(module, constants=None):
    out = ran(module, constants)[0]
    return out[: out.index(0xDEAD)]


def assert_right(case, out, data):
    assert out[: out.index(0xDEAD)] == words(case.expected)
    assert data[: len(case.data)] == list(case.data)


@pytest.fixture(scope="module")
def modules():
    return dict(zip(CASES, compile_glsl([translate(c.wgsl) for c in CASES.values()]), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_glsl_means_what_the_wgsl_means(modules, name):
    out, _, data, _ = ran(modules[name], CASES[name].constants)
    assert_right(CASES[name], out, data)


def test_dawn_gives_the_same_words(tmp_path):
    """The expected words come from the specification, so Chrome's compiler checks them."""
    cases = {name: case for name, case in CASES.items() if not case.constants}
    # WGSL lets a compiler keep more digits than f16 has, and Dawn on lavapipe does.
    del cases["f16 that is only stored"]
    command = [tools.node(), Path(__file__).with_name("on_dawn.mjs"), pins.TINT.folder]
    given = json.dumps([unambiguous(case.wgsl) for case in cases.values()])
    answers = json.loads(tools.run(*command, cwd=tmp_path, given=given, **tools.lavapipe()))
    wrong = {}
    for (name, case), (out, data) in zip(cases.items(), answers, strict=True):
        try:
            assert_right(case, out, data)
        except (AssertionError, ValueError, TypeError):
            wrong[name] = out
    assert wrong == {}


def test_a_pass_can_do_without_the_guard_on_division():
    text = Case("put(u(7) / u(2) + u(7) % (u(2) % 4 + 1));", []).wgsl
    assert [translate(text, guard_division=each).count("max(") for each in (True, False)] == [1, 0]


def test_a_storage_barrier_releases_and_acquires():
    glsl = " ".join(translate(Case("put(1); storageBarrier();", []).wgsl).split())
    assert "memoryBarrierBuffer(); barrier(); memoryBarrierBuffer();" in glsl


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
