"""Programs: their results, barriers and scratch, and the life of what they hold on the device."""

import contextlib
import gc
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from shadergen.pack.selection import select
from shadergen.runtime import DeviceError, OutOfMemoryError, Runtime, ShadergenError
from shadergen.runtime.calls.schedule import schedule
from shadergen.runtime.calls.submissions import cuts
from shadergen.runtime.shared.device import Memory
from support import shadergen
from support.library_tasks import CHROME

same = np.testing.assert_array_equal
X = np.arange(64, dtype=np.float32).reshape(1, 64) % 5
ROLL = np.roll(np.eye(64, dtype=np.float32), 1, axis=0)


def barriers(program):
    """For each dispatch, whether a barrier comes before it."""
    sections = schedule(program._steps, lambda size: Memory(None, size))
    return [int(dispatch.barrier) for section in sections for dispatch in section]


def device_of(gpu):
    return gpu._shared._device


def test_a_program_is_recorded_once_and_sees_each_write(gpu, monkeypatch):
    x, w, program = gpu.upload(X), gpu.upload(ROLL), gpu.program()
    y = x
    for _ in range(3):
        y = program.add("project", x=y, w=w)["y"]
    same(y.read(), 0 * X)
    program.run()
    same(y.read(), np.roll(X, 3))
    monkeypatch.setattr(device_of(gpu), "record", None)
    for factor in (2, 3, 4):
        x.write(factor * X)
        program.run()
        x.write(0 * X)
        same(y.read(), np.roll(factor * X, 3))


def test_runs_and_writes_queue_up_in_order(gpu):
    total, amounts, program = gpu.empty((1, 1, 2)), gpu.empty(2), gpu.program()
    program.add("shift", x=total, amounts=amounts, inPlace=True)
    for count in range(100):
        amounts.write(np.array([count, 1], np.float32))
        program.run()
    assert total.read().ravel().tolist() == [4950, 100]


def test_a_program_may_grow_and_a_refused_step_leaves_it_whole(gpu):
    program = gpu.program()
    program.run()
    assert program.profile() == []
    y = program.add("project", x=X, w=ROLL)["y"]
    program.run()
    with pytest.raises(ShadergenError):
        program.add("project", x=y, w=ROLL, y=y)
    z = program.add("project", x=y, w=ROLL)["y"]
    program.run()
    same(z.read(), np.roll(X, 2))


def test_profile_runs_once_and_times_each_step(gpu):
    total, program = gpu.empty((1, 1, 2)), gpu.program()
    program.add("shift", x=total, amounts=np.ones(2, "f4"), inPlace=True)
    program.add("project", x=X[:0], w=ROLL)
    program.add("first", x=X[0], count=np.array([3], "u4"))
    times = program.profile()
    assert [each.op for each in times] == ["shift", "project", "first"]
    assert "inPlace" in times[0].variant
    assert times[0].seconds > 0 and times[1].seconds >= 0 and times[2].seconds > 0
    assert total.read().ravel().tolist() == [1, 1]


def test_barriers_stand_only_between_steps_that_depend_on_each_other(vulkan):
    x, w, fused = vulkan.upload(X), vulkan.upload(ROLL), vulkan.empty((1, 192))
    program = vulkan.program()
    for start in (0, 64, 128):
        program.add("project", x=x, w=w, y=fused[:, start : start + 64])
    reads = program.add("project", x=fused[:, 64:128], w=w)["y"]
    program.add("project", x=fused[:, 64:128], w=w)
    program.add("project", x=x, w=w, y=fused[:, :64])
    # These two write what an earlier step reads, and what an earlier step writes.
    program.add("project", x=2 * X, w=w, y=fused[:, 96:160])
    program.add("project", x=3 * X, w=w, y=fused[:, 128:])
    assert barriers(program) == [0, 0, 0, 1, 0, 0, 1, 1]
    program.run()
    once = np.roll(X, 1)[0]
    same(reads.read(), np.roll(X, 2))
    same(fused.read()[0], [*once, *once[:32], *2 * once[:32], *3 * once])


def test_random_programs_equal_numpy_and_are_synchronised(gpu):
    rng, w = random.Random(0), gpu.upload(ROLL[:6, :6] + np.eye(6, k=5, dtype="f4"))
    arrays = [np.arange(120, dtype="f4").reshape(6, 20) + 200 * index for index in range(3)]
    tensors, program = list(map(gpu.upload, arrays)), gpu.program()
    for _ in range(60):
        (source, target), rows = rng.sample(range(3), 2), rng.choice([1, 1, 2])
        starts = [(rng.randrange(5), rng.randrange(15)) for _ in range(2)]
        read, written = (np.s_[row : row + rows, column : column + 6] for row, column in starts)
        program.add("project", x=tensors[source][read], w=w, y=tensors[target][written])
        arrays[target][written] = np.roll(arrays[source][read], 1, axis=1)
    assert 5 < sum(barriers(program)) < 40
    program.run()
    for tensor, array in zip(tensors, arrays, strict=True):
        same(tensor.read(), array)


