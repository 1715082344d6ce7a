"""A whole check. `Check.run` reads as the pipeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shadergen.cache import Cache
from shadergen.check.checked_file import CheckedFile
from shadergen.check.discover import HINTS, discover
from shadergen.check.loose import read_loose
from shadergen.check.packs import open_pack
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, counted, shown
from shadergen.languages import Dialect
from shadergen.pack.plan import exceeded_limit
from shadergen.validate.profiles import PROFILES, Profile
from shadergen.validate.runner import Progress, Runner
from shadergen.validate.shader import Shader, ValidationResult
from shadergen.validate.tools import Toolset, ValidationOptions

Results = Mapping[Shader, ValidationResult]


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
    checks: ValidationOptions = field(default_factory=ValidationOptions)
    pack_profile: Profile | None = None
    include: Sequence[Path] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    jobs: int | None = None

    def run(self, progress: Progress) -> Report:
        report = Report()
        checked_files = self._read(report)
        report.files = list(dict.fromkeys(checked.path for checked in checked_files))
        if not checked_files and not report.errors:
            notes = list(HINTS)
            if report.include_only:
                notes = [f"passed over {counted(len(report.include_only), 'include-only file')}"]
            raise ShadergenError("found no shaders to check", notes=notes)

        cache = Cache()
        runner = Runner(Toolset(self.checks, cache), cache, self.jobs, progress)
        results = runner.validate(shader for checked in checked_files for shader in checked.shaders)
        reflections = runner.reflect_wgsl(
            checked.shaders[0] for checked in checked_files if _limits_in_doubt(checked, results)
        )
        _merge(report, checked_files, results, reflections)
        identities = runner.tools.identities(role for each in results for role in each.validators)
        report.tools = {name: version for name, (version, _) in identities.items()}
        report.validated = len(runner.fresh)
        return report

    def _read(self, report: Report) -> list[CheckedFile]:
        found = discover(self.paths)
        checked_files, files = [], found.files
        for folder in found.packs:
            try:
                pack = open_pack(folder, self.pack_profile, self.checks.target_env)
            except ShadergenError as error:
                report.errors += error.diagnostics
                files = [path for path in files if not path.is_relative_to(folder)]
            else:
                checked_files += pack.checked_files
                report.errors += pack.errors
                files = [path for path in files if path not in pack.listed]
        loose = read_loose(files, self.include, found.roots, self.defines, self.checks)
        report.packs, report.include_only = found.packs, loose.include_only
        report.errors += loose.errors
        return checked_files + loose.checked_files


def _limits_in_doubt(checked: CheckedFile, results: Results) -> bool:
    """Tint names only the first default limit that is passed, which the profile may allow."""
    own = [results[shader] for shader in checked.shaders]
    figures = own[-1].measured_limits
    if figures is None or exceeded_limit(figures, checked.profile.limits):
        return False
    # naga's SPIR-V holds the variables of every entry point together.
    single = len(checked.shaders[0].entry_points()) <= 1
    return (
        single
        and checked.shaders[0].dialect != Dialect.TINT
        and not any(each.error for each in own)
    )


def _merge(
    report: Report, checked_files: list[CheckedFile], results: Results, reflections: Results
) -> None:
    """One message for a mistake in a header, however many shaders include it."""
    affected: dict[tuple[str | None, Diagnostic], list[Path]] = defaultdict(list)
    for checked in checked_files:
        own = [table[s] for table in (results, reflections) for s in checked.shaders if s in table]
        for finding in _findings(checked, own):
            affected[finding] += [] if checked.path in affected[finding] else [checked.path]
    for (warning, diagnostic), paths in affected.items():
        if diagnostic.where and paths != [diagnostic.where.path]:
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            diagnostic = replace(diagnostic, notes=(f"included by {shown(paths[0])}{more}",))
        if warning:
            report.warnings.append((warning, replace(diagnostic, severity="warning")))
        else:
            report.errors.append(diagnostic)


def _findings(
    checked: CheckedFile, results: list[ValidationResult]
) -> Iterator[tuple[str | None, Diagnostic]]:
    error = next((result.error for result in results if result.error), None)
    for said in [error] if error else [p for result in results for p in result.messages]:
        where = checked.origin(said.line, said.column)
        yield said.warning, Diagnostic(f"{said.message} ({said.tool})", where)
    needs = [
        v.reflection.limits if v.reflection else v.measured_limits for v in results if not error
    ]
    for need in filter(None, needs):
        if reason := exceeded_limit(need, checked.profile.limits):
            roomy = [
                name for name, each in PROFILES.items() if not exceeded_limit(need, each.limits)
            ]
            notes = tuple(f"`--profile {name}` allows that" for name in roomy[:1])
            message = f"this shader {reason} by the profile `{checked.profile}`"
            yield None, Diagnostic(message, Location(checked.path), notes)
            return
