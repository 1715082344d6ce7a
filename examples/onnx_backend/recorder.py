"""Recording a model's calls for one set of input shapes, and running them again."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shadergen.runtime import Program, Runtime, ShadergenError, Tensor

from .graph import NUMPY_TYPES, TYPES, Array

Value = Tensor | Array


@dataclass
class Recording:
    """The programs of one run. The host had to read a tensor after each but the last.

    The later ones hold only if it reads the same values again. `noise` is drawn anew for each run.
    """

    inputs: list[Tensor] = field(default_factory=list)
    reads: list[tuple[Program, Tensor, Array]] = field(default_factory=list)
    noise: list[tuple[Tensor, Callable[[], Array]]] = field(default_factory=list)
    last: Program | None = None
    outputs: list[Value] = field(default_factory=list)

    def replay(self, inputs: Sequence[Array]) -> list[Array] | None:
        for tensor, array in zip(self.inputs, inputs, strict=True):
            tensor.write(array)
        for tensor, draw in self.noise:
            tensor.write(draw())
        for program, tensor, expected in self.reads:
            program.run()
            if tensor.read().tobytes() != expected.tobytes():
                return None
        return self.finish()

    def finish(self) -> list[Array]:
        assert self.last
        self.last.run()
        return [each.read() if isinstance(each, Tensor) else each.copy() for each in self.outputs]


class Constants:
    """What has been made of the host's arrays. Each thing lasts as long as those do."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    def get(
        self, purpose: Hashable, sources: Sequence[Array | None], make: Callable[[], Any]
    ) -> Any:
        key = (purpose, *map(id, sources))
        if key not in self._made:
            self._made[key] = make()
            for each in sources:
                if each is not None:
                    weakref.finalize(each, self._made.pop, key, None)
        return self._made[key]


class Recorder:
    """Adds calls to a recording. A tensor has ONNX's axes, and its strides hold its layout."""

    def __init__(self, gpu: Runtime, constants: Constants) -> None:
        self.gpu, self.constants, self.recording = gpu, constants, Recording()
        self.program = gpu.program(reuse=True)

    def call(self, op: str, /, **arguments: Any) -> Tensor:
        """Add a call, and give its first output."""
        return next(iter(self.program.add(op, **arguments).values()))

    def device(self, value: Value) -> Tensor:
        if isinstance(value, Tensor):
            return value
        tensor: Tensor = self.constants.get("upload", [value], lambda: self.gpu.upload(value))
        return tensor

    def host(self, value: Value) -> Array:
        """A value on the host. That ends a program, if the device has to compute it."""
        if not isinstance(value, Tensor):
            return value
        self.program.run()
        self.recording.reads.append((self.program, value, array := value.read()))
        self.program = self.gpu.program(reuse=True)
        return array

    def scalar(self, number: float, dtype: str) -> Tensor:
        array = np.array(number, NUMPY_TYPES[dtype])
        key = dtype, array.tobytes()
        tensor: Tensor = self.constants.get(key, [], lambda: self.gpu.upload(array))
        return tensor

    def finish(self, outputs: Sequence[Value]) -> Recording:
        self.recording.outputs = [self.dense(x) if isinstance(x, Tensor) else x for x in outputs]
        self.recording.last = self.program
        return self.recording

    def empty(self, shape: Sequence[int], like: Tensor) -> Tensor:
        """A new tensor with the type of another, and its axes in the same order in memory."""
        order = memory_order(like)
        return undo(self.program.empty([shape[axis] for axis in order], like.dtype), order)

    def copy(self, x: Tensor, y: Tensor) -> Tensor:
        order = memory_order(y)
        source = x.broadcast_to(y.shape).transpose(order)
        self.call("convert", x=source, y=y.transpose(order), to=y.dtype)
        return y

    def clone(self, x: Tensor) -> Tensor:
        return self.copy(x, self.empty(x.shape, x))

    def dense(self, x: Tensor) -> Tensor:
        """x as any op takes it: with no gaps, and at the start of a binding."""
        return x if is_dense(x) else self.copy(x, self.program.empty(x.shape, x.dtype))

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        try:
            return x.reshape(list(shape))
        except ShadergenError:
            return self.dense(x).reshape(list(shape))

    def rows(self, x: Tensor, axis: int = -1) -> Tensor:
        """x as a dense matrix, whose columns are the axes from `axis` on."""
        return self.dense(x).reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))

    def map(self, op: str, /, **arguments: Any) -> Tensor:
        """An elementwise call. Its result is laid out like its largest input."""
        tensors = {name: x for name, x in arguments.items() if isinstance(x, Tensor)}
        shape = np.broadcast_shapes(*(x.shape for x in tensors.values()))
        order = memory_order(max(tensors.values(), key=size).broadcast_to(shape))
        moved = {name: x.broadcast_to(shape).transpose(order) for name, x in tensors.items()}
        return undo(self.call(op, **arguments | moved), order)

    def unary(self, op: str, x: Tensor, **attributes: float | None) -> Tensor:
        return self.map("unary", op=op, x=x, **attributes)

    def binary(self, op: str, a: Tensor, b: Tensor | float) -> Tensor:
        return self.map(
            "binary", op=op, a=a, b=b if isinstance(b, Tensor) else self.scalar(b, a.dtype)
        )

    def cast(self, x: Tensor, to: str) -> Tensor:
        return x if x.dtype == to else self.map("convert", x=x, to=to)


def size(x: Value) -> int:
    return math.prod(x.shape)


def type_of(x: Value) -> str:
    return x.dtype if isinstance(x, Tensor) else TYPES.get(x.dtype, str(x.dtype))


def is_dense(x: Tensor) -> bool:
    steps = (math.prod(x.shape[axis + 1 :]) for axis in range(len(x.shape)))
    axes = zip(x.shape, x.strides, steps, strict=True)
    return x.offset % 256 == 0 and all(count == 1 or own == step for count, own, step in axes)


def has_vectors(x: Tensor, width: int) -> bool:
    """Whether x's last axis has no gaps, and each of its rows starts on a vector of this width."""
    steps = [stride for count, stride in zip(x.shape[:-1], x.strides, strict=False) if count > 1]
    return x.strides[-1] == 1 and not any(each % width for each in (x.offset, *steps))


def memory_order(x: Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost. A broadcast one keeps its place."""
    order = list(range(len(x.shape)))
    moving = [axis for axis in order if x.shape[axis] > 1 and x.strides[axis]]
    ranked = iter(sorted(moving, key=lambda axis: -abs(x.strides[axis])))
    return [next(ranked) if axis in moving else axis for axis in order]


def undo(x: Tensor, order: Sequence[int]) -> Tensor:
    """The view whose `transpose(order)` is x."""
    return x.transpose(sorted(range(len(order)), key=order.__getitem__))


def moved(x: Tensor, axis: int, to: int) -> Tensor:
    order = list(range(len(x.shape)))
    to = order[to]
    order.insert(to, order.pop(axis))
    return x.transpose(order)


def part(x: Tensor, axis: int, key: int | slice | None) -> Tensor:
    """`x[key]` on one axis."""
    return x[(slice(None),) * range(len(x.shape) + (key is None))[axis] + (key,)]
