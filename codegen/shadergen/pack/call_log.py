"""Writing a calls file: each distinct call that a runtime has planned."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.expressions.tree import Argument
from shadergen.pack.manifest import Op, Value
from shadergen.yaml_document import spell_yaml


class CallLog:
    """Distinct calls, in the order in which they were first made."""

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}

    def add(
        self, name: str, op: Op, axes: Mapping[str, Value], call: Mapping[str, Argument]
    ) -> None:
        """Note a call, less its attributes that are at their defaults and its dense layouts."""
        declared = {key: each for key, each in op.attributes.items() if not each.view_of}
        sizes = {k: v for k, v in call.items() if k in op.dimensions or (v and k not in declared)}
        attributes = {key: call[key] for key, each in declared.items() if call[key] != each.default}
        entry = {"op": name, "axes": axes, "sizes": sizes, "attributes": attributes}
        self._lines[spell_yaml({key: value for key, value in entry.items() if value})] = None

    def text(self) -> str:
        entries = "".join(f"\n  - {line}" for line in self._lines)
        return f"format: 1\ncalls:{entries or ' []'}\n"
