"""What the library's own tests cannot show of attention: its matrix kernel, and its choices."""

from dataclasses import replace

import pytest

from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.runner import plan_tasks
from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.spec.load import load
from support import SPECS, shadergen
from support.library_tasks import CHROME, assert_pass, covering, without_wrapped_grids

LLAMA = {"heads": 32, "kvHeads": 8, "D": 128, "scale": 0.088, "window": 0, "halfPrecision": True}


def assert_right(folder, op, settings, where):
    """Build some variants, and bring every hard input to each of their kernels."""
    narrowed = [part for each in settings for part in ("--set", each)]
    shadergen("build", SPECS / f"{op}.yaml", "-o", folder, *narrowed, "--where", where)
    tested = OpUnderTest(load(SPECS / f"{op}.yaml"), Pack(folder))
    tasks = covering(tested, plan_tasks(tested, tested.entry.variants, ["vulkan"]))
    reached = {call.case for task in tasks for call in task.calls}
    missed = [case for index, case in enumerate(tested.tests.cases) if index not in reached]
    assert all("dtype=f16" in settings and 'dtype == "f32"' in str(case.where) for case in missed)
    assert_pass(tested.pack, [without_wrapped_grids(tested, task) for task in tasks], "cpu")


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("attention", "f32"),
        pytest.param("attention", "f16", marks=pytest.mark.heavy),
        pytest.param("batched_attention", "f16", marks=pytest.mark.heavy),
        pytest.param("paged_attention", "f32", marks=pytest.mark.heavy),
    ],
)
def test_the_matrix_kernel_is_right_at_8x8x8(tmp_path, op, dtype):
    # lavapipe takes seconds to compile each matrix of sums, so the heads are small.
    settings = ["matrixSize=8", "headSize=32", "subgroups=4", "keyBlocks=2", f"dtype={dtype}"]
    assert_right(tmp_path, op, settings, 'kernel == "matrices"')


@pytest.mark.heavy
def test_f16_activations_are_right(tmp_path):
    assert_right(
        tmp_path, "attention", ["dtype=f16"], 'causal and headSize == 64 and kernel != "matrices"'
    )


def chosen(pack, target, **call):
    axes = {"dtype": "f32", "causal": True}
    return select(pack.op("attention"), axes, LLAMA | call, target).plan.variant


@pytest.mark.parametrize(
    ("call", "kernel", "tunables"),
    [
        ({"T": 1, "capacity": 512}, "direct", {"headSize": 128}),
        ({"T": 1, "capacity": 32768, "window": 256}, "direct", {"headSize": 128}),
        ({"T": 1, "capacity": 32768}, "split", {"headSize": 128, "workgroupHeads": 4}),
        ({"T": 1, "capacity": 32768, "heads": 64}, "split", {"headSize": 128, "workgroupHeads": 8}),
        ({"T": 1, "capacity": 8192, "D": 64}, "split", {"headSize": 64}),
        ({"T": 1, "capacity": 8192, "D": 256}, "split", {"headSize": 256}),
        ({"T": 512, "capacity": 8192, "D": 80}, "tiled", {"headSize": 128}),
    ],
)
def test_chromes_default_device_gets_the_kernel_for_the_work(library, call, kernel, tunables):
    variant = chosen(library, replace(CHROME, maker="nvidia"), **call)
    assert variant.kernel == kernel
    assert tunables.items() <= variant.tunables.items()


def test_matrices_are_chosen_for_many_queries_alone(library):
    variants = library.op("attention").variants
    features = {name for each in variants for name in each.features_for(Language.SPIRV, None)}
    card = Target(Language.SPIRV, frozenset(features), Limits(1024, 48 << 10, 8, 128), 1 << 32)
    assert chosen(library, card, T=512, capacity=512).kernel == "matrices"
    assert chosen(library, card, T=512, capacity=512, halfPrecision=False).kernel == "tiled"
    assert chosen(library, card, T=1, capacity=8192).kernel == "split"
