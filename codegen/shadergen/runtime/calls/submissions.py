"""Cutting a long program into submissions.

amdgpu and Windows reset a GPU that spends about two seconds on one submission.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import Tensor
from shadergen.pack.plan import Plan

# In multiply-adds: a third of a second on a small integrated GPU.
MOST_WORK = 1 << 34
# Even a small discrete GPU is this many times as fast, and each cut costs it about 15 µs.
_DISCRETE_SPEED = 16
_WORK_A_BYTE = 2


def work_of(plan: Plan) -> int:
    """A guess at a call's cost: its traffic, or a multiply-add for each element of an output and
    each step along the longest axis that the outputs lack."""
    variant, buffers = plan.variant, plan.buffers
    outputs = variant.outputs.keys() - variant.inputs.keys()
    kept = [size for name in outputs for size in variant.outputs[name].shape]
    folded = [
        length
        for name, tensor in variant.inputs.items()
        for size, length in _outside_any_group(tensor, buffers[name].shape)
        if size not in kept
    ]
    elements = max((math.prod(buffers[name].shape) for name in outputs), default=0)
    traffic = sum(buffer.size for buffer in buffers.values())
    return max(elements * max(folded, default=1), _WORK_A_BYTE * traffic)


def _outside_any_group(tensor: Tensor, shape: tuple[int, ...]) -> Iterable[tuple[Tree, int]]:
    if (axis := tensor.group) is not None:
        shape = shape[:axis] + shape[axis + len(shape) - len(tensor.fixed_shape) :]
    return zip(tensor.fixed_shape, shape, strict=True)


def cuts(plans: Iterable[Plan], discrete: bool) -> Iterator[bool]:
    """For each call, whether it starts a new submission. One call is never divided."""
    held, most = 0, MOST_WORK * (_DISCRETE_SPEED if discrete else 1)
    for plan in plans:
        work = work_of(plan) if plan.launches else 0
        cut = bool(held and work) and held + work > most
        held = work if cut else held + work
        yield cut
