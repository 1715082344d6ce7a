"""Holding valid shaders to a profile."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from shadergen.check.report import CheckReport
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.diagnostics import Diagnostic, Location
from shadergen.languages import Dialect, Language
from shadergen.pack.plan import exceeded_limit
from shadergen.validate.binding_limits import exceeded_binding_limit
from shadergen.validate.profiles import PROFILES, Profile
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Results, Shader, ValidationResult

_STORAGE = re.compile(r"\bvar\s*<\s*storage\b")
_UNIFORM = re.compile(r"\bvar\s*<\s*uniform\b")
_HIGH_GROUP = re.compile(r"@\s*group\s*\(\s*(?![0-3][iu]?\s*\))")
_FIXED_ARRAY = re.compile(r"\barray\s*<[^;\n]*,|@\s*(size|align)\b")
_FEW_BUFFERS = 4
_UNMEASURED = "device limits not fully checked"


def check_limits(
    files: Sequence[CheckedFile], results: Results, runner: Runner, report: CheckReport
) -> None:
    """Report each file that is past its profile.

    GLSL and SPIR-V come with a reflection. WGSL gets one where Tint's answer leaves a doubt.
    """
    doubts = [_to_reflect(checked, results, runner) for checked in files]
    reflections = runner.reflect_wgsl(
        shader for shaders in doubts for shader in shaders if shader.dialect != Dialect.TINT
    )
    for checked, shaders in zip(files, doubts, strict=True):
        own = [results[shader] for shader in checked.shaders]
        extra = [reflections.get(shader, ValidationResult()) for shader in shaders]
        loose, module = checked.shaders[0].loose, checked.shaders[0].language == Language.SPIRV
        if any(not each.reflection for each in extra + (own if loose and module else [])):
            report.remark(checked.path, _UNMEASURED)
        if reason := _reason(own + extra, checked.profile, loose):
            roomy = (name for name, p in PROFILES.items() if not _reason(own + extra, p, loose))
            notes = tuple(f"`--profile {name}` allows that" for name in roomy)[:1]
            message = f"this shader {reason} by the profile `{checked.profile}`"
            diagnostic = Diagnostic(message, Location(checked.path), notes)
            report.add(diagnostic, shader=checked.path, defines=checked.defines)


def _reason(results: Sequence[ValidationResult], profile: Profile, loose: bool) -> str | None:
    for result in results:
        need = result.reflection.limits if result.reflection else result.measured_limits
        reason = exceeded_limit(need, profile.limits) if need else None
        if not reason and loose and result.reflection:
            reason = exceeded_binding_limit(result.reflection, profile)
        if reason:
            return reason
    return None


def _to_reflect(checked: CheckedFile, results: Results, runner: Runner) -> list[Shader]:
    """The WGSL to reflect, once for each entry point that is in doubt.

    Tint names only the first default limit that is passed, which the profile may allow. It says
    nothing of vertex and fragment shaders, of a uniform buffer's size, or of a shader that is
    within its defaults and past a smaller profile.
    """
    shader, last = checked.shaders[0], results[checked.shaders[-1]]
    if shader.language != Language.WGSL or checked.profile.name == "none":
        return []
    if last.measured_limits and exceeded_limit(last.measured_limits, checked.profile.limits):
        return []
    text, stages = shader.text, shader.entry_points()
    uniforms = len(_UNIFORM.findall(text))
    everywhere = shader.loose and (
        (shader.dialect == Dialect.NAGA and len(checked.shaders) == 1)
        or (uniforms and _FIXED_ARRAY.search(text))
    )
    # A pack was measured against its own profile when it was built, but not against another.
    if shader.loose or checked.profile == runner.tools.checks.profile:
        everywhere = everywhere or not runner.tint_measures(checked.profile)
    crowded = max(uniforms, len(_STORAGE.findall(text))) > _FEW_BUFFERS or _HIGH_GROUP.search(text)
    in_compute = last.measured_limits or last.error
    return [
        replace(shader, entry_point=name)
        for name, stage in stages.items()
        if everywhere or (in_compute if stage == "compute" else crowded)
    ]
