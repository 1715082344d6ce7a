"""One message for each mistake, however many variants it breaks."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from shadergen.diagnostics import Diagnostic, Location, counted, shown
from shadergen.pack.manifest import Value, spell_value, spell_values
from shadergen.spec.matrix import Point


@dataclass
class _Mistake:
    first: Diagnostic
    example: str | None
    points: dict[str, Point] = field(default_factory=dict)


class Failures:
    def __init__(self, render_options: Sequence[str] = ()) -> None:
        self._mistakes: dict[tuple[Location | None, str], _Mistake] = {}
        self._render_options = render_options

    def __bool__(self) -> bool:
        return bool(self._mistakes)

    def add(
        self,
        diagnostic: Diagnostic,
        point: Point | None = None,
        language: str | None = None,
        step: str | None = None,
    ) -> None:
        # At one line, messages that differ (f16 here, f32 there) are still one mistake.
        at_line = diagnostic.where and diagnostic.where.line and point
        key = (diagnostic.where, "" if at_line else diagnostic.message)
        if key not in self._mistakes:
            example = self._command(point, language, step) if point and language else None
            self._mistakes[key] = _Mistake(diagnostic, example)
        if point:
            self._mistakes[key].points[point.id] = point

    def _command(self, point: Point, language: str, step: str | None) -> str:
        words = ["shadergen", "render", shown(point.op.path), "--lang", language]
        words += ["--kernel", point.kernel.name] if len(point.op.kernels) > 1 else []
        words += ["--pass", step] if step and len(point.kernel.passes) > 1 else []
        for name, value in (point.axes | point.tunables).items():
            words += ["--set", f"{name}={spell_value(value)}"]
        return shlex.join([*words, *self._render_options])

    def diagnostics(self, everyone: Sequence[Point]) -> list[Diagnostic]:
        result = []
        for mistake in self._mistakes.values():
            notes = [_who(list(mistake.points.values()), everyone)] if mistake.points else []
            notes += [f"see one: {mistake.example}"] if mistake.example else []
            result.append(replace(mistake.first, notes=(*mistake.first.notes, *notes)))
        return result


def _who(broken: list[Point], everyone: Sequence[Point]) -> str:
    """Counts by op, and the values that set the broken variants apart from the rest."""
    counts = Counter(str(point.op.name) for point in broken)
    first, *others = counts
    parts = [f"{counted(counts[first], 'variant')} of {first}"]
    parts += [f"{counts[name]:,} of {name}" for name in others]
    peers = [_values(point) for point in everyone if point.op.name in counts]
    own = [_values(point) for point in broken]
    common = {
        name: value
        for name, value in own[0].items()
        if all(values.get(name) == value for values in own)
        and any(values.get(name, value) != value for values in peers)
    }
    tail = f", {'all ' if len(broken) > 1 else ''}with {spell_values(common)}" if common else ""
    return f"in {', '.join(parts)}{tail}"


def _values(point: Point) -> dict[str, Value]:
    return {"kernel": str(point.kernel.name)} | point.axes | point.tunables
