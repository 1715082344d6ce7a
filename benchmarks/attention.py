"""Time a pack's attention, kv_append and top_k on a language model's shapes, and check them.

    shadergen build specs/ -o out --set dtype=f32,f16
    python benchmarks/attention.py out [--pytorch]

A round is one call. Each round of attention takes its caches from the next part of two large
buffers, so that even a short context comes from memory. `shadergen bench` gets that effect by
copying whole caches, and has no room to copy such large ones.
"""

import argparse
import contextlib
import functools
import itertools
import runpy
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shadergen.harness.timing.clocks import timed_device
from shadergen.harness.timing.measure import THOROUGH, measure_baseline
from shadergen.pack.plan import Plan
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.runtime.shared.device import NUMPY_TYPES, Array, Device, Dispatch, Memory, Region

SPECS = Path(__file__).resolve().parents[1] / "specs"
BLOCK = 1 << 24
CACHE_BYTES = 20 * BLOCK
AXES = {"attention": {"causal": True}, "kv_append": {"interleaved": False}, "top_k": {}}


@dataclass(frozen=True)
class Work:
    """A call, and how many rounds of it make a sample. `keys` counts those in the caches."""

    name: str
    op: str
    call: dict[str, float]
    rounds: int
    keys: int = 1
    portable: bool = False