def test_a_barrier_stands_exactly_where_bytes_overlap(vulkan):
    rng, w = random.Random(1), vulkan.upload(ROLL[:2, :2])
    tensors, program = [vulkan.empty((1, 400)) for _ in range(2)], vulkan.program()
    expected, touched, written = [], set(), set()
    for _ in range(200):
        source, target = rng.sample(range(2), 2)
        x, y = (rng.randrange(398) for _ in range(2))
        views = {"x": tensors[source][:, x : x + 2], "y": tensors[target][:, y : y + 2]}
        program.add("project", w=w, **views)
        reads, writes = (
            {(region.memory, region.offset + byte) for byte in range(region.size)}
            for region in map(program._steps[-1].regions.get, "xy")
        )
        expected.append(int(bool(reads & written or writes & touched)))
        if expected[-1]:
            touched, written = set(), set()
        touched, written = touched | reads | writes, written | writes
    assert barriers(program) == expected
    assert 10 < sum(expected) < 60


def test_steps_share_scratch_without_more_barriers(gpu, monkeypatch):
    program, x = gpu.program(), gpu.upload(X[0])
    outputs = [program.add("first", x=x, count=np.array([n], "u4"))["y"] for n in range(12)]
    # Each step fills y and works out its grid while the one before it copies.
    assert barriers(program) == [0, 0, 1] * 12
    sizes, allocate = [], device_of(gpu).allocate
    monkeypatch.setattr(device_of(gpu), "allocate", lambda n: sizes.append(n) or allocate(n))
    for _ in range(2):
        program.run()
    assert sizes == [12, 12]
    for count, y in enumerate(outputs):
        same(y.read(), np.where(np.arange(64) < count, X[0], -1))


@pytest.mark.parametrize(
    ("op", "arguments", "hazard"),
    [
        ("project", {"w": ROLL}, "READ-AFTER-WRITE: vkCmdDispatch"),
        ("first", {"count": np.ones(1, "u4")}, "READ-AFTER-WRITE: vkCmdDispatchIndirect"),
    ],
)
def test_the_layer_does_catch_a_missing_barrier(vulkan, monkeypatch, op, arguments, hazard):
    monkeypatch.setattr("shadergen.runtime.vulkan.recording.dispatch_barrier", lambda *_: None)
    program = vulkan.program()
    x = program.add("project", x=X, w=ROLL)["y"] if op == "project" else X[0]
    program.add(op, x=x, **arguments)
    with pytest.raises(DeviceError, match=f"SYNC-HAZARD-{hazard}"):
        program.run()


@pytest.mark.parametrize("backend", ["vulkan", "webgpu"])
def test_uniform_params_and_writable_inputs(small_specs, tmp_path_factory, backend):
    pack = tmp_path_factory.getbasetemp() / "writable"
    options = ["--read-write", "--glsl-params", "uniform", "--group", "1", "--set", "weights=f32"]
    shadergen("build", small_specs / "project.yaml", "-o", pack, *options)
    with Runtime(pack, backend, "cpu", validate=True) as gpu:
        w, program = gpu.upload(ROLL), gpu.program()
        outputs = [program.add("project", x=w[row : row + 1], w=w)["y"] for row in range(3)]
        outputs.append(program.add("project", x=w[:2, :8], w=ROLL[:3, :8])["y"])
        assert barriers(program) == [0] * 4
        program.run()
        same(np.concatenate([y.read() for y in outputs[:3]]), ROLL[:3] @ ROLL.T)
        same(outputs[3].read(), ROLL[:2, :8] @ ROLL[:3, :8].T)


def test_memory_is_freed_when_its_last_owner_goes(gpu, monkeypatch):
    gc.collect()
    freed, free = [], device_of(gpu).free
    monkeypatch.setattr(device_of(gpu), "free", lambda memory: freed.append(memory) or free(memory))
    program = gpu.program()
    view = program.add("first", x=X[0], count=np.array([9], "u4"))["y"][1:9]
    program.run()
    assert freed == []
    del program
    # The two inputs and the scratch go, though the run may not have ended.
    assert len(freed) == 3
    same(view.read(), X[0, 1:9])
    del view
    assert len(freed) == 4


def test_thousands_of_tensors_take_few_allocations_and_give_them_back(small_pack):
    with Runtime(small_pack, "vulkan", "cpu") as gpu:
        tensors = [gpu.upload(np.full(n % 700 + 1, n, np.int32)) for n in range(4200)]
        blocks = device_of(gpu).allocator.blocks
        assert len(blocks) < 10
        held = sum(block.size for block in blocks)
        del tensors[::2]
        tensors += [gpu.empty(1) for _ in range(2100)]
        assert sum(block.size for block in blocks) == held
        for index in range(0, 2100, 50):
            assert {*tensors[index].read()} == {2 * index + 1}
        random.Random(0).shuffle(tensors)
        tensors.clear()
        assert blocks == []


