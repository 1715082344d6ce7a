"""On wgpu, workgroup memory starts at zero as it does in Chrome, unless a pass says it need not."""

import shutil

import numpy as np
import pytest

from shadergen.runtime import Runtime

X = np.arange(1, 200, dtype=np.uint32)


@pytest.mark.parametrize("lane", ["absent", "parameter", "member"])
def test_every_kind_of_variable_starts_at_zero(webgpu, lane):
    np.testing.assert_array_equal(webgpu.run("tally", x=X, lane=lane)["y"], 4 * X)


def test_a_pass_that_opts_out_finds_what_the_last_workgroup_left(small_pack, tmp_path):
    manifest = shutil.copytree(small_pack, tmp_path / "out") / "manifest.json"
    text = manifest.read_text().replace('"overrides"', '"zeroWorkgroupMemory": false, "overrides"')
    manifest.write_text(text)
    with Runtime(manifest.parent, "webgpu", "cpu") as gpu:
        assert (gpu.run("tally", x=X)["y"] != 4 * X).any()


def test_no_kernel_of_the_library_pays_for_it(library):
    paying = {
        (name, variant.kernel, step.name)
        for name, op in library.manifest.ops.items()
        for variant in op.variants
        for step in variant.passes
        if step.zero_workgroup_memory and (file := step.files.get("wgsl", "naga"))
        if b"var<workgroup>" in library.read(file)
    }
    assert paying == set()