def attention(T: int, keys: int, capacity: int, D: int = 128, portable: bool = False) -> Work:
    call = {"T": T, "heads": 32, "kvHeads": 8, "D": D, "capacity": capacity}
    name = f"{T} x {keys} of {capacity}, D {D}{', portable' * portable}"
    rounds = max(5, min(256, (1 << 18) // (keys * T)))
    call |= {"scale": D**-0.5, "window": 0, "halfPrecision": True}
    return Work(name, "attention", call, rounds, keys, portable)


TOKEN = {"T": 1, "heads": 32, "kvHeads": 8, "D": 128, "P": 8, "R": 128, "capacity": 8}
WORKS = [
    *(attention(1, keys, 32768) for keys in (32768, 8192, 256)),
    *(attention(1, keys, 512) for keys in (256, 128)),
    *(attention(2048, 2048, 2048, D) for D in (128, 64, 256)),
    attention(2048, 2048, 2048, portable=True),
    attention(512, 512, 512),
    *(Work(f"k {k}", "top_k", {"rows": 1, "width": 128256, "k": k}, 64) for k in (1, 40)),
    Work("one token", "kv_append", TOKEN, 64),
]


@functools.cache
def block_of(name: str, dtype: str) -> Array:
    """The random values that an input repeats."""
    kind = NUMPY_TYPES[dtype]
    rng = np.random.default_rng(list(name.encode()))
    return rng.standard_normal(BLOCK // kind.itemsize, np.float32).astype(kind)


def values_of(plan: Plan, name: str) -> Array:
    return np.resize(block_of(name, plan.buffers[name].dtype), plan.buffers[name].shape)


@functools.cache
def reference_of(op: str):
    return runpy.run_path(str(SPECS / f"{op}.py"))["reference"]


def check(work: Work, plan: Plan, got: dict[str, Array]) -> None:
    """Hold a round to the reference: for attention, the last KV head's queries of three tokens."""
    reference, call = reference_of(work.op), work.call
    if work.op == "top_k":
        want = reference(values_of(plan, "x").astype("f8"), call["k"])
        np.testing.assert_array_equal(got["indices"], want["indices"])
    elif work.op == "kv_append":
        names = [name for name in plan.variant.inputs if name != "start"]
        inputs = {name: values_of(plan, name).astype("f8") for name in names}
        want = reference(**inputs, start=np.array([0]), interleaved=False)
        np.testing.assert_allclose(got["y"], want["y"], 1e-3, 1e-5)
    else:
        q, group = values_of(plan, "q"), slice(-4, None)
        caches = [values_of(plan, name)[:, -1:].astype("f8") for name in ("k_cache", "v_cache")]
        for token in {0, len(q) // 3, len(q) - 1}:
            start = np.array([work.keys - len(q) + token])
            queries = q[None, token, group].astype("f8")
            want = reference(queries, *caches, start, call["scale"], window=0, causal=True)
            np.testing.assert_allclose(got["y"][token, group], want[0], 1e-3, 1e-3)


def filled(device: Device, name: str, dtype: str, size: int) -> Memory:
    memory, block = device.allocate(size), block_of(name, dtype).view(np.uint8)
    for offset in range(0, size, BLOCK):
        device.write(memory, block[: size - offset], offset)
    return memory


def time_work(
    device: Device, pack: Pack, caches: dict[str, Memory], work: Work, dtype: str
) -> tuple[str, float]:
    """The kernel that the pack selects, and the median microseconds of a round."""
    target = device.target
    if work.portable:
        target = replace(target, features=target.features - {"cooperativeMatrix"})
    plan = select(pack.op(work.op), {"dtype": dtype} | AXES[work.op], work.call, target).plan
    walked = caches if work.op == "attention" else {}
    own = {
        name: filled(device, name, buffer.dtype, buffer.size)
        if name in plan.variant.inputs and name != "start"
        else device.allocate(buffer.size)
        for name, buffer in plan.buffers.items()
        if name not in walked
    }
    if "start" in own:
        device.write(own["start"], np.array([work.keys - work.call["T"]], "i4").view(np.uint8))

    def one_round(number: int) -> list[Dispatch]:
        regions = {name: memory.whole for name, memory in own.items()}
        for name, memory in walked.items():
            size = plan.buffers[name].size
            used = size // work.call["capacity"] * work.keys
            regions[name] = Region(memory, number % ((CACHE_BYTES - size) // used) * used, size)
        return [Dispatch(launch, regions) for launch in plan.launches]

    # Round 0 comes last, and its result is checked.
    rounds = [each for number in reversed(range(work.rounds)) for each in one_round(number)]
    samples = []
    with contextlib.closing(device.record(pack, [rounds], timed=True)) as recording:
        for _ in range(3 + THOROUGH.samples):
            recording.submit()
            samples.append(recording.times()[0] / work.rounds * 1e6)
    outputs = {name: plan.buffers[name] for name in plan.variant.outputs}
    got = {
        name: np.ndarray(buffer.shape, NUMPY_TYPES[buffer.dtype], device.read(own[name]))
        for name, buffer in outputs.items()
    }
    check(work, plan, got)
    for memory in own.values():
        device.free(memory)
    return plan.variant.kernel, statistics.median(samples[3:])


def time_pytorch(work: Work) -> float:
    """Attention in f16, which is given only the keys in use, and top_k in f32."""
    import torch
    from kernels import microseconds

    call = work.call
    if work.op == "top_k":
        x = torch.randn(1, call["width"], device="cuda")
        return microseconds(lambda x: x.topk(call["k"]) if call["k"] > 1 else x.max(-1), [x])
    shape = (work.keys, call["kvHeads"], call["D"])
    parts = CACHE_BYTES // (2 * int(np.prod(shape)))
    caches = torch.randn(parts, 2, 1, *shape, device="cuda", dtype=torch.half).transpose(3, 4)
    q = torch.randn(1, call["T"], call["heads"], call["D"], device="cuda", dtype=torch.half)
    turns = itertools.cycle(caches)
    attend = functools.partial(
        torch.nn.functional.scaled_dot_product_attention, is_causal=call["T"] > 1, enable_gqa=True
    )
    return microseconds(lambda q: attend(q, *next(turns)), [q.transpose(1, 2)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--pytorch", action="store_true", help="also time PyTorch, on CUDA")
    arguments = parser.parse_args()
    pack = Pack(arguments.pack)
    for backend in ("vulkan", "webgpu"):
        with timed_device(backend, None) as device:
            rate = measure_baseline(device, THOROUGH).copy_bytes_per_second / 1e9
            print(f"{backend}: {device.name} ({device.driver}) copies {rate:,.0f} GB/s")
            caches = {n: filled(device, n, "f16", CACHE_BYTES) for n in ("k_cache", "v_cache")}
            for work in WORKS:
                (kernel, f32), (_, f16) = (
                    time_work(device, pack, caches, work, dtype) for dtype in ("f32", "f16")
                )
                print(f"  {work.op} {work.name} ({kernel}): f32 {f32:.2f} µs, f16 {f16:.2f} µs")
            for memory in caches.values():
                device.free(memory)
    for work in WORKS if arguments.pytorch else ():
        if work.op != "kv_append" and not work.portable:
            print(f"PyTorch {work.op} {work.name}: {time_pytorch(work):.2f} µs")


if __name__ == "__main__":
    main()
