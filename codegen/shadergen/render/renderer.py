"""A pass's shaders, from its templates or its plain source file."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.languages import SOURCE_LANGUAGES, Language
from shadergen.pack.manifest import Value
from shadergen.render.plain import read_glsl, read_wgsl
from shadergen.render.source import Source
from shadergen.render.templates import Templates
from shadergen.spec.load import OpSpec, find_file, names_under
from shadergen.spec.passes import ResolvedPass


class Renderer:
    """Renders the passes of one op."""

    def __init__(self, op: OpSpec) -> None:
        self._op = op
        self._templates = {
            language: Templates(language, op.folders, op.inputs) for language in SOURCE_LANGUAGES
        }

    def languages(self, step: ResolvedPass) -> list[Language]:
        name = step.shader
        if step.spec.source:
            return [Language.WGSL if name.lower().endswith(".wgsl") else Language.GLSL]
        found = [language for language, each in self._templates.items() if each.path_of(name)]
        if not found:
            known = {file.rsplit(".", 2)[0] for file in names_under(self._op.folders, ".jinja")}
            raise ShadergenError(
                f"no template `{name}`{suggest(name, known)}",
                name.where,
                [f"looked for {name}.wgsl.jinja and {name}.glsl.jinja"],
            )
        return found

    def render(
        self, step: ResolvedPass, language: Language, tunables: Mapping[str, Value]
    ) -> Source:
        if step.spec.template:
            return self._templates[language].render(step, tunables)
        op = self._op
        path = find_file(step.shader, op.folders, op.inputs)
        if language == Language.WGSL:
            return read_wgsl(path, op.inputs)
        defines: dict[str, str] = dict(step.defines.items())
        return read_glsl(path, op.folders, op.inputs, defines)
