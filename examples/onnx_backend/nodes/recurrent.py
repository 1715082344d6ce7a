"""Recurrent layers, unrolled. The inputs of all steps go through one product."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from shadergen.runtime import Tensor

from ..recorder import moved, part
from ..table import FLOATS, handles
from ..tracer import Tracer
from .movement import concat
from .products import linear

# A step takes its input's product and the state, and gives the next state.
Step = Callable[[Tensor, list[Tensor]], list[Tensor]]


def _layer(
    t: Tracer,
    tensors: tuple[Tensor, Tensor, Tensor | None, Tensor | None],
    initial: Sequence[Tensor | None],
    hidden: int,
    step_for: Callable[[int], Step],
    direction: str = "forward",
    layout: int = 0,
    **_: Any,
) -> list[Tensor]:
    x, w, bias, lengths = tensors
    x = moved(x, 1, 0) if layout else x
    zeros = t.scalar(0, x.dtype).broadcast_to((x.shape[1], hidden))
    outputs, finals = [], []
    for way in range(len(w)):
        products = linear(t, x, w[way], bias=_bias(t, bias, way, slice(w.shape[1])))
        state = [zeros if each is None else part(each, layout, way) for each in initial]
        step, seen = step_for(way), [zeros] * len(x)
        for at in range(len(x))[:: -1 if way or direction == "reverse" else 1]:
            after = step(products[at], state)
            if lengths is None:
                seen[at], state = after[0], after
                continue
            is_live = t.binary("greater", lengths[:, None], at)
            seen[at] = t.map("where", condition=is_live, a=after[0], b=zeros)
            state = [
                t.map("where", condition=is_live, a=a, b=b)
                for a, b in zip(after, state, strict=True)
            ]
        outputs.append(concat(t, [each[None, None] for each in seen], 0))
        finals.append([each[None] for each in state])
    results = [concat(t, outputs, 1), *(concat(t, each, 0) for each in zip(*finals, strict=True))]
    return [moved(each, -2, 0) for each in results] if layout else results


def _bias(t: Tracer, bias: Tensor | None, way: int, own: slice) -> Tensor | None:
    return None if bias is None else t.dense(t.cast(bias[way, own], "f32"))


def _recurrence(
    t: Tracer, r: Tensor, bias: Tensor | None, way: int, rows: slice
) -> Callable[[Tensor], Tensor]:
    own = range(r.shape[1], 2 * r.shape[1])[rows]
    return functools.partial(
        linear, t, w=t.dense(r[way, rows]), bias=_bias(t, bias, way, slice(own.start, own.stop))
    )


def _usual(*functions: str) -> dict[str, Any]:
    return {"activations": [list(functions), list(functions) * 2], "clip": [], "types": FLOATS}


@handles("RNN", **_usual("Tanh"))
def rnn(
    t: Tracer,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    **options: Any,
) -> list[Tensor]:
    def step_for(way: int) -> Step:
        recur = _recurrence(t, r, bias, way, slice(None))
        return lambda given, state: [t.unary("tanh", t.binary("add", given, recur(state[0])))]

    return _layer(t, (x, w, bias, lengths), [h], r.shape[2], step_for, **options)


@handles("GRU", **_usual("Sigmoid", "Tanh"))
def gru(
    t: Tracer,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    **options: Any,
) -> list[Tensor]:
    n = r.shape[2]

    def step_for(way: int) -> Step:
        gates, candidate = (
            _recurrence(t, r, bias, way, rows) for rows in (slice(2 * n), slice(2 * n, None))
        )

        def step(given: Tensor, state: list[Tensor]) -> list[Tensor]:
            both = t.unary("sigmoid", t.binary("add", given[:, : 2 * n], gates(state[0])))
            if options.get("linear_before_reset"):
                recalled = t.binary("mul", both[:, n:], candidate(state[0]))
            else:
                recalled = candidate(t.binary("mul", both[:, n:], state[0]))
            new = t.unary("tanh", t.binary("add", given[:, 2 * n :], recalled))
            return [
                t.binary("add", new, t.binary("mul", both[:, :n], t.binary("sub", state[0], new)))
            ]

        return step

    return _layer(t, (x, w, bias, lengths), [h], n, step_for, **options)


@handles("LSTM", input_forget=[0], **_usual("Sigmoid", "Tanh", "Tanh"))
def lstm(
    t: Tracer,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    h: Tensor | None = None,
    c: Tensor | None = None,
    peepholes: Tensor | None = None,
    **options: Any,
) -> list[Tensor]:
    n = r.shape[2]

    def step_for(way: int) -> Step:
        recur = _recurrence(t, r, bias, way, slice(None))

        def step(given: Tensor, state: list[Tensor]) -> list[Tensor]:
            sums = t.binary("add", given, recur(state[0]))

            def gate(index: int, cell: Tensor) -> Tensor:
                own = slice(index * n, index * n + n)
                if peepholes is None:
                    return t.unary("sigmoid", sums[:, own])
                return t.unary(
                    "sigmoid",
                    t.binary("add", sums[:, own], t.binary("mul", peepholes[way, own], cell)),
                )

            added = t.binary("mul", gate(0, state[1]), t.unary("tanh", sums[:, 3 * n :]))
            cell = t.binary("add", t.binary("mul", gate(2, state[1]), state[1]), added)
            return [t.binary("mul", gate(1, cell), t.unary("tanh", cell)), cell]

        return step

    return _layer(t, (x, w, bias, lengths), [h, c], n, step_for, **options)
