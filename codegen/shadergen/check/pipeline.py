"""A whole check. `Check.run` reads as the pipeline."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shadergen.cache import Cache
from shadergen.check.findings.collect import report_results
from shadergen.check.findings.passed_over import report_unchecked, report_unused_settings
from shadergen.check.report import CheckReport, Finding, listed
from shadergen.check.settings.project import Settings
from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.adopted import check_adoption, find_adoptions, find_specs_near
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.check.sources.discover import HINTS, FoundFiles, discover
from shadergen.check.sources.kinds import FileKind
from shadergen.check.sources.loose import LooseReader
from shadergen.check.sources.packs import open_pack
from shadergen.check.sources.targets import validate_files
from shadergen.check.sources.wesl import link_wesl
from shadergen.check.sources.wesl_layout import Packages
from shadergen.diagnostics import ManyErrors, ShadergenError, counted
from shadergen.files import lies_under
from shadergen.validate.runner import Progress, Runner
from shadergen.validate.tools import Toolset, ValidationOptions
from shadergen.validate.warnings import Policy


@dataclass(frozen=True)
class Check:
    """One run of `shadergen check`. `flags` holds the options that outrank the settings."""

    paths: Sequence[Path]
    settings: Settings = field(default_factory=Settings)
    flags: FileOptions = field(default_factory=FileOptions)
    checks: ValidationOptions = field(default_factory=ValidationOptions)
    policy: Policy = field(default_factory=Policy)
    jobs: int | None = None

    @functools.cached_property
    def options(self) -> Callable[[Path], FileOptions]:
        return functools.cache(lambda path: self.settings.options(path).under(self.flags))

    def run(self, progress: Progress) -> CheckReport:
        cache, report = Cache(), CheckReport()
        runner = Runner(Toolset(self.checks, cache), cache, self.jobs, progress)
        found = discover(self.paths, self.settings, self.flags.include)
        report.packs, report.excluded = found.packs, found.excluded
        files, shaders = self._open_packs(found, report)
        packages = Packages(found, report)
        left_out = {p for p in shaders if found.files[p] is FileKind.WGSL and packages.excludes(p)}
        report.excluded += [path for path in shaders if path in left_out]
        shaders = [path for path in shaders if path not in left_out]

        specs = find_specs_near(found, self.settings)
        adoptions = find_adoptions(specs, shaders, self.options, runner, report)
        sources = {path for each in adoptions for path in each.sources}
        adopted = dict.fromkeys(path for path in shaders if sources and path.resolve() in sources)

        for path in adopted if any(self.flags.defines or ()) else ():
            report.remark(path, "checked with their specs' macros, and not those of -D")

        loose = LooseReader(found, self.options, report)
        loose.included.update(*(each.included for each in adoptions))
        files += loose.read([path for path in shaders if path not in adopted])
        files += link_wesl(loose.wesl, packages, runner, report)
        paths = [*(checked.path for checked in files), *adopted, *report.failed()]
        report.files = list(dict.fromkeys(paths))
        report_unchecked(found, specs, loose.included, report)
        report_unused_settings(found, self.settings, report)
        self._require_something(report)

        files, results = validate_files(files, runner)
        report.validated = len(runner.fresh)
        report_results(files, results, self.options, runner, report)
        roles = {role for shader in results for role in shader.validators}
        identities = runner.tools.identities(roles | ({"wesl"} if loose.wesl and files else set()))
        report.tools = {name: version for name, (version, _) in identities.items()}
        for adoption in adoptions:
            check_adoption(adoption, runner, report)
        return report

    def findings(self, report: CheckReport) -> list[Finding]:
        """The errors, and the warnings that no flag, rule or comment turns off."""
        found = report.findings()
        warnings = [(each.name, each) for each in found if each.name and not self._allowed(each)]
        return [each for each in found if not each.name] + self.policy.apply(warnings)

    def _allowed(self, warning: Finding) -> bool:
        """Whether rules allow it for the file that holds its line, or for every shader with it."""
        name = warning.name or ""

        def allows(path: Path) -> bool:
            allowed = self.options(path).allow
            return bool({name, "all"} & set(allowed)) and not self.policy.outranks(allowed, name)

        if warning.where and allows(warning.where.path):
            return True
        return bool(warning.shaders) and all(map(allows, warning.shaders))

    def _open_packs(
        self, found: FoundFiles, report: CheckReport
    ) -> tuple[list[CheckedFile], list[Path]]:
        """The files of the packs, and the shaders that belong to none."""
        files, shaders = [], found.of_kind(FileKind.WGSL, FileKind.GLSL, FileKind.SPIRV)
        claimed: set[Path] = set()
        for folder in found.packs:
            try:
                pack = open_pack(folder, self.flags)
            except ShadergenError as error:
                report.fail(error.diagnostics)
                claimed.add(folder)
            else:
                files += pack.checked_files
                report.fail(pack.errors)
                claimed |= pack.listed
        return files, [path for path in shaders if not (claimed and lies_under(path, claimed))]

    def _require_something(self, report: CheckReport) -> None:
        if report.files or any(each.severity == "error" for each in report.findings()):
            return
        by_reason = report.not_checked_by_reason()
        notes = [f"not checked, as {why}: {listed(paths, 3)}" for why, paths in by_reason.items()]
        if report.include_only:
            notes.append(f"passed over {counted(len(report.include_only), 'include-only file')}")
        if report.excluded:
            notes.append(f"the settings exclude {counted(len(report.excluded), 'file')}")
        nothing = ShadergenError("found no shaders to check", notes=notes or HINTS)
        raise ManyErrors([*self.findings(report), *nothing.diagnostics])
