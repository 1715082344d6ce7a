"""Norms and matrices, with all that `matmul` can fuse into one call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from shadergen.runtime import Tensor

from ..file import ModelFile, Weight
from ..step import Step


@dataclass(frozen=True)
class Norm:
    """An RMS norm."""

    gamma: Weight
    epsilon: float

    @classmethod
    def read(cls, file: ModelFile, name: str, epsilon: float | None = None) -> Norm:
        return cls(file.weight(name, file.width), file.epsilon if epsilon is None else epsilon)

    def arguments(self, step: Step) -> dict[str, Any]:
        return {"gamma": step.weights.floats(self.gamma), "epsilon": self.epsilon}


@dataclass(frozen=True)
class Linear:
    """The product of x, after its `norm`, with some matrices that are stacked into one."""

    matrices: tuple[Weight, ...]
    norm: Norm | None = None
    bias: Weight | None = None

    def record(
        self,
        step: Step,
        x: Tensor,
        y: Tensor | None = None,
        *,
        residual: Tensor | None = None,
        up: Weight | None = None,
        **options: Any,
    ) -> Tensor:
        """One `matmul` for each piece of the matrix, which fills its own columns of y."""
        pieces = step.weights.matrix(*self.matrices)
        y = step.program.empty((len(x), pieces[-1].rows.stop)) if y is None else y
        options = {"halfPrecision": True} | options
        options |= self.norm.arguments(step) if self.norm else {}
        for index, piece in enumerate(pieces):
            columns = slice(piece.rows.start, piece.rows.stop)
            step.add(
                "matmul",
                x=x,
                w=piece.tensor,
                weights=piece.format,
                w_up=step.weights.matrix(up)[index].tensor if up else None,
                bias=step.weights.floats(self.bias, piece.rows) if self.bias else None,
                residual=None if residual is None else residual[:, columns],
                y=y[:, columns],
                **options,
            )
        return y


@dataclass(frozen=True)
class Output:
    """A layer's last product, which is added to the layer's input, perhaps after a norm."""

    linear: Linear
    post_norm: Norm | None = None

    def record(self, step: Step, hidden: Tensor, x: Tensor) -> Tensor:
        if not self.post_norm:
            return self.linear.record(step, hidden, residual=x)
        y, norm = self.linear.record(step, hidden), self.post_norm.arguments(step)
        if len(x) == 1 and not x.offset:  # one row can be the norm's shift, which saves a call
            return step.add("rms_norm", x=y, beta=x[0], **norm)
        return step.add("binary", op="add", a=step.add("rms_norm", x=y, **norm), b=x)
