"""The shipped ops, against their references."""

import math
import os
import re
import subprocess
import sys

import pytest

from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.runner import plan_tasks
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.spec.load import load
from shadergen.spirv.enums import Op
from shadergen.spirv.module import Module
from support import ROOT, SPECS, shadergen
from support.inprocess import report
from support.library_tasks import (
    CHROME,
    FOUR_LANES,
    assert_pass,
    without_wrapped_grids,
    works_across_lanes,
)

OPS = sorted(path.stem for path in SPECS.glob("*.yaml"))
BACKENDS = ["webgpu", "vulkan"]


def uses_matrices(variant):
    """The default pack's matrices are too large for lavapipe. Each op's own tests shrink them."""
    return "cooperativeMatrix" in variant.spirv_features


def beyond_the_cpu_drivers(row):
    """Only a matrix kernel may be skipped, and only for what lavapipe or wgpu cannot give it."""
    lacking = (
        r"needs the feature `matrix(16|8)x(16|8)x16|has WGSL only for tint"
        r"|needs [\d,]+ bytes of workgroup memory"
    )
    skipped = row["status"] == "skipped" and "-matrices-" in row["variant"]
    return skipped and re.match(lacking, row["message"])


@pytest.mark.parametrize("op", OPS)
def test_each_op_is_right(library, op):
    """Its most general variant. The heavy test has every pair of values and every hard input."""
    tested = OpUnderTest(load(SPECS / f"{op}.yaml"), library)
    tasks = plan_tasks(tested, tested.entry.variants[-1:], [BACKENDS[OPS.index(op) % 2]])
    assert_pass(library, [without_wrapped_grids(tested, task) for task in tasks])


@pytest.mark.heavy
@pytest.mark.parametrize("op", OPS)
def test_every_pair_of_values_and_every_hard_input_is_right(library, op, tmp_path):
    """Sampling brings each case to each kernel, and each back end takes half of a kernel's sample.

    All of it also goes through the sanitizer.
    """
    variants = library.op(op).variants
    across = sorted({variant.kernel for variant in variants if works_across_lanes(variant)})
    # wgpu runs no matrix kernel. Each op's own tests have those on Dawn.
    only_matrices = all(uses_matrices(variant) for variant in variants if variant.kernel in across)
    parts = [
        (f"kernel in {across}", {}, ["vulkan"] if only_matrices else BACKENDS),
        (f"kernel not in {across}", FOUR_LANES, BACKENDS),
    ]
    # Several of these share the cores, so a call may take several times as long as it does alone.
    command = ["test", SPECS / f"{op}.yaml", "--sample", "pairwise", "--timeout", 300, "-j", 1]
    rows, unvaried = [], []
    for where, env, backends in parts if across else [("true", FOUR_LANES, BACKENDS)]:
        for backend in backends:
            share = BACKENDS.index(backend) + 1
            own = ["--where", where, "--backend", backend]
            own += ["--shard", f"{share}/2"] if len(variants) > 1 and len(backends) > 1 else []
            answer = report(*command, *own, cwd=tmp_path, env=env)
            # One grid of ngram_hash wraps only past the CPU driver's largest binding, and
            # attention's matrix kernel is for Vulkan alone.
            expected = re.compile("binding limit|attention went untested, for lack of shaders")
            assert [each for each in answer["diagnostics"] if not expected.search(str(each))] == []
            rows += answer["results"]
            # An axis with one value in this shard, and another in the next, has been varied.
            unvaried.append(set(map(repr, answer["atOneValue"].get(op, {}).items())))
    assert set.intersection(*unvaried) == set()
    kernels = {variant.kernel for variant in variants}
    ran = {k for k in kernels for row in rows if f"-{k}-" in f"{row['variant']}-"}
    assert ran == kernels or len(kernels) == 1
    rows = [row for row in rows if not beyond_the_cpu_drivers(row)]
    assert {(row["backend"], row["status"]) for row in rows} == {(b, "passed") for b in BACKENDS}


