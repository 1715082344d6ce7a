"""How the reader refuses a module, and the limits at which it does so."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator

MODULE_BYTES = 64 << 20
TYPE_DEPTH = 64


class UnreadableModule(ValueError):
    """A module that is malformed, or is past a limit. `str()` says which."""


class ModulePastLimit(UnreadableModule):
    """A module that may well be valid, so the compiler that wrote it is not to blame."""


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Raise `UnreadableModule` where the code inside trips over a module.

    The reader is no validator. It takes each id to be defined, and each operand to be there and of
    its kind, since checking that first would double its cost.
    """
    try:
        yield
    except UnreadableModule:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error) as error:
        raise UnreadableModule("it is malformed, or uses what shadergen does not know") from error
