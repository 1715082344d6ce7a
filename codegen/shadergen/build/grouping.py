"""One message for each mistake, however many variants it breaks."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from shadergen.build.options import BuildOptions
from shadergen.diagnostics import Diagnostic, Location, counted, shown
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Value, spell_value, spell_values
from shadergen.spec.matrix import VariantConfig


@dataclass(frozen=True)
class VariantDiagnostic:
    """An error or, with a `warning` name, a warning, and the variant and shader that it is of."""

    diagnostic: Diagnostic
    config: VariantConfig | None = None
    language: Language | None = None
    step: str | None = None
    warning: str | None = None
    dialect: Dialect | None = None


def group_diagnostics(
    found: Iterable[VariantDiagnostic], everyone: Sequence[VariantConfig], options: BuildOptions
) -> list[Diagnostic]:
    """One diagnostic for each mistake, with notes on the variants that have it."""
    groups: dict[tuple[Location | None, str], list[VariantDiagnostic]] = defaultdict(list)
    for each in found:
        where = each.diagnostic.where
        # At one line, messages that differ (f16 here, f32 there) are still one mistake.
        at_line = where and where.line and each.config
        groups[where, "" if at_line else each.diagnostic.message].append(each)
    result = []
    for group in groups.values():
        first = group[0]
        broken = {each.config.id: each.config for each in group if each.config}
        notes = [_who(list(broken.values()), everyone)] if broken else []
        if first.config and first.language:
            notes.append(f"see one: {_command(first, options)}")
        result.append(replace(first.diagnostic, notes=(*first.diagnostic.notes, *notes)))
    return result


def _command(found: VariantDiagnostic, options: BuildOptions) -> str:
    """The `shadergen render` command that prints a shader."""
    config, language, step = found.config, found.language, found.step
    assert config is not None and language is not None
    words = ["shadergen", "render", shown(config.op.path), "--lang", language]
    words += ["--kernel", config.kernel.name] if len(config.op.kernels) > 1 else []
    words += ["--pass", step] if step and len(config.kernel.passes) > 1 else []
    values = {name: spell_value(value) for name, value in (config.axes | config.tunables).items()}
    # `--set` splits its values at commas, and trims them.
    settable = {name: v for name, v in values.items() if v and v == v.strip() and "," not in v}
    words += [word for name, value in settable.items() for word in ("--set", f"{name}={value}")]
    words += ["--variant", config.id] if settable != values else []
    layout = options.layout
    words += ["--group", str(layout.group)] if layout.group else []
    words += [] if layout.push_constants else ["--glsl-params", "uniform"]
    words += ["--read-write"] if layout.read_write else []
    words += ["--dialect", found.dialect] if found.dialect else []
    words += [word for folder in options.include for word in ("-I", shown(folder))]
    return shlex.join(words)


def _who(broken: list[VariantConfig], everyone: Sequence[VariantConfig]) -> str:
    """Counts by op, and the values that set the broken variants apart from the rest."""
    counts = Counter(str(config.op.name) for config in broken)
    first, *others = counts
    parts = [f"{counted(counts[first], 'variant')} of {first}"]
    parts += [f"{counts[name]:,} of {name}" for name in others]
    peers = [_values(config) for config in everyone if config.op.name in counts]
    own = [_values(config) for config in broken]
    common = {
        name: value
        for name, value in own[0].items()
        if all(values.get(name) == value for values in own)
        and any(values.get(name, value) != value for values in peers)
    }
    tail = f", {'all ' if len(broken) > 1 else ''}with {spell_values(common)}" if common else ""
    return f"in {', '.join(parts)}{tail}"


def _values(config: VariantConfig) -> dict[str, Value]:
    return {"kernel": str(config.kernel.name)} | config.axes | config.tunables
