"""A folder's feature bits, and the optional header that finds and enables them on Vulkan."""

import re
import shutil
from pathlib import Path

import pytest

from export import tools
from export.project import needing
from shadergen.export.names import constant
from shadergen.features import FEATURES
from shadergen.toolchain import pins
from support import ROOT
from support.inprocess import invoke, report

ROOM = 32
TRAITS = ["subgroupSize2", "matrix3x3x3_bf16_f32", "matrix16x8x16_i8_u8_i32_i32_saturating"]
ON_VULKAN = [name for name in FEATURES if FEATURES[name].vulkan] + TRAITS
BATCHES = [ON_VULKAN[start : start + ROOM] for start in range(0, len(ON_VULKAN), ROOM)]


def vendor(scale_pack, folder, features, language="c", status=0):
    pack = needing(scale_pack, folder / "pack", features)
    prefix = ["--prefix", "my"] if language == "c" else []
    return report("vendor", pack, "ops", "--lang", language, *prefix, cwd=folder, status=status)


def test_what_is_needed_has_a_bit_and_the_rest_of_the_table_is_zero(scale_pack, tmp_path):
    features = ["vulkan1_3", "RayQueryKHR", "subgroupSize32", "f16", "matrix16x16x16_f16_f32"]
    vendor(scale_pack, tmp_path, features)
    defined = re.findall(r"#define MY_FEATURE_(\w+) (\w+)u", (tmp_path / "ops/my.h").read_text())
    bits = {name: int(bit, 16) for name, bit in defined}
    needed = ["RAY_QUERY_KHR", "F16", "MATRIX16X16X16_F16_F32", "SUBGROUP_SIZE32", "VULKAN1_3"]
    assert {n: b for n, b in bits.items() if b} == {name: 1 << i for i, name in enumerate(needed)}
    assert bits.keys() == {*needed, *map(constant, FEATURES)}
    assert "and set\n   their bits: RayQueryKHR." in (tmp_path / "ops/my-vulkan.h").read_text()


@pytest.mark.parametrize("language", ["c", "rust"])
@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([f"trait{i}" for i in range(ROOM + 1)], "need 33 features, and a device has 32 bits"),
        (["subgroupId", "Subgroup_Id"], "would both be exported as `SUBGROUP_ID`"),
    ],
)
def test_features_without_a_bit_are_refused(scale_pack, tmp_path, language, features, message):
    [error] = vendor(scale_pack, tmp_path, features, language, status=1)["diagnostics"]
    assert re.search(message, error["message"])
    assert not (tmp_path / "ops").exists()
    invoke("vendor", "pack", "ops", "--lang", "ts", cwd=tmp_path)


def describer(scale_pack, folder, features):
    """A function that runs mains/describe.c, and gives features, invocations and extensions."""
    vendor(scale_pack, folder, features)
    shutil.copy(Path(__file__).parent / "mains/describe.c", folder)
    paths = ["-Iops", "-isystem", tools.vulkan_headers() / "include", f"-L{pins.DRIVER.prefix}/lib"]
    sources = ["describe.c", "ops/my-planner.c", "-lvulkan", "-o", "describe"]
    tools.run("gcc", "-std=c11", *tools.WARNINGS, *paths, *sources, cwd=folder)
    order = sorted(features)

    def describe(*arguments):
        printed = tools.run_validated(folder / "describe", *arguments)
        assert "\n" not in printed, printed
        bits, invocations, *extensions = printed.split()
        found = {name for bit, name in enumerate(order) if int(bits) >> bit & 1}
        return found, int(invocations), extensions

    return describe


@pytest.mark.parametrize("features", BATCHES, ids=range(len(BATCHES)))
def test_every_feature_of_the_table_can_be_enabled(scale_pack, tmp_path, features):
    describe = describer(scale_pack, tmp_path, features)
    assert "does not know" not in (tmp_path / "ops/my-vulkan.h").read_text()
    old, new = describe(1, "all")[0], describe(4, "all")[0]
    assert not new & {*TRAITS}
    # What later became part of Vulkan is found in Vulkan 1.1 as an extension.
    assert new - old == {name for name in features if name.startswith("vulkan1_")}
    known = {"cooperativeMatrix", "integerDotProduct", "f32AtomicAdd", "scalarBlockLayout"}
    known |= {"f16", "subgroups", "f16Arithmetic", "f64", "i64", "i16", "i8", "i8Storage"}
    assert old >= known.intersection(features)


def test_only_what_is_wanted_and_needed_is_enabled(scale_pack, tmp_path):
    needed = ["cooperativeMatrix", "f32AtomicMinMax", "f16", "i8Storage"]
    describe = describer(scale_pack, tmp_path, needed)
    floats = ["VK_EXT_shader_atomic_float", "VK_EXT_shader_atomic_float2"]
    matrices = ["VK_KHR_cooperative_matrix", "VK_KHR_vulkan_memory_model"]
    matrices += ["VK_EXT_subgroup_size_control"]
    for version, feature, extensions in [
        (1, "i8Storage", ["VK_KHR_8bit_storage"]),
        (2, "i8Storage", []),
        (1, "cooperativeMatrix", matrices),
        (3, "cooperativeMatrix", matrices[:1]),
        (3, "f32AtomicMinMax", floats),
    ]:
        assert describe(version, feature)[::2] == ({feature}, extensions)
    found, invocations, extensions = describe(1, "all", "odd")
    assert (invocations, extensions) == (192, ["VK_KHR_portability_subset"])
    assert "f16" in found and not found & {"cooperativeMatrix", "i8Storage"}


def test_a_folder_that_needs_no_feature_enables_none(scale_pack, tmp_path):
    assert describer(scale_pack, tmp_path, [])(3, "all")[::2] == (set(), [])


def test_the_docs_name_the_ops_that_need_more_buffers_than_vulkan_guarantees(library):
    ops = library.manifest.ops
    over = {n for n, op in ops.items() if any(v.limits.storage_buffers > 4 for v in op.variants)}
    page = (ROOT / "docs/vendored-code.md").read_text()
    [paragraph] = [each for each in page.split("\n\n") if "guarantees only 4" in each]
    assert ops.keys() & re.findall(r"`(\w+)`", paragraph) == over
