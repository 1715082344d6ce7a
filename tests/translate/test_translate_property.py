"""Random programs give the same words as WGSL through wgpu, and translated through Vulkan."""

import numpy as np
import pytest
from bare_drivers import compile_glsl, run_spirv, run_wgsl, translate
from random_programs import KINDS, LANES, RECORDS, program

EDGES = [0, 1, 2, 31, 32, 33, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32 - 7]


def buffers(seed):
    random = np.random.default_rng(seed)
    x, stored, settings = random.integers(2**32, size=(3, 512), dtype=np.uint32)
    x = np.where(random.random(512) < 0.5, random.choice(EDGES, 512), x).astype(np.uint32)
    return [x, np.zeros(LANES * RECORDS, np.uint32), stored, settings]


def compare(seeds):
    texts = [program(seed) for seed in seeds]
    modules = compile_glsl([translate(text) for text in texts])
    for seed, text, module in zip(seeds, texts, modules, strict=True):
        expected = run_wgsl(text, buffers(seed), KINDS, {"3": seed})[1]
        found = run_spirv(module, buffers(seed), KINDS, {3: seed})[1]
        assert len(np.unique(expected)) > LANES
        np.testing.assert_array_equal(found, expected, f"seed {seed}")


@pytest.mark.parametrize("first", range(0, 10, 5))
def test_random_programs_mean_the_same(first):
    compare(range(first, first + 5))


@pytest.mark.heavy
@pytest.mark.parametrize("first", range(10, 70, 20))
def test_many_more_random_programs_mean_the_same(first):
    compare(range(first, first + 20))
