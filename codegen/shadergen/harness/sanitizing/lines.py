"""Placing a finding of the sanitizer on the lines that the author wrote."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping

from shadergen.diagnostics import Location, ShadergenError
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.tasks import Report
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Pass, Variant
from shadergen.render.renderer import Renderer
from shadergen.sanitizer.findings import Event, Finding
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.resolve import resolve

# From a line of a pack's shader to where it was written.
Origin = Callable[[int], Location]


def origin_of(tested: OpUnderTest, variant: Variant, step: Pass, language: Language) -> Origin:
    """Lines lead to the template if it still renders the same, and else to the pack's file."""
    file = step.files.get(language, Dialect.NAGA) or step.files.spirv
    assert file is not None
    config = tested.config(variant)
    packed = tested.pack.read(file).decode(errors="replace").split("\n")
    layout = BindingLayout(push_constants=step.params is None or step.params.push_constants)
    rendered, source = [], None
    with contextlib.suppress(ShadergenError, StopIteration):
        if resolved := resolve(config, layout):
            own = next(each for each in resolved.passes if each.name == step.name)
            source = Renderer(tested.op).render(own, language, config.tunables)
            rendered = source.text.split("\n")

    @functools.cache
    def origin(line: int) -> Location:
        # The pack may have been built with other bindings, which changes only declarations.
        same = len(rendered) == len(packed) and rendered[line - 1 : line] == packed[line - 1 : line]
        if source and same:
            return source.origin(line, 0)
        return Location(tested.pack.folder / file.path, line)

    return origin


def located(finding: Finding, origins: Mapping[str, Origin], call: str) -> Report:
    """A finding as a report, which stands at the last of its accesses that has a line."""
    places = [[origins[f.kernel](f.line) for f in each.stack if f.line] for each in finding.events]
    notes = [_note(event, at) for event, at in zip(finding.events, places, strict=True)]
    # A tainted value's last event is only where it was noticed, which one mistake may have many of.
    causes = [at[0] for event, at in zip(finding.events, places, strict=True) if at and event.cause]
    known = causes or [at[0] for at in places if at]
    file = origins[finding.events[-1].stack[0].kernel](0) if finding.events else None
    if file and not known:
        notes.append(
            "there are no lines without a compiler; `shadergen toolchain install` gets one"
        )
    return Report(
        "failed",
        f"{finding.kind}: {finding.message}",
        call,
        where=known[-1] if known else file,
        notes=tuple(notes),
        finding=finding.kind,
        mistake=repr((finding.kind, sorted(map(str, known)) or (str(file), finding.message))),
    )


def _note(event: Event, places: list[Location]) -> str:
    if not places:
        function = event.stack[0].function
        return event.text + (f", in `{function}`" if function else "")
    return f"{places[0]}: {event.text}" + "".join(f", called from {each}" for each in places[1:])
