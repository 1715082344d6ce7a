"""Which of matmul's kernels serves a call."""

import dataclasses

import pytest

from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.selection import select
from shadergen.validate.profiles import PROFILES

BROWSER = Target(
    Language.WGSL, frozenset(), PROFILES["mobile"].limits, 1 << 32, dialect=Dialect.TINT
)
MATRICES = {"cooperativeMatrix", "matrix16x16x16_f16_f32", "subgroupSize32", "vulkanMemoryModel"}
TENSOR_CORES = dataclasses.replace(
    BROWSER,
    language=Language.SPIRV,
    features=frozenset({"f16", "f16Arithmetic", "subgroups", *MATRICES}),
    limits=Limits(1024, 49152, 16, 256),
    dialect=None,
)


@pytest.fixture(scope="module")
def op(library):
    return library.op("matmul")


@pytest.mark.parametrize(
    ("device", "weights", "sizes", "kernel", "tunables"),
    [
        (BROWSER, "q4_0", (1, 4096, 14336), "matvec", {"batch": 1, "lanes": 64}),
        (BROWSER, "q6_k", (1, 262144, 4096), "matvec", {"batch": 1, "lanes": 32}),
        (BROWSER, "q4_k", (2, 4096, 4096), "matvec", {"batch": 8}),
        (BROWSER, "q4_k", (128, 4096, 4096), "matvec", {"batch": 8}),
        (BROWSER, "q4_k", (512, 4096, 4096), "tiled", {}),
        (BROWSER, "f16", (3, 100, 33), "matvec", {"ragged": True}),
        (BROWSER, "f16", (17, 100, 33), "tiled", {"ragged": True}),
        (BROWSER, "f16", (1, 5_000_000, 8), "tiled", {}),
        (TENSOR_CORES, "q4_0", (16, 28672, 4096), "matvec", {"batch": 8}),
        (TENSOR_CORES, "q4_0", (17, 28672, 4096), "matrices", {"tile": "small"}),
        (TENSOR_CORES, "q4_0", (512, 4096, 4096), "matrices", {"tile": "square"}),
        (TENSOR_CORES, "q8_0", (512, 4096, 4096), "matrices", {"tile": "tall"}),
        (TENSOR_CORES, "bf16", (512, 4096, 4096), "tiled", {}),
        (TENSOR_CORES, "f32", (512, 4096, 4096), "tiled", {}),
    ],
)
def test_a_call_gets_the_kernel_that_suits_it(op, device, weights, sizes, kernel, tunables):
    axes = {name: axis.default for name, axis in op.axes.items()} | {"weights": weights}
    call = dict(zip("MNK", sizes, strict=True)) | {"epsilon": 1e-5, "halfPrecision": True}
    variant = select(op, axes, call, device).plan.variant
    assert variant.kernel == kernel
    assert variant.tunables.items() >= tunables.items()


def test_f32_activations_reach_matrix_units_only_if_the_call_allows_it(op):
    axes = {name: axis.default for name, axis in op.axes.items()} | {"weights": "f16"}
    call = {name: each.default for name, each in op.attributes.items()}
    call |= {"M": 512, "N": 4096, "K": 4096}
    assert select(op, axes, call, TENSOR_CORES).plan.variant.kernel == "tiled"
