"""The warnings by name, and the comments that silence them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from shadergen.diagnostics import Diagnostic, LineReader, Location, line_reader, suggest

# What an earlier release accepted must still build, so `--deny all` leaves this one a warning.
OUTDATED = "outdated"
WARNING_NAMES = (
    *("writeonly-read", "signed-modulo", "divergent-barrier", "component-store"),
    *("private-memory", "binding-clash", "unbounded-tanh", "naga-differs"),
    *("compiler", "binding-limit"),
    *("idle-axis", "unreflected", "left-out", "suspect-value", "license"),
    *("unchecked", "unused-setting", OUTDATED),
)

_COMMENT = re.compile(r"(?://|/\*|#)[^\n]*?\bshadergen:\s*allow\s+([\w-]+(?:[ ,]+[\w-]+)*)")

D = TypeVar("D", bound=Diagnostic)


@dataclass(frozen=True)
class Policy:
    """The flags `--allow` and `--deny`. In either, a warning's own name outranks `all`."""

    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()

    def apply(self, warnings: Iterable[tuple[str, D]]) -> list[D]:
        """The warnings that neither a flag nor a comment silences. Those denied are errors."""
        reader = line_reader()
        result = []
        for name, warning in warnings:
            subject = name if name in self.allow + self.deny else "all"
            if subject in self.allow and subject not in self.deny:
                continue
            listed = _allowed_at(warning.where, reader)
            if name in listed or "all" in listed:
                continue
            if listed and listed[0] not in WARNING_NAMES:
                nearest = suggest(listed[0], WARNING_NAMES)
                note = f"the comment's `{listed[0]}` is not a warning{nearest}"
                warning = replace(warning, notes=(*warning.notes, note))
            denied = (name if name == OUTDATED else subject) in self.deny
            result.append(replace(warning, severity="error") if denied else warning)
        return result

    def outranks(self, allowed: tuple[str, ...], name: str) -> bool:
        """Whether the flags keep a warning that the settings' `allow` would turn off."""
        return name in self.deny or ("all" in self.deny and name not in allowed)


def _allowed_at(where: Location | None, reader: LineReader) -> list[str]:
    """The words after `shadergen: allow`, in a comment on this line."""
    line = where.whole_line(reader) if where else ""
    found = _COMMENT.search(line[-2000:]) if "shadergen:" in line else None
    return found[1].replace(",", " ").split() if found else []
