"""Which of matmul's kernels serves a call."""

import dataclasses

import numpy as np
import pytest

from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.selection import select
from shadergen.validate.profiles import PROFILES
from support.library_tasks import with_tensor_cores

BROWSER = Target(
    Language.WGSL,
    frozenset(),
    PROFILES["mobile"].limits,
    1 << 32,
    dialect=Dialect.TINT,
    maker="nvidia",
)
TENSOR_CORES = with_tensor_cores(BROWSER)
UNKNOWN, APPLE = (dataclasses.replace(BROWSER, maker=maker) for maker in (None, "apple"))
RADEON = dataclasses.replace(TENSOR_CORES, maker="amd", limits=Limits(1024, 32768, 16, 128))
LUNAR_LAKE = dataclasses.replace(
    TENSOR_CORES,
    maker="intel",
    features=TENSOR_CORES.features - {"matrix16x16x16_f16_f32"}
    | {"matrix8x16x16_f16_f32", "subgroupSize16"},
)


@pytest.fixture(scope="module")
def op(library):
    return library.op("matmul")


@pytest.mark.parametrize(
    ("device", "weights", "sizes", "kernel", "tunables"),
    [
        (BROWSER, "q4_0", (1, 4096, 14336), "matvec", {"tileRows": 1, "lanes": 64}),
        (BROWSER, "q6_k", (1, 262144, 4096), "matvec", {"tileRows": 1, "lanes": 32}),
        (BROWSER, "q4_k", (3, 4096, 4096), "matvec", {"tileRows": 4}),
        (BROWSER, "q4_k", (48, 4096, 4096), "matvec", {"tileRows": 8}),
        (BROWSER, "q4_k", (64, 4096, 4096), "tiled", {"tile": "64x128"}),
        (BROWSER, "f32", (49, 512, 4608), "matvec", {"tileRows": 8}),
        (BROWSER, "f32", (128, 768, 3072), "tiled", {"tile": "64x64"}),
        (BROWSER, "f32", (1500, 3072, 768), "tiled", {"tile": "96x64"}),
        (BROWSER, "f16", (3, 100, 33), "matvec", {"ragged": True}),
        (BROWSER, "f16", (17, 100, 33), "tiled", {"ragged": True}),
        (BROWSER, "f16", (1, 5_000_000, 8), "tiled", {}),
        (TENSOR_CORES, "q4_0", (8, 4096, 4096), "matvec", {"tileRows": 8}),
        (TENSOR_CORES, "q4_0", (16, 28672, 4096), "matrices", {"matrixTile": "16x64x64"}),
        (TENSOR_CORES, "q4_0", (17, 28672, 4096), "matrices", {"matrixTile": "32x128x64"}),
        (TENSOR_CORES, "q4_0", (64, 4096, 4096), "matrices", {"matrixTile": "64x64x64"}),
        (TENSOR_CORES, "q4_0", (512, 4096, 4096), "matrices", {"matrixTile": "128x128x64"}),
        (TENSOR_CORES, "q8_0", (512, 4096, 4096), "matrices", {"matrixTile": "256x64x64"}),
        (TENSOR_CORES, "f16", (196, 256, 2304), "matrices", {"matrixTile": "16x32x256"}),
        (TENSOR_CORES, "f16", (128, 768, 3072), "matrices", {"matrixTile": "32x64x64"}),
        (TENSOR_CORES, "q4_0", (512, 6144, 4096), "matrices", {"matrixTile": "128x128x32"}),
        (UNKNOWN, "q4_0", (1, 4096, 4096), "matvec", {"tileRows": 1, "lean": True}),
        (APPLE, "q4_k", (8, 4096, 4096), "matvec", {"tileRows": 4, "lean": True}),
        (APPLE, "q4_k", (64, 4096, 4096), "tiled", {"tile": "64x64", "lean": True}),
        (RADEON, "q4_0", (512, 4096, 4096), "matrices", {"matrixTile": "128x64x64"}),
        (LUNAR_LAKE, "q4_0", (512, 4096, 4096), "matrices", {"matrixShape": "8x16x16"}),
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


@pytest.mark.parametrize(("sizes", "splits"), [((49, 512, 4608), 8), ((4096, 4096, 4096), 0)])
def test_k_is_split_only_where_tiles_are_few(op, sizes, splits):
    axes = {name: axis.default for name, axis in op.axes.items()} | {"weights": "f16"}
    call = dict(zip("MNK", sizes, strict=True)) | {"epsilon": 1e-5, "halfPrecision": True}
    plan = select(op, axes, call, TENSOR_CORES).plan
    assert plan.buffers["partials"].shape[1] == splits
    assert ("combine" in [each.step.name for each in plan.launches]) == bool(splits)


def test_a_split_of_k_gives_the_same_bits_on_every_run(gpu, random):
    x, w = random.standard_normal((2, 300, 1024), "f4")
    program = gpu.program()
    y = program.add("matmul", x=gpu.upload(x), w=gpu.upload(w))["y"]
    assert "-tiled-" in program.profile()[0].variant
    results = set()
    for _ in range(4):
        program.run()
        results.add(y.read().tobytes())
    assert len(results) == 1
    np.testing.assert_allclose(y.read(), x.astype("f8") @ w.T, atol=2e-4)
