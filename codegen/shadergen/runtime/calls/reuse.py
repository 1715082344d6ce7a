"""The memory that a program's steps share, where their outputs are not needed at the same time."""

from __future__ import annotations

import weakref
from typing import Any

from shadergen.runtime.shared.ownership import SharedDevice
from shadergen.runtime.tensor import Storage, Tensor, dense_tensor, padded, parts_of


class _Loan(Storage):
    """A buffer of a pool, for as long as one tensor or a view of it lasts."""

    def __init__(self, pool: Pool, lent: Storage, size: int) -> None:
        self.shared, self.memory, self.size = lent.shared, lent.memory, size
        self.pool, self.lent = pool, lent


class Pool:
    """Lends out buffers, and takes each back when its tensor has gone."""

    def __init__(self, shared: SharedDevice) -> None:
        self._shared = shared
        self._free: list[Storage] = []

    def empty(self, shape: Any, dtype: Any, at_least: int = 0) -> Tensor:
        return dense_tensor(shape, dtype, lambda size: self._lend(size, at_least))

    def _lend(self, size: int, at_least: int) -> Storage:
        with self._shared:
            fitting = [each for each in self._free if each.memory.size >= padded(size, at_least)]
            if fitting:
                self._free.remove(lent := min(fitting, key=lambda each: each.memory.size))
            else:
                lent = Storage(self._shared, size, at_least)
        loan = _Loan(self, lent, size)
        weakref.finalize(loan, self._free.append, lent).atexit = False
        return loan

    def to_keep(self, tensor: Tensor) -> Storage:
        """What a step holds on to: the tensor's memory, but not a loan of this pool's."""
        storage = parts_of(tensor)[0]
        return storage.lent if isinstance(storage, _Loan) and storage.pool is self else storage
