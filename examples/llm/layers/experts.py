"""A mixture of experts: a feed-forward layer of which each token uses a few parts."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shadergen.runtime import Tensor

from ..file import ModelFile, Weight
from ..step import Step
from ..weights import Piece
from .linear import Linear, Norm


class Experts:
    """x, plus the results of its best experts, weighted by a softmax of the router's scores."""

    def __init__(
        self,
        file: ModelFile,
        at: str,
        hidden: int,
        *,
        norm: str = "ffn_norm",
        epsilon: float | None = None,
        activation: str = "silu",
        biases: bool = False,
    ) -> None:
        count, width = file.size("expert_count"), file.width
        self.used, self.activation = file.size("expert_used_count"), activation
        if count > 1024:
            raise file.fault("expert_count", count, "and `route` takes up to 1,024")
        if self.used > count:
            raise file.fault("expert_used_count", self.used, f"of {count} experts")
        self.norm = Norm.read(file, f"{at}.{norm}", epsilon)
        router = f"{at}.ffn_gate_inp"
        bias = file.bias(router, count) if biases else None
        self.router = Linear((file.weight(router, count, width),), self.norm, bias)
        shapes = {"gate": (hidden, width), "up": (hidden, width), "down": (width, hidden)}
        self.gate, self.up, self.down = (
            file.weight(f"{at}.ffn_{name}_exps", count, *shapes[name]) for name in shapes
        )
        self.biases = {
            name: file.bias(f"{at}.ffn_{name}_exps", count, shapes[name][0])
            for name in (shapes if biases else ())
        }

    def record(self, step: Step, x: Tensor) -> Tensor:
        logits = self.router.record(step, x, halfPrecision=False)
        routes = step.program.add("route", logits=logits, k=self.used, renormalise=True)
        gate, up = (step.weights.matrix(each) for each in self._gate_and_up)
        hidden = None
        for piece, up_piece in zip(gate, up, strict=True):
            hidden = step.add(
                "experts_up",
                x=x,
                ids=routes["ids"],
                w_up=up_piece.tensor,
                bias_up=self._bias(step, "up", up_piece),
                activation=self.activation,
                y=hidden,
                **self.norm.arguments(step),
                **self._arguments(step, "gate", piece),
            )
        for piece in step.weights.matrix(self.down):
            chosen = {"x": hidden, "ids": routes["ids"], "scores": routes["weights"]}
            x = step.add(
                "experts_down", residual=x, **chosen, **self._arguments(step, "down", piece)
            )
        return x

    @functools.cached_property
    def _gate_and_up(self) -> list[Weight]:
        """One call reads both, so if they differ in format, they are decoded to f16."""
        if self.gate.format == self.up.format:
            return [self.gate, self.up]
        return [Weight("f16", each.as_f32().astype(np.float16)) for each in (self.gate, self.up)]

    def _arguments(self, step: Step, name: str, piece: Piece) -> dict[str, Any]:
        where = {"w": piece.tensor, "weights": piece.format, "first": piece.rows.start}
        return where | {"bias": self._bias(step, name, piece), "halfPrecision": True}

    def _bias(self, step: Step, name: str, piece: Piece) -> Tensor | None:
        return step.weights.floats(self.biases[name], piece.rows) if self.biases else None
