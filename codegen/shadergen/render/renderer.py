"""A pass's shaders: from its templates, from its plain source file, or by translation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.languages import SOURCE_LANGUAGES, Dialect, Language
from shadergen.pack.manifest import Value
from shadergen.render.adopted import AdoptedFiles
from shadergen.render.naga_differences import unambiguous
from shadergen.render.source import Source
from shadergen.render.templates import Templates
from shadergen.render.translated import Translator
from shadergen.spec.includes import names_under
from shadergen.spec.load import OpSpec
from shadergen.spec.passes import ResolvedPass
from shadergen.spec.resolve import ResolvedVariant


class Renderer:
    """Renders the passes of one op."""

    def __init__(self, op: OpSpec) -> None:
        self._op = op
        self._templates = {language: Templates(language, op) for language in SOURCE_LANGUAGES}
        self._adopted = AdoptedFiles(op)
        self._translator = Translator()

    def languages(self, step: ResolvedPass) -> list[Language]:
        """The languages that a pass has a shader in."""
        written = self._written_in(step)
        found = [*SOURCE_LANGUAGES] if self.translates(step) else written
        if step.dialects is None:
            return found
        wanted = {Language.GLSL if each == "glsl" else Language.WGSL for each in step.dialects}
        if not wanted:
            raise ShadergenError("`dialects` needs one or more compilers", step.shader.where)
        for language in wanted.difference(found):
            message = f"`dialects` asks for {language.label}, and `{step.shader}` has none"
            raise ShadergenError(message, step.shader.where)
        return [language for language in found if language in wanted]

    def variant_languages(self, variant: ResolvedVariant) -> list[list[Language]]:
        """Each pass's languages. A pass that shadergen adds has those of the kernel's own."""
        own = {
            each for step in variant.passes if not step.generated for each in self.languages(step)
        }
        return [[each for each in self.languages(step) if each in own] for step in variant.passes]

    def validators(self, variant: ResolvedVariant) -> set[str]:
        """The validators that a variant's shaders go through."""
        return {
            str(role)
            for step, languages in zip(variant.passes, self.variant_languages(variant), strict=True)
            for each in languages
            for role in (wgsl_dialects(step) if each == Language.WGSL else each.validators)
        }

    def translates(self, step: ResolvedPass) -> bool:
        """Whether a pass's GLSL is made from its WGSL. It never is where a `.glsl.jinja` exists."""
        return step.translate and self._written_in(step) == [Language.WGSL]

    def render(
        self,
        step: ResolvedPass,
        language: Language,
        tunables: Mapping[str, Value],
        dialect: Dialect | None = None,
    ) -> Source:
        """A pass's shader. Only a pass that has `dialects` tells its template which one it is."""
        if language == Language.GLSL and self.translates(step):
            wgsl = self._written(step, Language.WGSL, tunables, "glsl")
            return self._translator.translate(wgsl, step)
        dialect = dialect or next(iter(wgsl_dialects(step)), None)
        source = self._written(step, language, tunables, dialect)
        if language == Language.WGSL and Dialect.NAGA in wgsl_dialects(step):
            return replace(source, text=unambiguous(source.text))
        return source

    def comparisons(self) -> dict[Path, list[tuple[str, str, int]]]:
        """What each template that has been rendered compares with a string, and at which line."""
        outlines = (each for own in self._templates.values() for each in own.outlines().values())
        return {outline.path: outline.comparisons for outline in outlines}

    def stage(self, step: ResolvedPass) -> str:
        """The stage of a pass's GLSL. Only a plain file can be other than compute."""
        adopted = step.spec.source and not self.translates(step)
        return self._adopted.stage(step) if adopted else "comp"

    def _written_in(self, step: ResolvedPass) -> list[Language]:
        name = step.shader
        if step.spec.source:
            return [Language.WGSL if name.lower().endswith(".wgsl") else Language.GLSL]
        found = [language for language, each in self._templates.items() if each.path_of(name)]
        if not found:
            known = {file.rsplit(".", 2)[0] for file in names_under(self._op.folders, ".jinja")}
            note = f"looked for {name}.wgsl.jinja and {name}.glsl.jinja"
            if name.endswith(".jinja"):
                note = "name a template without its `.wgsl.jinja` or `.glsl.jinja`"
            raise ShadergenError(f"no template `{name}`{suggest(name, known)}", name.where, [note])
        return found

    def _written(
        self,
        step: ResolvedPass,
        language: Language,
        tunables: Mapping[str, Value],
        dialect: str | None,
    ) -> Source:
        if step.spec.template:
            told = dialect if language == Language.WGSL and step.dialects else None
            return self._templates[language].render(step, tunables, told)
        return self._adopted.source(step, language)


def wgsl_dialects(step: ResolvedPass) -> list[Dialect]:
    """The compilers that a pass's WGSL is for, with naga first."""
    return [each for each in Dialect if step.dialects is None or each in step.dialects]
