"""Writing a calls file: each distinct call that a runtime has planned."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen import limits
from shadergen.expressions.tree import Argument
from shadergen.pack.manifest import Op, Value
from shadergen.yaml_document import spell_yaml


class CallLog:
    """Distinct calls, in the order in which they were first made.

    A server meets new sizes without end. So past a limit, only a new op or new axes are noted.
    """

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}
        self._choices: set[str] = set()
        self._is_partial = False

    def add(
        self, name: str, op: Op, axes: Mapping[str, Value], call: Mapping[str, Argument]
    ) -> None:
        """Note a call, less its attributes that are at their defaults and its dense layouts."""
        declared = {key: each for key, each in op.attributes.items() if not each.view_of}
        sizes = {k: v for k, v in call.items() if k in op.dimensions or (v and k not in declared)}
        attributes = {key: call[key] for key, each in declared.items() if call[key] != each.default}
        entry = {"op": name, "axes": axes, "sizes": sizes, "attributes": attributes}
        line, choice = spell_yaml({k: v for k, v in entry.items() if v}), repr((name, axes))
        if len(self._lines) < limits.LOGGED_CALLS or choice not in self._choices:
            self._lines[line] = None
            self._choices.add(choice)
        self._is_partial |= line not in self._lines

    def text(self) -> str:
        entries = "".join(f"\n  - {line}" for line in self._lines)
        note = f"# After the first {limits.LOGGED_CALLS:,} calls, only new axes were noted.\n"
        return note * self._is_partial + f"format: 1\ncalls:{entries or ' []'}\n"
