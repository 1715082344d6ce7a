"""Which variants a command asks for. Light to import, since a no-op build needs it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from shadergen.diagnostics import Diagnostic, ShadergenError, suggest

VariantNames = tuple[dict[str, list[str] | None], dict[str, list[str] | None]]


@dataclass(frozen=True)
class VariantRequest:
    """The variants that a command asks for: `--set`, `--where` and `--all`."""

    settings: tuple[tuple[str, tuple[str, ...]], ...] = ()
    where: str | None = None
    everything: bool = False

    def check(self, offered: Sequence[VariantNames]) -> list[Diagnostic]:
        """Check that each name and value means something to at least one op. Returns warnings."""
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
        if not self.where:
            return []
        from shadergen.expressions.comparisons import suspect_where
        from shadergen.expressions.expression import Expression

        named = [pair for _, names in offered for pair in names.items()]
        Expression(self.where).check_names(dict(named), " in --where; put a string in quotes")
        values: dict[str, set[str]] = {}
        for name, own in (*named, *self.settings):
            values.setdefault(name, set()).update(own or ())
        derived = {name for name, own in named if own is None}
        return suspect_where(self.where, {n: v for n, v in values.items() if n not in derived})


def _is_listed(word: str, listed: list[str]) -> bool:
    if word in listed:
        return True
    from shadergen.yaml_document import plain_value

    return plain_value(word) in map(plain_value, listed)
