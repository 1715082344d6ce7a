"""Time the elementwise, copying and indexing ops beside PyTorch, as shares of the copy rate.

    python benchmarks/movement.py out

Each input has 2^27 elements. Without PyTorch and CUDA, give --no-pytorch.
"""

import argparse
import contextlib
import functools
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from shadergen.harness.timing.clocks import timed_device
from shadergen.harness.timing.measure import THOROUGH, measure_baseline
from shadergen.runtime import Runtime

import numpy as np  # isort: skip

SAMPLES = 7


@dataclass(frozen=True)
class Work:
    """A call, the same in PyTorch, and how many times it moves the bytes of one input."""

    name: str
    op: str
    arguments: dict[str, Any]
    pytorch: Callable[[Any], Any]
    traffic: float = 2


def works(gpu: Runtime, x: Any, other: Any, ids: Any) -> Iterator[Work]:
    """In PyTorch's functions, `t` has `torch`, and its own x, other and ids."""
    same = {"to": x.dtype}

    def unary(op: str, function: Callable[[Any], Any]) -> Work:
        return Work(op, "unary", {"x": x, "op": op}, function)

    def bias(name: str, shape: tuple[int, ...], own: tuple[int, ...]) -> Work:
        call = {"a": x.reshape(shape), "b": other[:256].reshape(own)}
        return Work(name, "binary", call, lambda t: t.x.view(shape) + t.other[:256].view(own))

    def permuted(name: str, shape: tuple[int, ...], order: tuple[int, ...]) -> Work:
        call = same | {"x": x.reshape(shape).transpose(order)}
        return Work(name, "convert", call, lambda t: t.x.view(shape).permute(order).contiguous())

    def folded(name: str, op: str, shape: tuple[int, ...]) -> Work:
        call = {"x": x.reshape(shape)}
        fold = "sum" if op == "reduce" else op
        return Work(f"{fold}, {name}", op, call, lambda t: getattr(t.x.view(shape), fold)(1), 1)

    yield unary("relu", lambda t: t.x.relu())
    yield unary("gelu", lambda t: t.torch.nn.functional.gelu(t.x))
    yield unary("sigmoid", lambda t: t.x.sigmoid())
    yield unary("tanh", lambda t: t.x.tanh())
    yield unary("erf", lambda t: t.x.erf())
    yield unary("log", lambda t: t.x.log())
    yield unary("sin", lambda t: t.x.sin())
    yield Work("add", "binary", {"a": x, "b": other}, lambda t: t.x + t.other, 3)
    yield Work("div", "binary", {"a": x, "b": other, "op": "div"}, lambda t: t.x / t.other, 3)
    yield Work("pow", "binary", {"a": x, "b": other, "op": "pow"}, lambda t: t.x**t.other, 3)
    yield bias("a bias over NCHW", (-1, 256, 32, 32), (256, 1, 1))
    yield bias("a bias over NHWC", (-1, 32, 32, 256), (256,))
    yield permuted("a matrix, transposed", (-1, 8192), (1, 0))
    yield permuted("NCHW to NHWC", (-1, 256, 32, 32), (0, 2, 3, 1))
    yield permuted("[B, S, H, D] to [B, H, S, D]", (-1, 256, 32, 128), (0, 2, 1, 3))
    rows = x.reshape(-1, 1024)
    joined = gpu.empty((len(rows), 2048), x.dtype)
    yield Work(
        "half of a concatenation on the last axis",
        "convert",
        same | {"x": rows, "y": joined[:, 1024:]},
        lambda t: t.torch.cat(t.x.view(2, -1, 1024).unbind(), 1),
    )
    yield Work(
        "pad of planes of 256 x 256 by 1",
        "pad",
        {"x": x.reshape(-1, 256, 256), "pads": [0, 1, 1, 0, 1, 1]},
        lambda t: t.torch.nn.functional.pad(t.x.view(-1, 256, 256), (1, 1, 1, 1)),
        1 + (258 / 256) ** 2,
    )
    call = {"x": x.reshape(-1, 4096).transpose(), "indices": ids[:, None, None]}
    yield Work(
        "gather of rows", "gather", call, lambda t: t.x.view(-1, 4096).index_select(0, t.ids)
    )
    for op in ("reduce", "argmax"):
        yield folded("first axis", op, (1, -1, 8192))
        yield folded("middle axis", op, (-1, 1024, 1024))
        yield folded("last axis", op, (-1, 4096, 1))
    call = {"x": x.reshape(-1, 4096, 1)}
    yield Work("cumsum along rows", "cumsum", call, lambda t: t.x.view(-1, 4096).cumsum(1))


def seconds(gpu: Runtime, work: Work) -> float:
    program = gpu.program()
    outputs = program.add(work.op, **work.arguments)
    for _ in range(SAMPLES):
        program.add(work.op, **work.arguments | outputs)
    return statistics.median(step.seconds for step in program.profile()[1:])


def pytorch_seconds(own: list[Work], arrays: dict[str, Any]) -> list[float]:
    import torch
    from kernels import microseconds

    tensors = argparse.Namespace(torch=torch)
    vars(tensors).update({name: torch.from_numpy(each).cuda() for name, each in arrays.items()})
    functions = (functools.partial(lambda w, _: w.pytorch(tensors), work) for work in own)
    return [microseconds(function, [tensors.x]) / 1e6 for function in functions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack")
    parser.add_argument("--elements", type=int, default=1 << 27)
    parser.add_argument("--no-pytorch", action="store_true")
    given = parser.parse_args()

    random = np.random.default_rng(0)
    tile = random.uniform(0.1, 4, 1 << 20)
    ids = random.permutation(given.elements // 4096).astype(np.int32)
    cells: dict[str, dict[str, list[str]]] = {}
    with contextlib.ExitStack() as stack:
        device = stack.enter_context(timed_device("vulkan", None))
        rate = measure_baseline(device, THOROUGH).copy_bytes_per_second
        print(f"{device.name}: a copy moves {rate / 1e9:,.0f} GB/s\n")
        for dtype in (np.float32, np.float16):
            x = np.resize(tile.astype(dtype), given.elements)
            arrays = {"x": x, "other": np.roll(x, 1), "ids": ids}
            times = {}
            for backend in ("webgpu", "vulkan"):
                with Runtime(given.pack, backend) as gpu:
                    own = list(works(gpu, *map(gpu.upload, arrays.values())))
                    times[backend] = [seconds(gpu, work) for work in own]
            if not given.no_pytorch:
                times["PyTorch"] = pytorch_seconds(own, arrays)
            for side, column in times.items():
                for work, time in zip(own, column, strict=True):
                    share = f"{100 * work.traffic * x.nbytes / time / rate:.0f}"
                    cells.setdefault(work.name, {}).setdefault(side, []).append(share)
    for name, sides in cells.items():
        print(f"| {name} | {' | '.join(' / '.join(pair) for pair in sides.values())} |")


if __name__ == "__main__":
    main()
