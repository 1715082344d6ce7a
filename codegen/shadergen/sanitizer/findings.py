"""What the sanitizer reports: a fault in the shader, or the reason that it could not look."""

from __future__ import annotations

from typing import Literal, NamedTuple

FindingKind = Literal[
    "race", "out-of-bounds", "uninitialized", "divergent-barrier", "undefined", "endless-loop"
]


class Frame(NamedTuple):
    """A line of a function of a kernel. It is 0 where the module has no debug information."""

    kernel: str
    function: str
    line: int


# Where an instruction ran: its own frame, then the frame of each call that led to it.
Stack = tuple[Frame, ...]


class Event(NamedTuple):
    """One step in the story of a finding, such as "invocation 3 writes it".

    It is no `cause` where it only shows how a value came to matter.
    """

    text: str
    stack: Stack
    cause: bool = True


class Finding(Exception):
    """A fault in a shader. The first one ends the run, since the rest tend to follow from it."""

    def __init__(self, kind: FindingKind, message: str, *events: Event) -> None:
        super().__init__(message)
        self.kind: FindingKind = kind
        self.message = message
        self.events = events


class NotSanitized(Exception):
    """The shader uses something that the interpreter lacks. `str()` names that thing."""


class TooLarge(Exception):
    """The call needs more invocations or instructions than the interpreter is allowed."""
