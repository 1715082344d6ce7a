"""Nested scopes of names, with a lookup that costs the same at any depth."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Generic, TypeVar

T = TypeVar("T")


class Scopes(Generic[T]):
    """`visible` says what each name stands for in the innermost scope."""

    def __init__(self, outermost: Mapping[str, T]) -> None:
        self.visible = dict(outermost)
        # For each open scope, the names that it declares and what they stood for outside it.
        self._hidden: list[dict[str, T | None]] = []

    def enter(self) -> None:
        self._hidden.append({})

    def leave(self) -> None:
        for name, outer in self._hidden.pop().items():
            if outer is None:
                del self.visible[name]
            else:
                self.visible[name] = outer

    def declare(self, name: str, meaning: T) -> bool:
        """Add a name to the innermost scope. Returns False if that scope already has it."""
        if name in self._hidden[-1]:
            return False
        self._hidden[-1][name] = self.visible.get(name)
        self.visible[name] = meaning
        return True
