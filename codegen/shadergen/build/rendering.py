"""The second stage of a build: from resolved variants to shader text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from shadergen.build.grouping import VariantDiagnostic
from shadergen.diagnostics import LimitError, ShadergenError
from shadergen.languages import Dialect, Language
from shadergen.render.directives import wgsl_by_dialect
from shadergen.render.renderer import Renderer
from shadergen.render.source import Source
from shadergen.spec.passes import ResolvedPass
from shadergen.spec.resolve import ResolvedVariant
from shadergen.validate.shader import Shader

_BUFFER_TYPES = {"read": "read-only-storage", "write": "storage", "readWrite": "storage"}


@dataclass(frozen=True)
class RenderedPass:
    """A pass's shaders, each with the source that can trace its lines. naga's comes first."""

    resolved: ResolvedPass
    shaders: dict[Shader, Source]

    def shader(self, language: Language) -> Shader | None:
        return next((shader for shader in self.shaders if shader.language == language), None)


@dataclass(frozen=True)
class RenderedVariant:
    """A variant's text. A template that failed has an entry in `errors`, and no shader."""

    resolved: ResolvedVariant
    passes: list[RenderedPass]
    errors: list[VariantDiagnostic]

    def shaders(self) -> Iterator[Shader]:
        for step in self.passes:
            yield from step.shaders


def render_variant(renderer: Renderer, variant: ResolvedVariant) -> RenderedVariant:
    config, passes, errors = variant.config, [], []
    for step in variant.passes:
        label = config.id + (f", pass {step.name}" if len(variant.passes) > 1 else "")
        shaders: dict[Shader, Source] = {}
        for language in renderer.languages(step):
            try:
                source = renderer.render(step, language, config.tunables)
            except LimitError:
                raise
            except ShadergenError as error:
                errors.append(VariantDiagnostic(error.diagnostics[0], config))
            else:
                shaders |= dict.fromkeys(_shaders(source, step, label), source)
        passes.append(RenderedPass(step, shaders))
    return RenderedVariant(variant, passes, errors)


def _shaders(source: Source, step: ResolvedPass, label: str) -> list[Shader]:
    constants = tuple((str(name), value) for name, value in step.constants.items())
    if source.language == Language.GLSL:
        return [Shader(Language.GLSL, source.text, label, constants=constants)]
    return [
        Shader(
            Language.WGSL,
            text,
            label,
            constants=constants,
            bindings=None if dialect == Dialect.NAGA else _pipeline_layout(step),
            dialect=dialect,
        )
        for dialect, text in wgsl_by_dialect(source.text).items()
    ]


def _pipeline_layout(step: ResolvedPass) -> tuple[tuple[int, int, str], ...] | None:
    """The bindings that Tint holds a template to. A plain file is reflected, which says more."""
    if not step.declares_resources or step.spec.source:
        return None
    layout = [(each.set, each.binding, _BUFFER_TYPES[each.access]) for each in step.bindings]
    if step.params:
        layout.append((step.params.set, step.params.binding, "uniform"))
    return tuple(layout)
