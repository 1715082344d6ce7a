"""A histogram, an indirect dispatch and sized subgroups, vendored and run in each language."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from export import hosts, tools
from export.project import needing
from shadergen.toolchain import pins
from support import ROOT
from support.inprocess import invoke

HERE = Path(__file__).parent
X = (np.arange(2999) + 2) % 7


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runnable")
    invoke("build", HERE / "runnable", cwd=folder)
    return folder / "out"


def line(name, values):
    return " ".join(map(str, [name, *values]))


def head_line(blocks):
    x = [blocks, *X[1:16]]
    return line("head", [4 * x[i] if i < 4 * blocks else -1 for i in range(16)])


def assert_right(histogram, head, lanes):
    assert histogram == line("histogram", np.bincount(np.minimum(X[1::3], 4)))
    assert head == head_line(2)
    # The size depends on the CPU. The shader must have seen the one that its variant is named for.
    variant, size = lanes.split()
    assert variant == f"lanes-sized-size{size}"


@pytest.fixture(scope="module")
def cpp_program(pack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    for path in (HERE / "mains/main.cpp", ROOT / "examples/cpp-vulkan/gpu.hpp"):
        shutil.copy(path, folder)
    shutil.copy(ROOT / "examples/cpp-vulkan/CMakeLists.txt", folder)
    options = ["--lang", "c", "--prefix", "ops", "--compress"]
    invoke("vendor", pack, "third_party/ops", *options, cwd=folder)
    return tools.cmake_example(folder)


def test_cpp_on_vulkan(cpp_program):
    *lines, tile = tools.run_validated(cpp_program).splitlines()
    assert_right(*lines)
    variant, total = tile.split()
    assert variant == f"tile-side{total}"


def test_cpp_finds_a_portability_driver(cpp_program, tmp_path):
    """The loader treats lavapipe as it does MoltenVK once its manifest says so."""
    original = tools.lavapipe()["VK_DRIVER_FILES"]
    manifest = json.loads(original.read_text())
    library = manifest["ICD"]["library_path"]
    library = str(original.parent / library) if "/" in library else library
    manifest["ICD"] |= {"is_portability_driver": True, "library_path": library}
    marked = tmp_path / "portable.json"
    marked.write_text(json.dumps(manifest | {"file_format_version": "1.0.1"}))
    assert_right(*tools.run_validated(cpp_program, VK_DRIVER_FILES=marked).splitlines()[:3])


@pytest.mark.heavy
def test_rust_on_wgpu(pack, tmp_path):
    ignored = shutil.ignore_patterns("ops", "target")
    folder = shutil.copytree(ROOT / "examples/rust-wgpu", tmp_path / "rust", ignore=ignored)
    shutil.copy(HERE / "mains/main.rs", folder / "src")
    # No kernel here has WGSL for a matrix, so one is made to need it, to compile that code too.
    source = needing(pack, tmp_path / "pack", ["matrix8x8x8_f16_f32"], op="lanes")
    invoke("vendor", source, "src/ops", "--lang", "rust", cwd=folder)
    assert_right(*tools.cargo_example(folder).splitlines())


@pytest.fixture(scope="module")
def dawn(pack, scale_pack, tmp_path_factory):
    """What mains/dawn.mjs saw."""
    folder = tmp_path_factory.mktemp("dawn")
    invoke("vendor", pack, "ops", "--lang", "ts", cwd=folder)
    features = ["subgroupMatrix", "subgroup_size_control", "linearIndexing", "unheardOf"]
    features += [
        "f16",
        "subgroups",
        "packedDotProduct",
        "matrix8x8x8_f16_f32",
        "matrix3x3x3_f16_f32",
    ]
    other = needing(scale_pack, folder / "pack", features)
    invoke("vendor", other, "needs", "--lang", "ts", cwd=folder)
    (folder / "package.json").write_text('{"type": "module"}')
    tools.tsc(*hosts.TSC, *folder.glob("ops/*.ts"), "needs/shadergen-webgpu.ts", cwd=folder)
    script = shutil.copy(HERE / "mains/dawn.mjs", folder)
    package = pins.TINT.folder / "node_modules/webgpu"
    report = json.loads(tools.run(tools.node(), script, package, cwd=folder, **tools.lavapipe()))
    assert report["error"] is None
    return report


@pytest.mark.parametrize("way", ["prepared", "encoded"])
def test_typescript_on_dawn(dawn, way):
    assert_right(*dawn[way])


def test_prepare_compiles_each_pipeline_once_and_without_blocking(dawn):
    assert dawn["pipelines"] == ["createComputePipelineAsync"] * dawn["passes"]


def test_prepare_maps_no_buffer_since_each_would_cost_a_staging_allocation(dawn):
    assert dawn["mapped"] == 0


def test_a_prepared_plan_is_recorded_again_with_nothing_created(dawn):
    assert dawn["replayed"] == [head_line(3), head_line(0), head_line(1)]
    assert dawn["createdByReplays"] == []
    assert dawn["ownScratch"] == head_line(1)


def test_a_bad_binding_is_refused_before_anything_is_created(dawn):
    aligned = f"and must be a multiple of {dawn['alignment']}"
    wanted = {
        "short": "RangeError: `y` needs 64 bytes, and is given 16",
        "shortBuffer": "RangeError: `y` needs 64 bytes, and is given 32",
        "shortScratch": "RangeError: `grid` needs 12 bytes, and is given 8",
        "pastEnd": "RangeError: the range of `y` ends past its buffer",
        "misaligned": f"RangeError: the offset of `y` is 2, {aligned}",
        "negative": f"RangeError: the offset of `y` is -256, {aligned}",
        "noStorage": "TypeError: the buffer of `y` needs the usage STORAGE",
        "noIndirect": "TypeError: the buffer of `grid` needs the usage INDIRECT",
        "missing": "TypeError: no buffer for `y`",
    }
    assert dawn["faults"] == {name: [message] * 2 for name, message in wanted.items()}
    assert dawn["createdByFaults"] == []


def test_subgroups_without_subgroup_id_get_the_fallback(dawn):
    assert dawn["olderChrome"] == [True, "lanes-plain"]
    assert dawn["fromNavigator"]


def test_a_device_with_several_subgroup_sizes_is_asked_for_one(dawn):
    assert dawn["ranged"] == [False, True]


def test_describe_device_finds_each_kind_of_feature(dawn):
    assert dawn["requested"] == [
        *("chromium-experimental-subgroup-matrix", "shader-f16"),
        *("subgroup-size-control", "subgroups"),
    ]
    assert {*dawn["found"]} == {
        *("f16", "subgroups", "subgroupMatrix", "subgroup_size_control"),
        *("linearIndexing", "packedDotProduct"),
        *(["matrix8x8x8_f16_f32"] if "8_f16_f32" in dawn["shapes"] else []),
    }
    assert dawn["narrowInvocations"] == 256
