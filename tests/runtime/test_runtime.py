"""`Runtime` on the library's ops: its results, its refusals and its devices."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from shadergen.runtime.calls.planning import Shaped, choose_plan
from shadergen.runtime.shared.device import choose
from support.arrays import (
    BACKENDS,
    CUBE,
    ROW,
    X,
    assert_close,
    normal,
    refusal,
    rms,
)

MODEST = Target("wgsl", frozenset(), Limits(256, 16384, 8, 0), binding_bytes=1 << 27)


@pytest.fixture(scope="module", params=BACKENDS)
def gpu(request, library_pack):
    with Runtime(library_pack, request.param) as runtime:
        yield runtime


def test_the_documented_example(gpu):
    x, gamma, cube = normal(3, 40) / 1000, normal(40), normal(2, 30, 5)
    assert_close(gpu.run("rms_norm", x=x, gamma=gamma, epsilon=1e-6)["y"], rms(x, gamma, 1e-6))
    want = np.log(np.exp(cube.astype(np.float64)).sum(axis=1))
    assert_close(gpu.run("reduce", x=cube, op="logsumexp")["y"], want)


def test_the_documented_program(gpu):
    def blocks(rows, filling):
        """Rows of two blocks, each of which has a scale of 1 and then these bytes."""
        block = np.concatenate([np.ones(1, np.float16).view(np.uint8), filling], dtype=np.uint8)
        return gpu.upload(np.tile(block, (rows, 2)))

    w, head = blocks(640, np.full(16, 0x99, np.uint8)), blocks(5, np.full(32, 3, np.uint8))
    x, logits, other = gpu.upload(normal(2, 64)), gpu.empty((1, 5), "f32"), normal(2, 64) + 1
    step = gpu.program()
    qkv = step.add("matmul", x=x, w=w, weights="q4_0")["y"]
    q = qkv[:, :576].reshape(-1, 9, 64)
    step.add("matmul", x=x[-1:], w=head, weights="q8_0", y=logits)
    x.write(other)
    step.run()
    sums = other.astype(np.float64).sum(axis=1)
    assert_close(logits.read(), np.full((1, 5), 3 * sums[1]))
    assert_close(q.read(), np.broadcast_to(sums[:, None, None], (2, 9, 64)))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_tensors_imply_their_axes(gpu, dtype):
    x, gamma = normal(3, 7, dtype=dtype), normal(7, dtype=dtype)
    assert_close(gpu.run("rms_norm", x=x, gamma=None)["y"], rms(x), dtype)
    assert_close(gpu.run("rms_norm", x=x, gamma=gamma)["y"], rms(x, gamma), dtype)
    shifted = gpu.run("rms_norm", x=x, gamma=gamma, beta=gamma, hasBeta=True)["y"]
    assert_close(shifted, rms(x, gamma) + gamma, dtype)


def test_axes_and_attributes_have_defaults_and_may_be_numpy_scalars(gpu):
    cube, x = np.arange(24, dtype=np.int32).reshape(2, 3, 4), normal(3, 7)
    np.testing.assert_array_equal(gpu.run("reduce", x=cube)["y"], cube.sum(axis=1))
    for epsilon in (2, np.float32(2), np.int64(2)):
        assert_close(gpu.run("rms_norm", x=x, epsilon=epsilon)["y"], rms(x, epsilon=2))


def test_arrays_of_any_layout(gpu):
    x = normal(6, 8)
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(6, 8)
    views = [x.T, x[::2, ::-1], np.broadcast_to(x[0], (6, 8)), x.astype(">f4"), frozen, unaligned]
    for view in views:
        assert_close(gpu.run("rms_norm", x=view)["y"], rms(view))


def test_empty_arrays(gpu):
    for shape in [(0, 8), (3, 0), (0, 0)]:
        y = gpu.run("layer_norm", x=normal(*shape), gamma=normal(shape[1]))["y"]
        assert (y.shape, y.dtype) == (shape, np.float32)
    assert gpu.run("reduce", x=normal(2, 0, 1), op="prod")["y"].tolist() == [[1], [1]]


def test_an_array_larger_than_one_transfer(gpu):
    gate = np.full(9 << 20, 40, np.float32)
    up = np.arange(gate.size, dtype=np.float32)
    assert np.array_equal(gpu.run("glu", gate=gate, up=up)["y"], gate * up)


def test_the_same_input_gives_the_same_bits_in_an_array_of_its_own(gpu):
    cube = normal(1, 200_000, 1)
    first, second = (gpu.run("reduce", x=cube)["y"] for _ in range(2))
    assert first.tobytes() == second.tobytes()
    first[:] = 0
    assert second.all()


def test_threads_may_share_a_runtime(gpu):
    inputs = [normal(rows, 40) for rows in range(1, 41)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda x: gpu.run("rms_norm", x=x)["y"], inputs))
    for x, y in zip(inputs, outputs, strict=True):
        assert_close(y, rms(x))


IDS = np.ones((1, 4), np.int32)
REFUSED = {
    "op": ("rmsnorm", {"x": X}, ["did you mean `rms_norm`", "layer_norm"]),
    "keyword": ("rms_norm", {"x": X, "gama": ROW}, ["`gama`", "did you mean `gamma`"]),
    "rank": ("reduce", {"x": X[0]}, ["`x` has the shape [8]", "[outer..., size, inner]"]),
    "size": (
        "rms_norm",
        {"x": X, "gamma": normal(9)},
        ["`gamma` has the shape [9], and must have [8]", "gamma: f32[width]"],
    ),
    "derived size": (
        "ngram_hash",
        {"input_ids": IDS, "multipliers": IDS[0, :3], "vocab_sizes": IDS[0], "past_ids": IDS},
        ["`past_ids` has the shape [1, 4], and must have [1, 2]"],
    ),
    "type": (
        "rms_norm",
        {"x": X.astype(float)},
        [
            "wrong types",
            "x: float64",
            "it has x: f32[rows..., width]",
            "it has x: f16[rows..., width]",
        ],
    ),
    "mixed types": (
        "rms_norm",
        {"x": X.astype(np.float16), "gamma": ROW},
        ["wrong types", "x: f16, gamma: f32", "gamma: f16[width]"],
    ),
    "type for this axis": (
        "reduce",
        {"x": CUBE.astype(np.int32), "op": "mean"},
        ["wrong types", "op=mean", "it has x: f32"],
    ),
    "inputs": ("rms_norm", {"x": X, "beta": ROW}, ["wrong inputs", "gamma: f32[width], beta"]),
    "no inputs": ("rms_norm", {}, ["no inputs", "it has x: f32"]),
    "contradiction": ("rms_norm", {"x": X, "dtype": "f16"}, ["dtype=f16", "it has x: f16"]),
    "axis": ("reduce", {"x": CUBE, "op": "summ"}, ["op=summ", "did you mean `sum`", "logsumexp"]),
    "not built": (
        "rms_norm",
        {"x": X, "inPlace": True},
        ["inPlace: false", "--set inPlace=false,true"],
    ),
    "list": ("rms_norm", {"x": [[1.0]]}, ["`x` is a list", "NumPy array"]),
    "number for a tensor": ("rms_norm", {"x": 1.0}, ["`x` must be a NumPy array"]),
    "array for a number": ("rms_norm", {"x": X, "epsilon": ROW}, ["must be a single value"]),
    "no attribute": ("group_norm", {"x": CUBE}, ["`groups`", "no default"]),
    "negative": ("group_norm", {"x": CUBE, "groups": -1}, ["u32, which cannot be -1"]),
    "fraction": ("group_norm", {"x": CUBE, "groups": 1.5}, ["u32, which cannot be 1.5"]),
    "word": ("rms_norm", {"x": X, "epsilon": "small"}, ["f32, which cannot be 'small'"]),
    "too wide for this type": (
        "ngram_hash",
        {"input_ids": IDS, "multipliers": IDS[0, :3], "vocab_sizes": IDS[0], "pad_id": 2**40},
        ["does not fit i32", "it has dtype=i64"],
    ),
    "precondition": (
        "group_norm",
        {"x": CUBE, "groups": 0},
        ["there must be at least one group", "groups > 0", "takes x: f32[batch, channels"],
    ),
    "indexing": (
        "rms_norm",
        {"x": np.broadcast_to(np.float32(1), (2**21, 2**10))},
        ["past 32-bit indexing"],
    ),
    "binding": (
        "rms_norm",
        {"x": np.broadcast_to(np.float32(1), (2**20 + 1, 2**10))},
        ["`x` takes 4,294,971,392 bytes, past the binding limit"],
    ),
}


@pytest.mark.parametrize("mistake", REFUSED)
def test_a_refusal_says_what_is_wrong_and_what_the_pack_offers(gpu, mistake):
    op, arguments, phrases = REFUSED[mistake]
    message = refusal(gpu.run, op, **arguments)
    for phrase in phrases:
        assert phrase in message


def planned(pack, dtype, shape, target=MODEST):
    return choose_plan(
        "rms_norm", pack.op("rms_norm"), {"x": Shaped(dtype, shape)}, {}, target
    ).selection


def test_a_missing_feature_is_named_with_the_type_that_does_without(library):
    message = refusal(planned, library, "f16", (3, 8))
    assert "needs the feature `f16`" in message.splitlines()[0]
    assert "it has dtype=f32, which can run" in message
    assert message.count("`f16`") == 2


def test_the_binding_limit_is_named_with_the_type_that_fits(library):
    assert planned(library, "f32", (2**15, 2**10)).plan.buffers["x"].size == MODEST.binding_bytes
    with_f16 = replace(MODEST, features=frozenset({"f16"}))
    message = refusal(planned, library, "f32", (2**15 + 1, 2**10), with_f16)
    assert "`x` takes 134,221,824 bytes, past the binding limit of 134,217,728" in message
    assert "it has dtype=f16, which can run" in message
    assert "it has" not in refusal(planned, library, "f32", (2**15 + 1, 2**10))


def test_a_variant_is_passed_over_for_a_feature_or_a_limit(library):
    selection = planned(library, "f32", (1, 4096))
    assert not selection.plan.variant.features
    assert any("`subgroups`" in reason for _, reason in selection.passed_over)
    tiny = replace(MODEST, limits=Limits(1, 16384, 8, 0))
    assert "invocations a workgroup, of 1 allowed" in refusal(planned, library, "f32", (3, 8), tiny)


@pytest.mark.parametrize("backend", BACKENDS)
def test_values_built_on_request_run_in_another_binding_layout(custom_pack, backend):
    (step,) = Pack(custom_pack).op("rms_norm").variants[0].passes
    assert (step.params.set, step.params.push_constants) == (1, False)
    assert {(binding.set, binding.access) for binding in step.bindings} == {(1, "readWrite")}
    x, gamma = normal(3, 7, dtype=np.float16), normal(7)
    before = x.copy()
    with Runtime(custom_pack, backend) as gpu:
        for in_place in (None, True):
            y = gpu.run("rms_norm", x=x, gamma=gamma, inPlace=in_place)["y"]
            assert_close(y, rms(before, gamma), np.float16)
            assert_close(gpu.run("rms_norm", x=X, inPlace=in_place)["y"], rms(X))
    assert np.array_equal(x, before)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_changed_shader_is_refused(custom_pack, tmp_path, backend):
    copy = shutil.copytree(custom_pack, tmp_path / "out")
    for path in [*copy.rglob("*.wgsl"), *copy.rglob("*.spv")]:
        path.write_bytes(path.read_bytes()[:-4])
    with Runtime(copy, backend) as gpu:
        assert "does not match its hash" in refusal(gpu.run, "rms_norm", x=X)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_device_is_chosen_by_kind_or_name_and_can_be_closed(custom_pack, backend):
    for wanted in ("cpu", "LLVMpipe"):
        with Runtime(custom_pack, backend, device=wanted) as gpu:
            y = gpu.run("rms_norm", x=X)["y"]
        gpu.close()
        assert_close(y, rms(X))
        assert "closed" in refusal(gpu.run, "rms_norm", x=X)
    message = refusal(Runtime, custom_pack, backend, device="abacus")
    assert "matches `abacus`" in message
    assert "there is: llvmpipe" in message


def test_a_gpu_is_preferred():
    found = [("llvmpipe", "cpu"), ("Iris Xe", "integrated"), ("H100", "discrete")]
    assert [choose(found[:count], None, "Vulkan") for count in (1, 2, 3)] == [0, 1, 2]
    assert [choose(found, wanted, "Vulkan") for wanted in ("cpu", "iris")] == [0, 1]


def test_a_runtime_needs_a_pack_and_a_known_back_end(custom_pack, tmp_path):
    assert "no pack here" in refusal(Runtime, tmp_path)
    assert "`webgpu` and `vulkan`" in refusal(Runtime, custom_pack, "metal")
