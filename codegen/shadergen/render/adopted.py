"""The plain shader files that an op's passes adopt."""

from __future__ import annotations

import re
from pathlib import Path

from shadergen.diagnostics import ShadergenError
from shadergen.languages import Language
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.plain import PlainFile, PlainGlsl, PlainWgsl
from shadergen.render.source import Source
from shadergen.render.stages import stage_of
from shadergen.spec.includes import find_file
from shadergen.spec.load import OpSpec
from shadergen.spec.passes import ResolvedPass

_DIRECTIVE = re.compile(r"^[ \t]*#", re.MULTILINE)


class AdoptedFiles:
    """An op's plain shaders. Each is read once, however many variants it has."""

    def __init__(self, op: OpSpec) -> None:
        self._op = op
        self._opened: dict[tuple[object, ...], tuple[PlainGlsl | PlainWgsl, str]] = {}

    def source(self, step: ResolvedPass, language: Language) -> Source:
        defines: dict[str, str] = dict(step.defines.items())
        return self._open(step, language)[0].source(defines)

    def stage(self, step: ResolvedPass) -> str:
        """A GLSL file's stage, which is compute unless its name or a pragma says otherwise."""
        stage = self._open(step, Language.GLSL)[1]
        if stage != "comp" and step.spec.workgroups:
            message = f"`{step.shader}` is not a compute shader, so it cannot have `workgroups`"
            raise ShadergenError(message, step.shader.where)
        return stage

    def _open(self, step: ResolvedPass, language: Language) -> tuple[PlainGlsl | PlainWgsl, str]:
        op, names = self._op, [step.shader, *step.prelude]
        has_macros = bool(step.spec.defines or step.defines)
        key = (language, has_macros, *names)
        if key not in self._opened:
            path, *prelude = (find_file(name, op.folders, op.inputs) for name in names)
            file = PlainFile(path, op.folders, prelude=prelude)
            if language == Language.GLSL:
                glsl = PlainGlsl(file, op.inputs)
                self._opened[key] = glsl, stage_of(path, glsl.code) or "comp"
            else:
                preprocess = has_macros or any(map(self._has_directives, [path, *prelude]))
                self._opened[key] = PlainWgsl(file, op.inputs, preprocess=preprocess), "comp"
        return self._opened[key]

    def _has_directives(self, path: Path) -> bool:
        return bool(_DIRECTIVE.search(without_wgsl_comments(self._op.inputs.read(path))))
