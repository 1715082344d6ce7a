"""Nodes with subgraphs. The host picks a branch, and unrolls a loop."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from shadergen.runtime import Tensor

from ..graph import Array, Graph
from ..recorder import Value, moved
from ..table import Declined, handles
from ..tracer import Tracer
from .movement import concat


@handles("If")
def if_(t: Tracer, condition: Array, *, then_branch: Graph, else_branch: Graph) -> list[Value]:
    return t.run(then_branch if condition.item() else else_branch, [], t.scope)


def _stacked(t: Tracer, steps: Sequence[Value], axis: int) -> Tensor:
    if not steps:
        raise Declined("no steps to collect")
    return moved(concat(t, [t.device(each)[None] for each in steps], 0), 0, axis)


@handles("Loop")
def loop(
    t: Tracer, most: Array | None, going: Value | None, *carried: Value, body: Graph
) -> list[Value]:
    scope, count, state = t.scope, len(carried), list(carried)
    condition: Value = np.array(True) if going is None else going
    collected: list[list[Value]] = []
    for step in itertools.count() if most is None else range(most.item()):
        if going is not None and not t.host(condition).item():
            break
        condition, *results = t.run(body, [np.array(step, np.int64), condition, *state], scope)
        state = results[:count]
        collected.append(results[count:])
    outputs = range(len(body.outputs) - 1 - count)
    return [*state, *(_stacked(t, [each[i] for each in collected], 0) for i in outputs)]


@handles("Scan")
def scan(
    t: Tracer,
    *inputs: Tensor,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Value]:
    if t.node.opset < 9:
        raise Declined("an opset before 9")
    scope, count = t.scope, len(inputs) - num_scan_inputs
    state: list[Value] = list(inputs[:count])
    given = itertools.zip_longest(inputs[count:], scan_input_axes, scan_input_directions)
    sequences = [
        moved(x, axis or 0, 0)[:: -1 if is_reversed else 1] for x, axis, is_reversed in given
    ]
    collected = []
    for items in zip(*sequences, strict=True):
        results = t.run(body, [*state, *items], scope)
        state = results[:count]
        collected.append(results[count:])
    wanted = itertools.zip_longest(
        range(len(body.outputs) - count), scan_output_axes, scan_output_directions
    )
    for index, axis, is_reversed in wanted:
        steps = [each[index] for each in collected]
        state.append(_stacked(t, steps[:: -1 if is_reversed else 1], axis or 0))
    return state
