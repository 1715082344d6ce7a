"""Devices turn on what a variant needs or refuse it by name. Vulkan runs under validation."""

import contextlib
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from shadergen.expressions.tree import Refusal
from shadergen.features import FEATURES
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.runtime.backends import open_device
from shadergen.runtime.shared.buffers import allocated
from shadergen.runtime.shared.device import DeviceError
from shadergen.runtime.shared.host_arrays import host_array
from shadergen.spirv.enums import Capability
from shadergen.toolchain.pins import DRIVER
from support import shadergen

X = np.arange(64, dtype=np.float32) % 11


@pytest.fixture(scope="module")
def pack(small_pack):
    return Pack(small_pack)


@pytest.fixture(scope="module")
def devices():
    with contextlib.ExitStack() as stack:
        opened = {name: open_device(name, "cpu", validate=True) for name in ("vulkan", "webgpu")}
        for device in opened.values():
            stack.callback(device.close)
            assert device.unvalidated is None
        yield opened


def plan_of(device, pack, op, axes=None, **sizes):
    return select(pack.op(op), axes or {}, sizes, device.target).plan


def result_of(device, pack, plan, **inputs):
    with allocated(device, plan) as memories:
        for name, array in inputs.items():
            device.write(memories[name], array.view(np.uint8))
        device.run(pack, plan.launches, memories)
        return host_array(device.read(memories["y"]), plan.buffers["y"])


NEEDS = {
    "matrix8": ("matrix8x8x8_f16_f32", (X.reshape(8, 8) @ X.reshape(8, 8)).ravel()),
    "dot": ("integerDotProduct", 10 * X),
    "atomics": ("f32AtomicAdd", [X[::2].sum(), X[1::2].sum(), *[0] * 62]),
    "shuffle": ("subgroupShuffle", X[np.arange(64) ^ 1]),
    "rotate": ("subgroupRotate", np.roll(X.reshape(8, 8), -1, axis=1).ravel()),
    "scalar": ("scalarBlockLayout", X[np.arange(64) % 21 * 3 + 2]),
    "size8": ("subgroupSize8", X.reshape(8, 8).sum(axis=1).repeat(8)),
    "vulkan13": ("vulkan1_3", -X),
}


@pytest.mark.parametrize("need", NEEDS)
def test_vulkan_turns_on_what_a_variant_needs(devices, pack, need):
    device, (feature, expected) = devices["vulkan"], NEEDS[need]
    plan = plan_of(device, pack, "needs", {"need": need})
    assert feature in plan.variant.features_for(device.target.language)
    np.testing.assert_array_equal(result_of(device, pack, plan, x=X), expected)


@pytest.mark.parametrize(
    ("need", "feature"),
    [
        ("matrix16", "matrix16x16x16_f16_f32"),
        ("size32", "subgroupSize32"),
        ("nvidia", "(SPV_NV_shader_sm_builtins|ShaderSMBuiltinsNV)"),
    ],
)
def test_what_the_device_lacks_is_refused_by_name(devices, pack, need, feature):
    with pytest.raises(Refusal, match=f"needs the feature `{feature}`"):
        plan_of(devices["vulkan"], pack, "needs", {"need": need})


@pytest.mark.parametrize(
    ("need", "complaint"), [("nvidia", "ShaderSMBuiltinsNV"), ("size32", "requiredSubgroupSize")]
)
def test_the_layer_objects_every_time_that_a_refusal_is_overruled(devices, pack, need, complaint):
    device = devices["vulkan"]
    (variant,) = (each for each in pack.op("needs").variants if each.axes["need"] == need)
    boastful = replace(device.target, features=frozenset(variant.features_for("spirv")))
    plan = select(pack.op("needs"), variant.axes, {}, boastful).plan
    for _ in range(2):
        with pytest.raises(DeviceError, match=f"(?s)validation layer reports VUID-.*{complaint}"):
            result_of(device, pack, plan, x=X)
    plan = plan_of(device, pack, "needs", {"need": "vulkan13"})
    np.testing.assert_array_equal(result_of(device, pack, plan, x=X), -X)


def test_every_row_of_the_table_names_things_that_exist(devices):
    from wgpu.backends.wgpu_native._mappings import enum_str2int, enummap

    from shadergen.runtime.vulkan.features import FeatureChain

    for row in FEATURES.values():
        assert all(name.startswith("SPV_") or name in Capability.__members__ for name in row.spirv)
        if row.vulkan and row.vulkan.members:
            chain = FeatureChain([row.vulkan])
            assert not chain.has(row.vulkan)
            chain.turn_on(row.vulkan)
            assert chain.has(row.vulkan)
        if row.wgpu:
            assert f"FeatureName.{row.wgpu}" in enummap or row.wgpu in enum_str2int["NativeFeature"]


