"""The first half of building an op: from its spec to shader text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from shadergen.build.failures import Failures
from shadergen.build.options import Options
from shadergen.diagnostics import LimitError, ShadergenError
from shadergen.expressions.tree import Tree
from shadergen.pack.manifest import spell_values
from shadergen.render.languages import wgsl_enabled, without_subgroups_directive
from shadergen.render.renderer import Renderer
from shadergen.render.source import Source
from shadergen.spec.load import Op
from shadergen.spec.matrix import Point, expand
from shadergen.spec.passes import Draft
from shadergen.spec.request import Request
from shadergen.spec.resolve import Resolved, resolve
from shadergen.spec.scope import Scope
from shadergen.spec.tuning import Tuning, point_of
from shadergen.validate.verdict import Shader

Chooser = Callable[[Op, Request], list[Point]]

_BUFFER_TYPES = {"read": "read-only-storage", "write": "storage", "readWrite": "storage"}


@dataclass(frozen=True)
class Rendered:
    """A pass's text. `shaders` is keyed by the field of `Files` that each will fill."""

    draft: Draft
    sources: dict[str, Source]
    shaders: dict[str, Shader]


@dataclass
class Work:
    """An op on its way through a build."""

    op: Op
    renderer: Renderer
    variants: list[Resolved] = field(default_factory=list)
    prefer: list[tuple[Tree, str]] = field(default_factory=list)
    passes: dict[str, list[Rendered]] = field(default_factory=dict)
    languages: set[str] = field(default_factory=set)

    def shaders(self) -> Iterator[Shader]:
        for passes in self.passes.values():
            for rendered in passes:
                yield from rendered.shaders.values()


def prepare(
    op: Op, options: Options, tuning: Tuning, failures: Failures, choose: Chooser = expand
) -> tuple[Work, list[Point]]:
    """Expand and resolve an op. Also returns every point that was tried."""
    work = Work(op, Renderer(op))
    points = {point.id: point for point in _distinct(choose(op, options.request))}
    winners = [(w, point_of(op, w)) for w in tuning.winners if w.op == op.name]
    # Tuning adds kernels to the axes that the pack has anyway, and nothing that was left out.
    built = [point.axes for point in points.values()]
    winners = [(winner, point) for winner, point in winners if point.axes in built]
    for _, point in winners:
        points.setdefault(point.id, point)
    failed = False
    for point in points.values():
        try:
            if resolved := resolve(point, options.layout):
                for draft in resolved.drafts:
                    work.languages.update(work.renderer.languages(draft))
                work.variants.append(resolved)
        except LimitError:
            raise
        except ShadergenError as error:
            failures.add(error.diagnostics[0], point)
            failed = True
    if not (work.variants or failed or options.request.settings or options.request.where):
        message = "every variant is excluded, on request, or ruled out by `requires`"
        raise ShadergenError(message, op.name.where)
    by_id = {resolved.variant.id: resolved for resolved in work.variants}
    for winner, point in winners:
        if resolved := by_id.get(point.id):
            scope = Scope(point.values)
            scope.bind(resolved.variant.binds(op.dimensions))
            scope.bind(name for name, kind in resolved.attributes.items() if kind != "f32")
            work.prefer.append((scope.condition(winner.when), point.id))
    return work, list(points.values())


def _distinct(points: list[Point]) -> list[Point]:
    seen: dict[str, Point] = {}
    for point in points:
        if (other := seen.setdefault(point.id.lower(), point)) is not point:
            raise ShadergenError(
                f"two variants would both be named `{point.id}`; use a word in place of `false`",
                point.op.name.where,
                [spell_values(each.axes | each.tunables) for each in (other, point)],
            )
    return points


def render_variant(work: Work, resolved: Resolved, failures: Failures) -> list[Rendered]:
    point, result = resolved.point, []
    for draft in resolved.drafts:
        label = point.id + (f", pass {draft.record.name}" if len(resolved.drafts) > 1 else "")
        rendered = Rendered(draft, {}, {})
        for language in work.renderer.languages(draft):
            try:
                source = work.renderer.render(draft, language, point.tunables)
            except LimitError:
                raise
            except ShadergenError as error:
                failures.add(error.diagnostics[0], point)
            else:
                rendered.sources[language] = source
                rendered.shaders.update(_shaders(source, draft, label))
        result.append(rendered)
    return result


def _shaders(source: Source, draft: Draft, label: str) -> dict[str, Shader]:
    constants = tuple((str(name), value) for name, value in draft.constants.items())
    if source.language == "glsl":
        return {"glsl": Shader("glsl", source.text, label, constants=constants)}
    bindings = None
    # A plain file is held to its spec by reflection, which can say more.
    if draft.declares_resources and not draft.spec.source:
        layout = [(b.set, b.binding, _BUFFER_TYPES[b.access]) for b in draft.record.bindings]
        if params := draft.record.params:
            layout.append((params.set, params.binding, "uniform"))
        bindings = tuple(layout)
    if "subgroups" not in wgsl_enabled(source.text):
        return {"wgsl": Shader("wgsl", source.text, label, "comp", constants, bindings)}
    for_naga = without_subgroups_directive(source.text)
    return {
        "wgsl_naga": Shader("naga", for_naga, label, "comp", constants),
        "wgsl": Shader("tint", source.text, label, "comp", constants, bindings),
    }
