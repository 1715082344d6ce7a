"""The translator's errors."""

from __future__ import annotations


class TranslationError(Exception):
    """WGSL that is invalid, or outside the subset. Lines and columns count from 1."""

    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(message, line, column)
        self.message = message
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return f"{self.line}:{self.column}: {self.message}"


class SourceError(Exception):
    """An error at a token of one declaration. It leaves the package as a `TranslationError`."""

    def __init__(self, message: str, token: int) -> None:
        super().__init__(message, token)
        self.message = message
        self.token = token