@pytest.mark.heavy
@pytest.mark.parametrize("size", [4, 8, 16])
def test_subgroup_kernels_assume_no_size(library, monkeypatch, size):
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", str(32 * size))
    probe = (
        "from shadergen.runtime.backends import open_device;"
        "print(open_device('vulkan', 'cpu').context.subgroup_size)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", probe], env=os.environ)) == size
    tasks = []
    for op in OPS:
        tested = OpUnderTest(load(SPECS / f"{op}.yaml"), library)
        # The last variant in f32 has every option on.
        found = [v for v in tested.entry.variants if v.features == ["subgroups"]][-1:]
        tasks += [without_wrapped_grids(tested, t) for t in plan_tasks(tested, found, BACKENDS)]
    assert len(tasks) >= 10
    assert_pass(library, tasks, "cpu")


@pytest.mark.heavy
def test_a_workgroup_of_96_is_right_or_refused(tmp_path):
    narrowed = ["--set", "workgroupSize=96", "--set", "dtype=f32"]
    only = ["--set", "op=sum", "--where", 'layout == "scalar"']
    shadergen("build", SPECS / "reduce.yaml", "-o", tmp_path, *narrowed, *only)
    tested = OpUnderTest(load(SPECS / "reduce.yaml"), Pack(tmp_path))
    assert {variant.kernel for variant in tested.entry.variants} == {"split_k", "direct"}
    tasks = plan_tasks(tested, tested.entry.variants, BACKENDS)
    assert_pass(tested.pack, [without_wrapped_grids(tested, task) for task in tasks])

    refused = shadergen("build", SPECS / "rms_norm.yaml", "-o", tmp_path, *narrowed, status=1)
    assert "workgroupSize=96 breaks `workgroupSize % lanes == 0`" in refused.stderr


def test_every_choice_of_axes_has_a_kernel_for_a_small_device(library):
    for op in library.manifest.ops.values():
        portable = {
            repr(variant.axes)
            for variant in op.variants
            if "subgroups" not in variant.features
            and not uses_matrices(variant)
            and variant.limits.invocations <= 128
        }
        assert portable == {repr(variant.axes) for variant in op.variants}


def test_the_spirv_asks_for_no_f16_arithmetic_and_has_no_signed_remainder(library):
    variants = [variant for op in library.manifest.ops.values() for variant in op.variants]
    assert {f for v in variants if not uses_matrices(v) for f in v.spirv_features} == set()
    files = {step.files.spirv.path: step.files.spirv for v in variants for step in v.passes}
    assert 0 < len(files) <= 2800
    opcodes = {opcode for f in files.values() for opcode in Module(library.read(f)).opcodes}
    assert not opcodes & {Op.SMod, Op.SRem}


def test_a_subgroup_kernel_has_a_file_for_chrome_and_one_for_naga(library):
    for variant in library.op("rms_norm").variants:
        files = variant.passes[0].files
        uses = "subgroups" in variant.features
        assert (b"enable subgroups;" in library.read(files.wgsl)) == uses
        assert (files.wgsl_naga is not None) == uses
        assert b"enable subgroups;" not in library.read(files.wgsl_naga or files.wgsl)


def test_empty_groups_get_no_workgroups(library):
    op = library.op("group_norm")
    axes = {name: axis.default for name, axis in op.axes.items()}
    call = {"batch": 1, "channels": 4, "spatial": 4, "groups": 10**6, "epsilon": 1e-5}
    (launch,) = select(op, axes, call, CHROME).plan.launches
    assert math.prod(launch.grid) <= 4


def test_the_op_pages_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs" / "ops" / "generate.py", tmp_path], check=True)
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert len(pages) == len(OPS) + 1
    assert pages == {p.name: p.read_text("utf-8") for p in (ROOT / "docs" / "ops").glob("*.md")}
