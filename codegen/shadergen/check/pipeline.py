"""A whole check. `Check.run` reads as the pipeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shadergen.cache import Cache
from shadergen.check.discover import HINTS, discover
from shadergen.check.loose import read_loose
from shadergen.check.packs import open_pack
from shadergen.check.subject import Subject
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, counted, shown
from shadergen.pack.plan import excess
from shadergen.validate.profiles import PROFILES
from shadergen.validate.runner import Progress, Runner
from shadergen.validate.tools import Checks, Toolset
from shadergen.validate.verdict import Shader, Verdict

Verdicts = Mapping[Shader, Verdict]


@dataclass
class Report:
    """`warnings` pairs each with its name. `validated` counts what the cache could not supply."""

    files: list[Path] = field(default_factory=list)
    packs: list[Path] = field(default_factory=list)
    include_only: list[Path] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[tuple[str, Diagnostic]] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)
    validated: int = 0


@dataclass(frozen=True)
class Check:
    """A pack is held to `pack_profile`, or else to the profile that it was built for."""

    paths: Sequence[Path]
    checks: Checks = field(default_factory=Checks)
    pack_profile: str | None = None
    include: Sequence[Path] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    jobs: int | None = None

    def run(self, progress: Progress) -> Report:
        report = Report()
        subjects = self._read(report)
        report.files = list(dict.fromkeys(subject.path for subject in subjects))
        if not subjects and not report.errors:
            notes = list(HINTS)
            if report.include_only:
                notes = [f"passed over {counted(len(report.include_only), 'include-only file')}"]
            raise ShadergenError("found no shaders to check", notes=notes)

        cache = Cache()
        runner = Runner(Toolset(self.checks, cache), cache, self.jobs, progress)
        verdicts = runner.validate(shader for subject in subjects for shader in subject.shaders)
        reflections = runner.reflect_wgsl(
            subject.shaders[0] for subject in subjects if _limits_in_doubt(subject, verdicts)
        )
        _merge(report, subjects, verdicts, reflections)
        identities = runner.tools.identities(shader.language for shader in verdicts)
        report.tools = {name: version for name, (version, _) in identities.items()}
        report.validated = len(runner.fresh)
        return report

    def _read(self, report: Report) -> list[Subject]:
        found = discover(self.paths)
        subjects, files = [], found.files
        for folder in found.packs:
            try:
                pack = open_pack(folder, self.pack_profile)
            except ShadergenError as error:
                report.errors += error.diagnostics
                files = [path for path in files if not path.is_relative_to(folder)]
            else:
                subjects += pack.subjects
                report.errors += pack.errors
                files = [path for path in files if path not in pack.listed]
        loose = read_loose(files, self.include, found.roots, self.defines, self.checks.profile)
        report.packs, report.include_only = found.packs, loose.include_only
        report.errors += loose.errors
        return subjects + loose.subjects


def _limits_in_doubt(subject: Subject, verdicts: Verdicts) -> bool:
    """Tint names only the first default limit that is passed, which the profile may allow."""
    own = [verdicts[shader] for shader in subject.shaders]
    figures = own[-1].excess
    if figures is None or excess(figures, PROFILES[subject.profile]):
        return False
    # naga's SPIR-V holds the variables of every entry point together.
    single = len(subject.shaders[0].entry_points()) <= 1
    return single and subject.shaders[0].form != "tint" and not any(each.error for each in own)


def _merge(
    report: Report, subjects: list[Subject], verdicts: Verdicts, reflections: Verdicts
) -> None:
    """One message for a mistake in a header, however many shaders include it."""
    affected: dict[tuple[str | None, Diagnostic], list[Path]] = defaultdict(list)
    for subject in subjects:
        own = [table[s] for table in (verdicts, reflections) for s in subject.shaders if s in table]
        for finding in _findings(subject, own):
            affected[finding] += [] if subject.path in affected[finding] else [subject.path]
    for (warning, diagnostic), paths in affected.items():
        if diagnostic.where and paths != [diagnostic.where.path]:
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            diagnostic = replace(diagnostic, notes=(f"included by {shown(paths[0])}{more}",))
        if warning:
            report.warnings.append((warning, replace(diagnostic, severity="warning")))
        else:
            report.errors.append(diagnostic)


def _findings(subject: Subject, verdicts: list[Verdict]) -> Iterator[tuple[str | None, Diagnostic]]:
    error = next((verdict.error for verdict in verdicts if verdict.error), None)
    for problem in [error] if error else [p for verdict in verdicts for p in verdict.problems]:
        where = subject.origin(problem.line, problem.column)
        yield problem.warning, Diagnostic(f"{problem.message} ({problem.tool})", where)
    needs = [v.reflection.limits if v.reflection else v.excess for v in verdicts if not error]
    for need in filter(None, needs):
        if reason := excess(need, PROFILES[subject.profile]):
            roomy = [name for name, limits in PROFILES.items() if not excess(need, limits)]
            notes = tuple(f"`--profile {name}` allows that" for name in roomy[:1])
            message = f"this shader {reason} by the profile `{subject.profile}`"
            yield None, Diagnostic(message, Location(subject.path), notes)
            return
