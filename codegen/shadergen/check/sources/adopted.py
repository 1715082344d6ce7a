"""Shaders that a spec adopts, which are checked as that spec's variants."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shadergen import limits
from shadergen.build.options import BuildOptions
from shadergen.check.report import UNCHECKED, CheckReport
from shadergen.check.settings.project import Settings
from shadergen.check.settings.rules import FileOptions, merged
from shadergen.check.sources.discover import FoundFiles, files_under
from shadergen.check.sources.kinds import CHECKED, FileKind, head
from shadergen.diagnostics import LimitError, Location, ShadergenError
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.runner import Runner

_NAME = re.compile(rb"""^(?:\xef\xbb\xbf)?["']?name["']?\s*:""", re.MULTILINE)
_SUFFIXES = "|".join(suffix[1:] for suffix in CHECKED)
# Other tools' YAML has a `name` and a `source` too, but not one that is a shader or is computed.
_SOURCE = re.compile(rf"""\bsource["']?\s*:.{{0,300}}?(\.(?i:{_SUFFIXES})\b|\}}\}}["'])""".encode())
_INCLUDE = re.compile(rb"""^[ \t-]*include\s*:.*\.ya?ml""", re.MULTILINE)
_TEMPLATE = re.compile(rb"""\b(template|kernels)["']?\s*:""")


@dataclass(frozen=True)
class Adoption:
    """A spec, with the real paths of the shaders that it adopts and of all else that it reads."""

    spec: Path
    options: BuildOptions
    sources: set[Path]
    included: set[Path]
    variants: int


def find_specs_near(found: FoundFiles, settings: Settings) -> dict[Path, bytes]:
    """The YAML files that look like specs, with their text.

    They are looked for under the paths being checked, in each folder from there up to the
    project's, and under the project's `specs`.
    """
    project = settings.folder
    folders = {
        folder
        for root in found.roots
        for folder in (root, *root.parents)
        if folder == root or folder.is_relative_to(project)
    }
    near = [path for folder in sorted(folders) for path in sorted(folder.glob("*.y*ml"))]
    near += files_under(project / "specs")
    paths = [path for path in near if path.suffix in (".yaml", ".yml") and not path.is_symlink()]
    paths = [*filter(found.may_read, found.of_kind(FileKind.YAML)), *paths]
    texts = {
        path: head(path, limits.SPEC_BYTES)
        for path in dict.fromkeys(paths)
        if path.name[0] not in "._" and not settings.excludes(path)
    }
    return {
        path: text
        for path, text in texts.items()
        if _NAME.search(text) and (_adopts(text) or _TEMPLATE.search(text))
    }


def _adopts(text: bytes) -> bool:
    return bool(_SOURCE.search(text) or _INCLUDE.search(text))


def find_adoptions(
    specs: dict[Path, bytes],
    shaders: Sequence[Path],
    options: Callable[[Path], FileOptions],
    runner: Runner,
    report: CheckReport,
) -> list[Adoption]:
    """The specs that adopt any of these shaders."""
    by_real_path = {path.resolve(): path for path in shaders}
    adoptions = []
    for spec in (path for path, text in specs.items() if shaders and _adopts(text)):
        report.inputs.add(spec)
        try:
            adoption = _adoption(spec, _build_options([options(spec)], runner))
            if adoption and (own := sorted(adoption.sources & by_real_path.keys())):
                rules = [options(spec), *(options(by_real_path[path]) for path in own)]
                if (wanted := _build_options(rules, runner)) != adoption.options:
                    adoption = _adoption(spec, wanted)
                adoptions += [adoption] if adoption else []
        except ShadergenError as error:
            if _SOURCE.search(specs[spec]):
                first = error.diagnostics[0]
                message = f"this spec's variants were not checked: {first.message}"
                report.warn(UNCHECKED, message, first.where or Location(spec), first.notes)
    return adoptions


def _build_options(rules: Sequence[FileOptions], runner: Runner) -> BuildOptions:
    """The options to build a spec with. Its macros and prelude are its own, and not the rules'."""
    rule = merged(rules)
    checks = replace(runner.tools.checks, profile=rule.profile or WEBGPU)
    checks = replace(checks, target_env=rule.target_env or checks.target_env)
    return BuildOptions(checks=checks, include=rule.include)


def _adoption(spec: Path, options: BuildOptions) -> Adoption | None:
    from shadergen.build.resolution import resolve_op
    from shadergen.spec.includes import find_file
    from shadergen.spec.load import load

    op = load(spec, options.include)
    if not any(step.source for kernel in op.kernels for step in kernel.passes.values()):
        return None
    resolved = resolve_op(op, options)
    if resolved.errors and not resolved.variants:
        first = resolved.errors[0].diagnostic
        raise ShadergenError(first.message, first.where, first.notes)
    steps = {s.shader: s for variant in resolved.variants for s in variant.passes if s.spec.source}
    sources = set()
    for step in steps.values():
        sources.add(find_file(step.shader, op.folders, op.inputs).resolve())
        # Rendering shows what the shader includes. Its mistakes are reported with the variants.
        with contextlib.suppress(ShadergenError):
            resolved.renderer.render(step, resolved.renderer.languages(step)[0], {})
    read = {Path(name).resolve() for name, digest in op.inputs.seen.items() if digest}
    return Adoption(spec, options, sources, read - sources, len(resolved.variants))


def check_adoption(adoption: Adoption, runner: Runner, report: CheckReport) -> None:
    """Do all that a build of the spec would, but write no pack."""
    from shadergen.build.compile import compile_ops
    from shadergen.build.licenses import LICENSE
    from shadergen.validate.tools import Toolset

    own = Runner(
        Toolset(adoption.options.checks, runner.cache), runner.cache, runner.jobs, runner.progress
    )
    report.specs[adoption.spec] = adoption.variants
    report.inputs |= adoption.sources | adoption.included

    def shader_at(where: Location | None) -> Path | None:
        if where and where.path.resolve() in adoption.sources:
            return where.path
        return min(adoption.sources) if len(adoption.sources) == 1 else None

    try:
        built, _ = compile_ops([adoption.spec], adoption.options, own)[adoption.spec]
    except LimitError:
        raise
    except ShadergenError as error:
        if error.diagnostics[0].where is None:
            raise
        for diagnostic in error.diagnostics:
            report.add(diagnostic, shader=shader_at(diagnostic.where))
    else:
        for warning in (each for each in built.warnings if each.name != LICENSE):
            diagnostic = warning.diagnostic()
            report.add(diagnostic, warning.name, shader_at(diagnostic.where))
        report.tools |= {name: version for name, (version, _) in built.tools.items()}
    report.validated += len(own.fresh)
