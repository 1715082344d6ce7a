"""Which variants a command asks for. Light to import, since a no-op build needs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shadergen.diagnostics import Diagnostic, ShadergenError, suggest

VariantNames = tuple[dict[str, list[str] | None], dict[str, list[str] | None]]
# An op, and a value for each of its axes.
Choice = tuple[str, tuple[tuple[str, bool | int | float | str], ...]]


@dataclass(frozen=True)
class VariantRequest:
    """The variants that a command asks for: `--set`, `--where`, `--all` and `--calls`.

    With `choices`, it asks for those ops and axes, on request or not, and for no others.
    """

    settings: tuple[tuple[str, tuple[str, ...]], ...] = ()
    where: str | None = None
    everything: bool = False
    choices: tuple[Choice, ...] = ()

    def has_choice(self, op: str, axes: Mapping[str, object]) -> bool:
        """Whether `choices` lets an op have these axes."""
        return not self.choices or any(op == n and dict(own) == axes for n, own in self.choices)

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
