"""WESL, which is WGSL with imports and conditions, linked by the npm package `wesl`."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from shadergen.cache import key_of
from shadergen.check.report import UNCHECKED, CheckReport
from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.check.sources.discover import FoundFiles
from shadergen.check.sources.foreign_syntax import name_foreign_syntax
from shadergen.check.sources.wesl_package import WeslPackage, package_root
from shadergen.check.sources.wgsl import checked_wgsl
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, shown
from shadergen.languages import Language
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.source import Source
from shadergen.toolchain import process
from shadergen.toolchain.termination import unwinding_on_termination
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.runner import Runner

_WESL_SYNTAX = re.compile(
    r"^[ \t]*import\s+[\w{][^;]{0,200}?::|@if\s*\(|\b(package|super)::", re.MULTILINE
)
_FALSE = ("false", "0")


@dataclass(frozen=True)
class WeslFile:
    """A WESL file, to be linked before it is validated."""

    path: Path
    options: FileOptions


class _LinkError(msgspec.Struct):
    message: str
    module: str
    line: int


class _Linked(msgspec.Struct):
    """The linker's answer. `origins` has, for each line, its (column, module, line) spans."""

    asked: list[str]
    text: str = ""
    origins: list[list[tuple[int, str, int]]] = []
    errors: list[_LinkError] = []


def is_wesl(path: Path, text: str, preprocessor: str | None) -> bool:
    """Whether a file is WESL: by its name, by its `preprocessor`, or else by its syntax."""
    if path.suffix.lower() == ".wesl" or preprocessor:
        return path.suffix.lower() == ".wesl" or preprocessor == "wesl"
    return ("::" in text or "@if" in text) and bool(
        _WESL_SYNTAX.search(code := without_wgsl_comments(text)) and "#" not in code
    )


def link_wesl(
    files: Sequence[WeslFile], found: FoundFiles, runner: Runner, report: CheckReport
) -> list[CheckedFile]:
    """Link each file with all that it imports, once for each of its sets of macros."""
    by_root = defaultdict(list)
    for file in files:
        try:
            by_root[package_root(file.path, found, report)].append(file)
        except ShadergenError as error:
            report.fail(error.diagnostics, file.path)
        if file.options.prelude or file.options.replace:
            report.remark(file.path, "checked without `prelude` and `replace`, as they are WESL")
    checked_files = []
    for root, own in by_root.items():
        package = WeslPackage(root, [file.path for file in own], report)
        jobs = [(file, defines) for file in own for defines in file.options.defines or ({},)]
        answers = _link(package, [(file.path, defines) for file, defines in jobs], runner)
        for (file, defines), linked in zip(jobs, answers, strict=True):
            label = defines if len(file.options.defines or ()) > 1 else {}
            if linked.errors:
                _report_failure(file.path, linked, package, label, report)
            else:
                source, profile = _source(file.path, linked, package), file.options.profile
                checked_files.append(
                    checked_wgsl(file.path, source, profile or WEBGPU, label, report)
                )
    return checked_files


def _link(
    package: WeslPackage, jobs: list[tuple[Path, Mapping[str, str]]], runner: Runner
) -> list[_Linked]:
    """Run the linker on some root files, each with a set of macros.

    A macro is both a condition, false if it is `false` or 0, and a member of `constants`.
    """
    runner.tools.require(["wesl"])
    requests = [
        {
            "root": package.module_of(path),
            "conditions": {name: value.lower() not in _FALSE for name, value in defines.items()},
            "constants": dict(defines),
        }
        for path, defines in jobs
    ]
    request = json.dumps({"modules": package.texts, "jobs": requests})
    key = key_of("wesl", runner.tools.identity("wesl"), request)
    if known := runner.cache.get(key, list[_Linked]):
        return known
    answers = []
    with unwinding_on_termination(), process.scratch_folder() as folder:
        (folder / "jobs.json").write_text(request)
        try:
            done = process.run([*runner.tools.tool("wesl").command, "jobs.json"], folder)
            fault = process.ToolFault(
                f"exited with status {done.status} and no result", done.output
            )
        except process.ToolFault as raised:
            fault = raised
        for index, (path, _) in enumerate(jobs):
            try:
                written = (folder / f"{index}.json").read_bytes()
                answers.append(msgspec.json.decode(written, type=_Linked))
            except (OSError, ValueError):
                raise fault.as_error("wesl", shown(path)) from None
    if not any(each.errors for each in answers):
        runner.cache.put(key, answers)
    return answers


def _source(path: Path, linked: _Linked, package: WeslPackage) -> Source:
    def origin(line: int, column: int) -> Location:
        # A line that the linker made up takes the place of the line before it.
        spans = next((each for each in reversed(linked.origins[:line]) if each), None)
        if spans is None:
            return Location(path)
        _, module, number = max([spans[0], *(span for span in spans if span[0] <= column)])
        return Location(package.paths[module], number)

    return Source(Language.WGSL, linked.text, origin)


def _report_failure(
    path: Path,
    linked: _Linked,
    package: WeslPackage,
    defines: Mapping[str, str],
    report: CheckReport,
) -> None:
    if causes := [package.unreadable[name] for name in linked.asked if name in package.unreadable]:
        report.fail(causes, path)
        return
    for error in linked.errors:
        known = error.module in package.paths
        where = Location(package.paths[error.module], error.line) if known else Location(path)
        wanted = linked.asked[-1].split("::")[0] if linked.asked else "package"
        if package.depends_on(wanted):
            message = f"this imports the package `{wanted}`, which shadergen does not link"
            report.not_checked[path] = "it imports another WESL package"
            report.warn(UNCHECKED, message, where)
            return
        notes = []
        if wanted == "constants":
            notes.append("a rule's `defines` give the members of `constants`")
        elif wanted == "package" and "module not found" in error.message:
            root = shown(package.root)
            notes.append(f"`package::` starts at `{root}`; a wesl.toml can give another `root`")
        diagnostic = Diagnostic(f"{error.message} (wesl)", where, tuple(notes))
        if foreign := name_foreign_syntax(path, "wgsl", diagnostic, preprocessed=True):
            report.add(foreign, shader=path)
            return
        report.add(diagnostic, shader=path, defines=defines)