def test_wgpu_turns_on_float_atomics(devices, pack):
    device = devices["webgpu"]
    plan = plan_of(device, pack, "total")
    assert "f32AtomicAdd" in plan.variant.features_for(device.target.language, "naga")
    assert result_of(device, pack, plan, x=X).tolist() == [X.sum()]


@pytest.mark.parametrize("backend", ["vulkan", "webgpu"])
@pytest.mark.parametrize("count", [0, 5])
def test_a_grid_comes_from_an_earlier_pass(devices, pack, backend, count):
    device = devices[backend]
    plan = plan_of(device, pack, "first", n=64)
    y = result_of(device, pack, plan, x=X, count=np.array([count], np.uint32))
    np.testing.assert_array_equal(y, np.where(np.arange(64) < count, X, -1))


@pytest.mark.parametrize("backend", ["vulkan", "webgpu"])
def test_a_workgroup_that_is_too_long_on_one_side_is_refused(devices, pack, backend):
    device = devices[backend]
    plan = plan_of(device, pack, "first", n=64)
    step = msgspec.structs.replace(plan.launches[-1].step, workgroup_size=(1, 1, 2048))
    step.overrides, step.subgroup_size = {"unused": 0}, 8
    with pytest.raises(DeviceError, match="workgroups of 2048 in Z, of 1024 allowed"):
        result_of(device, pack, replace(plan, launches=[replace(plan.launches[-1], step=step)]))


def test_a_low_limit_on_x_lowers_the_invocations(devices, monkeypatch):
    """No driver here has such a limit, so the answers of the real ones are changed."""
    import vulkan as vk
    import wgpu

    def properties(physical, real=vk.vkGetPhysicalDeviceProperties):
        found = real(physical)
        found.limits.maxComputeWorkGroupSize[0] = 128
        return found

    lowered = {**devices["webgpu"]._limits, "max-compute-workgroup-size-x": 128}
    monkeypatch.setattr(vk, "vkGetPhysicalDeviceProperties", properties)
    monkeypatch.setattr(wgpu.GPUDevice, "limits", lowered)
    for backend, usual in devices.items():
        with contextlib.closing(open_device(backend, "cpu")) as device:
            assert (usual.target.limits.invocations, device.target.limits.invocations) == (
                1024,
                128,
            )


def test_a_device_says_when_it_is_not_validated(monkeypatch, tmp_path):
    monkeypatch.setenv("VK_LAYER_PATH", str(tmp_path))
    monkeypatch.setenv("VK_ADD_LAYER_PATH", str(tmp_path))
    with contextlib.closing(open_device("vulkan", "cpu", validate=True)) as device:
        assert "validation layer is not installed" in device.unvalidated


def test_a_layer_that_is_too_old_is_left_out_aloud(monkeypatch, tmp_path):
    (path,) = (DRIVER.prefix / "share/vulkan/explicit_layer.d").glob("*khronos_validation.json")
    manifest = json.loads(path.read_text())
    manifest["layer"]["instance_extensions"] = [{"name": "VK_EXT_debug_utils", "spec_version": "1"}]
    (tmp_path / path.name).write_text(json.dumps(manifest))
    monkeypatch.setenv("VK_LAYER_PATH", str(tmp_path))
    monkeypatch.setenv("VK_ADD_LAYER_PATH", str(tmp_path))
    with contextlib.closing(open_device("vulkan", "cpu", validate=True)) as device:
        assert "older than VK_EXT_layer_settings" in device.unvalidated


def test_a_portability_driver_is_found(small_pack, tmp_path):
    (path,) = (DRIVER.prefix / "share/vulkan/icd.d").glob("lvp*.json")
    driver = json.loads(path.read_text())["ICD"]
    driver |= {
        "is_portability_driver": True,
        "library_path": str(next(DRIVER.prefix.glob("lib/*vulkan_lvp*"))),
    }
    (tmp_path / "icd.json").write_text(json.dumps({"file_format_version": "1.0.1", "ICD": driver}))
    call = ["explain", "first", "--input", "x=f32[4]", "--input", "count=u32[1]"]
    env = {"VK_DRIVER_FILES": tmp_path / "icd.json"}
    done = shadergen(*call, "--pack", small_pack, "--backend", "vulkan", env=env)
    assert "llvmpipe" in done.stdout


def test_a_device_with_only_vulkan_1_1_gets_its_features_from_extensions(
    devices, pack, monkeypatch
):
    for module in ("vulkan.instance", "vulkan.features"):
        monkeypatch.setattr(f"shadergen.runtime.{module}.NEWEST", (1, 1))
    with contextlib.closing(open_device("vulkan", "cpu", validate=True)) as device:
        lost = devices["vulkan"].target.features - device.target.features
        assert lost == {"vulkan1_2", "vulkan1_3", "vulkan1_4"}
        for need in ("dot", "size8"):
            plan = plan_of(device, pack, "needs", {"need": need})
            np.testing.assert_array_equal(result_of(device, pack, plan, x=X), NEEDS[need][1])
