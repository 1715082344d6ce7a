"""Linear attention by the gated delta rule. A state of fixed size stands in for a cache."""

from __future__ import annotations

from shadergen.runtime import Tensor

from ..file import ModelFile
from ..step import Step
from .linear import Linear, Norm, Output


class LinearAttention:
    """A short convolution over q, k and v, and then a state for each head of v."""

    def __init__(self, file: ModelFile, at: str) -> None:
        self.key_heads, self.heads = file.size("ssm.group_count"), file.size("ssm.time_step_rank")
        self.size, self.taps = file.size("ssm.state_size"), file.size("ssm.conv_kernel")
        self.epsilon, values = file.epsilon, self.heads * self.size
        if self.size % 4 or self.size > 128:
            raise file.fault("ssm.state_size", self.size, "not a multiple of 4 up to 128")
        if self.taps > 9:
            raise file.fault("ssm.conv_kernel", self.taps, "and `causal_conv` takes up to 9")
        if self.heads % self.key_heads:
            raise file.fault(
                "ssm.group_count", self.key_heads, f"which does not divide {self.heads}"
            )
        if (inner := file.size("ssm.inner_size")) != values:
            raise file.fault("ssm.inner_size", inner, f"and must be {values}")
        self.channels = values + 2 * self.key_heads * self.size
        rows = {"attn_qkv": self.channels, "attn_gate": values}
        rows |= {"ssm_alpha": self.heads, "ssm_beta": self.heads}
        matrices = tuple(file.weight(f"{at}.{name}", rows[name], file.width) for name in rows)
        self.inputs = Linear(matrices, Norm.read(file, f"{at}.attn_norm"))
        self.filters = file.weight(f"{at}.ssm_conv1d", self.channels, self.taps)
        self.vectors = {
            "decay": file.tensor(f"{at}.ssm_a", self.heads),
            "alpha_bias": file.bias(f"{at}.ssm_dt", self.heads),
            "gamma": file.weight(f"{at}.ssm_norm", self.size),
        }
        self.output = Output(Linear((file.weight(f"{at}.ssm_out", file.width, values),)))

    def record(self, step: Step, x: Tensor) -> Tensor:
        heads, key_heads, size = self.heads, self.key_heads, self.size
        gates_end = self.channels + heads * size
        # The ops load four values at once, so a row is padded to a multiple of that.
        inputs = step.program.empty((len(x), gates_end + 2 * (heads + heads % 2)))
        self.inputs.record(step, x, inputs)
        qkv = step.add(
            "causal_conv",
            x=inputs[:, : self.channels],
            w=step.weights.floats(self.filters),
            state=step.cache.state((self, "inputs"), self.taps - 1, self.channels),
            activation="silu",
            **step.extents,
        ).reshape(len(x), -1, size)
        return step.add(
            "gated_delta_rule",
            q=qkv[:, :key_heads],
            k=qkv[:, key_heads:-heads],
            v=qkv[:, -heads:],
            gate=inputs[:, self.channels : gates_end].reshape(len(x), heads, size),
            alpha=inputs[:, gates_end : gates_end + heads],
            beta=inputs[:, gates_end + heads : gates_end + 2 * heads],
            state=step.cache.state((self, "heads"), heads, size, size),
            scale=size**-0.5,
            epsilon=self.epsilon,
            **{name: step.weights.floats(each) for name, each in self.vectors.items()},
            **step.extents,
        ).reshape(len(x), -1)
