"""A program in the making, with all that a layer needs to add its calls to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from shadergen.runtime import Program, Tensor

from .batch import Batch
from .cache import Cache
from .weights import Weights


@dataclass(frozen=True)
class Step:
    """It reads `tokens` tokens of `sequences` sequences, none of them longer than `reach`."""

    program: Program
    weights: Weights
    cache: Cache
    batch: Batch
    tokens: int
    sequences: int
    reach: int

    def add(self, op: str, /, **arguments: Any) -> Tensor:
        return self.program.add(op, **arguments)["y"]

    @property
    def extents(self) -> dict[str, Tensor]:
        """The arguments by which an op tells one sequence's tokens from another's."""
        return {"token_ends": self.batch.token_ends, "lengths": self.batch.lengths}

    def last_rows(self, x: Tensor) -> Tensor:
        """The row of each sequence's last token."""
        if self.sequences in (1, self.tokens):
            return x[-self.sequences :]
        return self.add("gather_rows", w=x, ids=self.batch.last_tokens[: self.sequences])
