"""Which variants a command asks for. Light to import, since a no-op build needs it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.diagnostics import ShadergenError, suggest

VariantNames = tuple[dict[str, list[str] | None], list[str]]


@dataclass(frozen=True)
class VariantRequest:
    """The variants that a command asks for: `--set`, `--where` and `--all`."""

    settings: tuple[tuple[str, tuple[str, ...]], ...] = ()
    where: str | None = None
    everything: bool = False

    def check(self, offered: Sequence[VariantNames]) -> None:
        """Check that each name and value means something to at least one op."""
        for name, words in self.settings:
            offers = [settable[name] for settable, _ in offered if name in settable]
            if not offers:
                from shadergen.migration import upgrade_notes

                known = {known for settable, _ in offered for known in settable}
                message = f"--set: no axis or tunable `{name}`{suggest(name, known)}"
                raise ShadergenError(message, notes=upgrade_notes(name))
            listed = list(dict.fromkeys(value for offer in offers for value in offer or ()))
            for word in words:
                if None not in offers and not _is_listed(word, listed):
                    tail = suggest(word, listed) or f"; it has {', '.join(listed)}"
                    raise ShadergenError(f"--set: the axis `{name}` has no value `{word}`{tail}")
        if self.where:
            from shadergen.expressions.expression import Expression

            names = {name for _, names in offered for name in names}
            Expression(self.where).check_names(names, " in --where; put a string in quotes")


def _is_listed(word: str, listed: list[str]) -> bool:
    if word in listed:
        return True
    from shadergen.yaml_document import plain_value

    return plain_value(word) in map(plain_value, listed)
