"""The rendering stage of a build: from resolved variants to shader text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from shadergen.build.grouping import VariantDiagnostic
from shadergen.diagnostics import Diagnostic, LimitError, ShadergenError
from shadergen.languages import DEFAULT_TARGET_ENV, Dialect, Language
from shadergen.render.directives import without_subgroups_directive
from shadergen.render.renderer import Renderer, wgsl_dialects
from shadergen.render.source import Source
from shadergen.render.stages import first_target
from shadergen.render.translated import Untranslatable
from shadergen.spec.matrix import VariantConfig
from shadergen.spec.passes import ResolvedPass
from shadergen.spec.resolve import ResolvedVariant
from shadergen.validate.shader import Shader

_BUFFER_TYPES = {"read": "read-only-storage", "write": "storage", "readWrite": "storage"}


@dataclass(frozen=True)
class RenderedPass:
    """A pass's shaders, each with the source that can trace its lines. naga's comes first.

    Where the GLSL is `translated`, `untranslatable` is the translator's refusal, if it gave one.
    """

    resolved: ResolvedPass
    shaders: dict[Shader, Source]
    translated: bool = False
    untranslatable: Diagnostic | None = None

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


def render_variant(
    renderer: Renderer, variant: ResolvedVariant, target_env: str = DEFAULT_TARGET_ENV
) -> RenderedVariant:
    """A variant's shaders. `target_env` is for the passes whose spec gives none."""
    config, passes, errors = variant.config, [], []
    for step, languages in zip(variant.passes, renderer.variant_languages(variant), strict=True):
        label = config.id + (f", pass {step.name}" if len(variant.passes) > 1 else "")
        constants = tuple((str(name), value) for name, value in step.constants.items())
        shaders: dict[Shader, Source] = {}
        untranslatable = None
        for language in languages:
            try:
                if language == Language.WGSL:
                    shaders |= _wgsl_shaders(renderer, step, config, label, constants)
                else:
                    source = renderer.render(step, language, config.tunables)
                    stage = renderer.stage(step)
                    env = step.target_env or first_target(stage, target_env)
                    shader = Shader(language, source.text, label, stage, constants, target_env=env)
                    shaders[shader] = source
            except LimitError:
                raise
            except Untranslatable as error:
                untranslatable = error.diagnostics[0]
            except ShadergenError as error:
                errors.append(VariantDiagnostic(error.diagnostics[0], config))
        passes.append(RenderedPass(step, shaders, renderer.translates(step), untranslatable))
    return RenderedVariant(variant, passes, errors)


def _wgsl_shaders(
    renderer: Renderer,
    step: ResolvedPass,
    config: VariantConfig,
    label: str,
    constants: tuple[tuple[str, float], ...],
) -> dict[Shader, Source]:
    """One shader where both compilers take the same text, and otherwise one for each."""
    sources: dict[Dialect | None, tuple[str, Source]] = {}
    for dialect in wgsl_dialects(step):
        if step.dialects or not sources:
            source = renderer.render(step, Language.WGSL, config.tunables, dialect)
        text = source.text
        sources[dialect] = (
            without_subgroups_directive(text) if dialect == Dialect.NAGA else text,
            source,
        )
    if len(sources) > 1 and len({text for text, _ in sources.values()}) == 1:
        sources = {None: sources[Dialect.TINT]}
    layout = _pipeline_layout(step)
    is_translated = renderer.translates(step) and Language.GLSL in renderer.languages(step)
    shaders = {
        Shader(
            Language.WGSL,
            text,
            label,
            constants=constants,
            bindings=None if dialect == Dialect.NAGA else layout,
            dialect=dialect,
            # A translation's figures come from its SPIR-V.
            measured=dialect != Dialect.NAGA and not is_translated,
        ): source
        for dialect, (text, source) in sources.items()
    }
    # A plain file of vertex and fragment shaders makes no compute pipeline.
    if step.spec.source and not step.spec.workgroups:
        return {replace(each, loose=each.only_draws): source for each, source in shaders.items()}
    return shaders


def _pipeline_layout(step: ResolvedPass) -> tuple[tuple[int, int, str], ...] | None:
    """The bindings that Tint checks a template against. A plain file is reflected instead."""
    if not step.declares_resources or step.spec.source:
        return None
    layout = [(each.set, each.binding, _BUFFER_TYPES[each.access]) for each in step.bindings]
    if step.params:
        layout.append((step.params.set, step.params.binding, "uniform"))
    return tuple(layout)