def test_a_tensor_keeps_its_device_open_until_it_is_closed(small_pack):
    same(Runtime(small_pack, "vulkan", "cpu").upload(X).read(), X)
    for backend in ("vulkan", "webgpu"):
        with Runtime(small_pack, backend, "cpu", validate=True) as gpu:
            x, program = gpu.upload(X), gpu.program()
            program.add("project", x=x, w=ROLL)
            program.run()
            program.run()
            x.write(X)
        uses = [x.read, program.run, program.profile, gpu.program, gpu.wait]
        uses += [lambda x=x: x.write(X), lambda gpu=gpu: gpu.upload(X)]
        for use in [*uses, lambda program=program: program.add("project", x=X, w=ROLL)]:
            with pytest.raises(ShadergenError, match="this Runtime is closed"):
                use()


def test_threads_share_tensors_and_drop_them_at_any_time(gpu):
    w = gpu.upload(ROLL)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: gpu.run("project", x=n * X, w=w)["y"].read(), range(40))
    for factor, y in enumerate(found):
        same(y, np.roll(factor * X, 1))


def test_a_tensor_that_no_device_could_hold_is_refused(gpu):
    with pytest.raises(OutOfMemoryError, match="cannot allocate 4,398,046,511,"):
        gpu.empty((1 << 20, 1 << 20))


def test_a_device_that_runs_out_of_memory_says_so_and_goes_on(gpu, vulkan, monkeypatch):
    """The CPU driver never refuses an allocation, so its refusal is injected."""
    import vulkan as vk
    import wgpu

    def refuse(error):
        def refusing(*_, **__):
            raise error

        return refusing

    with monkeypatch.context() as patch:
        patch.setattr(vk, "vkAllocateMemory", refuse(vk.VkErrorOutOfDeviceMemory()))
        if hasattr(device := device_of(gpu), "_device"):
            patch.setattr(device._device, "create_buffer", refuse(wgpu.GPUOutOfMemoryError("full")))
        with pytest.raises(OutOfMemoryError, match="out of device memory: cannot allocate 67,109,"):
            gpu.empty(64 << 20, "u8")
    same(gpu.run("project", x=X, w=ROLL)["y"], np.roll(X, 1))


def test_a_long_program_is_cut_into_submissions(gpu, monkeypatch):
    monkeypatch.setattr("shadergen.runtime.calls.submissions.MOST_WORK", 70_000)
    y, w, program = gpu.upload(X), gpu.upload(ROLL), gpu.program()
    for _ in range(5):
        y = program.add("project", x=y, w=w)["y"]
    for _ in range(3):
        program.run()
        same(y.read(), np.roll(X, 5))
    assert len(program._recorded.recording.submissions) == 3
    assert len(program.profile()) == 5


def test_a_prompts_products_get_a_submission_each_and_a_tokens_share_one(library):
    op = library.op("matmul")
    call = {name: each.default for name, each in op.attributes.items()} | {"N": 4096, "K": 14336}
    axes = {name: axis.default for name, axis in op.axes.items()} | {"weights": "q4_0"}
    prompt, token = (select(op, axes, call | {"M": rows}, CHROME).plan for rows in (512, 1))
    assert list(cuts([prompt] * 3, discrete=False)) == [False, True, True]
    assert sum(cuts([prompt] * 100, discrete=True)) == 11
    assert not any(cuts([token] * 200, discrete=False))


@pytest.mark.parametrize("discrete", [False, True])
def test_an_integrated_gpu_goes_on_in_its_other_heap(small_pack, discrete):
    with Runtime(small_pack, "vulkan", "cpu") as gpu:
        allocator = device_of(gpu).allocator
        own, host = (
            SimpleNamespace(propertyFlags=flags, heapIndex=i) for i, flags in enumerate((1, 6))
        )
        heaps = [SimpleNamespace(size=size << 20) for size in (4, 64)]
        allocator._memory = SimpleNamespace(
            memoryTypeCount=2, memoryTypes=[own, host], memoryHeaps=heaps
        )
        # lavapipe has one type of memory, which here stands for both.
        real, choose = allocator._allocate, allocator._heaps
        allocator._allocate = lambda size, _: real(size, 0)
        allocator._heaps = lambda _: choose(SimpleNamespace(memoryTypeBits=3))
        allocator._context.is_discrete = discrete
        with pytest.raises(OutOfMemoryError) if discrete else contextlib.nullcontext():
            tensors = [gpu.upload(np.full(3 << 18, value, "f4")) for value in (1, 2)]
            assert [each.read()[-1] for each in tensors] == [1, 2]
            assert [block.heap for block in allocator.blocks] == [0, 1]
