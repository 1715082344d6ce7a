"""A pass's shaders, from its templates or its plain source file."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.diagnostics import ShadergenError, suggest
from shadergen.pack.manifest import Value
from shadergen.render.languages import LANGUAGES
from shadergen.render.plain import read_glsl, read_wgsl
from shadergen.render.source import Source
from shadergen.render.templates import Templates
from shadergen.spec.load import Op, find_file, names_under
from shadergen.spec.passes import Draft


class Renderer:
    def __init__(self, op: Op) -> None:
        self._op = op
        self._templates = {
            name: Templates(language, op.folders, op.inputs) for name, language in LANGUAGES.items()
        }

    def languages(self, draft: Draft) -> list[str]:
        name = draft.shader
        if draft.spec.source:
            return ["wgsl" if name.lower().endswith(".wgsl") else "glsl"]
        found = [language for language, each in self._templates.items() if each.path_of(name)]
        if not found:
            known = {file.rsplit(".", 2)[0] for file in names_under(self._op.folders, ".jinja")}
            raise ShadergenError(
                f"no template `{name}`{suggest(name, known)}",
                name.where,
                [f"looked for {name}.wgsl.jinja and {name}.glsl.jinja"],
            )
        return found

    def render(self, draft: Draft, language: str, tunables: Mapping[str, Value]) -> Source:
        if draft.spec.template:
            return self._templates[language].render(draft, tunables)
        op = self._op
        path = find_file(draft.shader, op.folders, op.inputs)
        if language == "wgsl":
            return read_wgsl(path, op.inputs)
        defines: dict[str, str] = dict(draft.defines.items())
        return read_glsl(path, op.folders, op.inputs, defines)
