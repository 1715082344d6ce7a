"""What the device remembers of each sequence, and which sequence has which part of it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from shadergen.runtime import Runtime, Tensor

from .file import ModelError
from .rotary import Rotary

PAGE_SIZE = 16


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE_SIZE)


@dataclass(eq=False)
class Sequence:
    """A text with room for `room` tokens, of which the model has read `length`.

    `slot` is its row of the page table and of each recurrent state. `number` seeds its sampling.
    """

    slot: int
    pages: list[int]
    room: int
    number: int
    length: int = 0


class Cache:
    """`pages` of keys and values, shared by up to `slots` sequences of up to `context` tokens."""

    def __init__(self, gpu: Runtime, context: int, slots: int, pages: int) -> None:
        self.gpu, self.context, self.slots, self.pages = gpu, context, slots, pages
        self.free_slots, self.free_pages = list(range(slots)), list(range(pages))
        self._table = np.zeros((slots, pages_for(context)), np.int32)
        self._tables: dict[int, Tensor] = {}
        self._tensors: dict[Hashable, Tensor] = {}

    def fits(self, room: int) -> bool:
        has_pages = pages_for(room) <= len(self.free_pages)
        return has_pages and room <= self.context and bool(self.free_slots)

    def open(self, room: int, number: int = 0) -> Sequence:
        """A new sequence. It takes all its pages now, so it can always run to its end."""
        if not self.fits(room):
            raise ModelError(f"the cache has no room for a sequence of {room} tokens")
        count = pages_for(room)
        sequence = Sequence(self.free_slots.pop(0), self.free_pages[:count], room, number)
        del self.free_pages[:count]
        self._table[sequence.slot, :count] = sequence.pages
        for columns, table in self._tables.items():
            table.write(self._table[:, :columns])
        return sequence

    def close(self, sequence: Sequence) -> None:
        """Free a sequence's slot and pages. Steps that are queued may still use them."""
        self.free_slots = sorted([*self.free_slots, sequence.slot])
        self.free_pages = sorted(self.free_pages + sequence.pages)

    def page_table(self, reach: int) -> Tensor:
        """The pages of each slot's first `reach` positions."""
        if (columns := pages_for(reach)) not in self._tables:
            self._tables[columns] = self.gpu.upload(self._table[:, :columns])
        return self._tables[columns]

    def cos_sin(self, rotary: Rotary) -> Tensor:
        if rotary not in self._tensors:
            self._tensors[rotary] = self.gpu.upload(rotary.table(self.context))
        return self._tensors[rotary]

    def paged(self, owner: Hashable, *shape: int) -> Tensor:
        """A layer's tensor with f16 values of this shape for each position of each page."""
        return self._kept(owner, (self.pages, PAGE_SIZE, *shape), "f16")

    def state(self, owner: Hashable, *shape: int) -> Tensor:
        """A layer's tensor with f32 values of this shape for each slot."""
        return self._kept(owner, (self.slots, *shape), "f32")

    def _kept(self, owner: Hashable, shape: tuple[int, ...], dtype: str) -> Tensor:
        if owner not in self._tensors:
            self._tensors[owner] = self.gpu.empty(shape, dtype)
        return self._tensors[owner]
