"""A dense, gated feed-forward layer."""

from __future__ import annotations

from shadergen.runtime import Tensor

from ..file import ModelFile
from ..step import Step
from .linear import Linear, Norm, Output


class FeedForward:
    """`x + down(activation(gate) * up)`, where gate and up are products of the norm of x."""

    def __init__(
        self,
        file: ModelFile,
        at: str,
        *,
        norm: str = "ffn_norm",
        activation: str = "silu",
        post_norm: Norm | None = None,
    ) -> None:
        file.refuse(f"{at}.ffn_gate_inp.weight")  # the router of a model with experts
        hidden = file.size("feed_forward_length")
        self.norm, self.activation = Norm.read(file, f"{at}.{norm}"), activation
        self.gate = file.weight(f"{at}.ffn_gate", hidden, file.width)
        self.up = file.weight(f"{at}.ffn_up", hidden, file.width)
        down = file.weight(f"{at}.ffn_down", file.width, hidden)
        self.output = Output(Linear((down,)), post_norm)

    def record(self, step: Step, x: Tensor) -> Tensor:
        gate, up = Linear((self.gate,), self.norm), Linear((self.up,), self.norm)
        if self.gate.format == self.up.format:
            activation = None if self.activation == "silu" else self.activation  # its default
            hidden = gate.record(step, x, up=self.up, activation=activation)
        else:
            both = {"gate": gate.record(step, x).reshape(-1), "up": up.record(step, x).reshape(-1)}
            hidden = step.add("glu", activation=self.activation, **both).reshape(len(x), -1)
        return self.output.record(step, hidden, x)
