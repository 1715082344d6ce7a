"""From validators' verdicts to a variant's errors, warnings, features and limits."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping

import msgspec

from shadergen.build.agreement import reconcile
from shadergen.build.failures import Failures
from shadergen.build.rendering import Rendered
from shadergen.diagnostics import Diagnostic, ShadergenError
from shadergen.pack.manifest import Limits
from shadergen.render.languages import wgsl_enabled
from shadergen.spec.resolve import Resolved
from shadergen.validate.verdict import Problem, Shader, Verdict

UNREFLECTED = "unreflected"

Verdicts = Mapping[Shader, Verdict]


def needs_reflection(rendered: Rendered, verdicts: Verdicts) -> Shader | None:
    """The WGSL to reflect through naga, where there is no GLSL to tell the whole story.

    That is a plain file, whose resources are its own, or a shader past a default limit, since
    Tint names only the first limit that is passed.
    """
    shaders = rendered.shaders
    if "glsl" in shaders or not shaders or any(verdicts[each].error for each in shaders.values()):
        return None
    if rendered.draft.spec.source or verdicts[shaders["wgsl"]].excess:
        return shaders.get("wgsl_naga", shaders["wgsl"])
    return None


class Judge:
    def __init__(self, verdicts: Verdicts, reflections: Verdicts, failures: Failures) -> None:
        self.verdicts = verdicts
        self.reflections = reflections
        self.failures = failures

    def judge(
        self, resolved: Resolved, passes: list[Rendered], warnings: dict[str, Failures]
    ) -> None:
        """Report a variant's problems, and fill in all of its record but the files."""
        variant = resolved.variant
        features, spirv_features, needs = set(), set(), []
        for rendered in passes:
            self._report(resolved, rendered, warnings)
            try:
                needs += self._complete(rendered)
            except ShadergenError as error:
                self.failures.add(error.diagnostics[0], resolved.point)
            features.update(rendered.draft.features)
            if wgsl := rendered.sources.get("wgsl"):
                features.update(wgsl_enabled(wgsl.text) & {"f16", "subgroups"})
            glsl = rendered.shaders.get("glsl")
            if glsl and (reflection := self.verdicts[glsl].reflection):
                spirv_features.update(reflection.features)
        features |= spirv_features & {"f16", "subgroups"}
        variant.features = sorted(features)
        variant.spirv_features = sorted(spirv_features - features)
        variant.limits = _largest(needs)

    def _report(
        self, resolved: Resolved, rendered: Rendered, warnings: dict[str, Failures]
    ) -> None:
        failed = set()
        for form, shader in rendered.shaders.items():
            language = form.partition("_")[0]
            verdict, reflected = self.verdicts[shader], self.reflections.get(shader)
            error = verdict.error or (reflected.error if reflected else None)
            if language in failed:
                continue
            for problem in [error] if error else verdict.problems:
                column = problem.column or _column_of(problem, shader.text)
                where = rendered.sources[language].origin(problem.line, column)
                diagnostic = Diagnostic(f"{problem.message} ({problem.tool})", where)
                into = warnings[problem.warning] if problem.warning else self.failures
                into.add(diagnostic, resolved.point, language, rendered.draft.record.name)
            if error:
                failed.add(language)
        draft = rendered.draft
        if draft.spec.source and not self.reflections and needs_reflection(rendered, self.verdicts):
            message = (
                f"only naga-cli can reflect `{draft.shader}`, so the manifest has no more of it "
                f"than the spec says, unverified ({UNREFLECTED})"
            )
            warnings[UNREFLECTED].add(Diagnostic(message, draft.shader.where), resolved.point)

    def _complete(self, rendered: Rendered) -> list[Limits]:
        draft, record = rendered.draft, rendered.draft.record
        needs = []
        for form, shader in rendered.shaders.items():
            verdict = self.verdicts[shader]
            reflection = self.reflections.get(shader, verdict).reflection
            if reflection and (form == "glsl" or draft.spec.source):
                reconcile(draft, reflection, from_glsl=form == "glsl")
            needs += [reflection.limits] if reflection else []
            needs += [verdict.excess] if verdict.excess else []
        if "wgsl" in rendered.shaders:
            record.overrides = {str(name): float(value) for name, value in draft.constants.items()}
        invocations = min(math.prod(record.workgroup_size or [0]), 2**32 - 1)
        storage = sum(binding.kind == "storage" for binding in record.bindings)
        pushed = record.params and record.params.push_constants and "glsl" in rendered.shaders
        push = record.params.size if record.params and pushed else 0
        return [*needs, Limits(invocations, 0, storage, push)]


def _column_of(problem: Problem, text: str) -> int:
    """glslang gives no column, but quotes a token, which may have come from a macro."""
    token = re.search(r"`(\w+)`", problem.message)
    if token is None or not 0 < problem.line <= text.count("\n"):
        return 0
    found = re.search(rf"\b{token[1]}\b", text.split("\n")[problem.line - 1])
    return found.start() + 1 if found else 0


def _largest(needs: Iterable[Limits]) -> Limits:
    rows = [(0, 0, 0, 0), *map(msgspec.structs.astuple, needs)]
    return Limits(*map(max, zip(*rows, strict=True)))
