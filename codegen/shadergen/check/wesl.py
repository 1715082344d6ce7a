"""WESL, which is WGSL with imports and conditions, linked by the npm package `wesl`."""

from __future__ import annotations

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from shadergen.cache import key_of
from shadergen.check.checked_file import CheckedFile
from shadergen.check.discover import Found
from shadergen.check.report import UNCHECKED, Report
from shadergen.check.rules import FileOptions
from shadergen.check.template_dialects import name_dialect
from shadergen.check.wesl_package import Package, package_root
from shadergen.check.wgsl import checked_wgsl
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, shown
from shadergen.files import naming
from shadergen.languages import Language
from shadergen.render.comments import without_wgsl_comments
from shadergen.render.source import Source
from shadergen.toolchain import process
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
    """A `.wesl` file is, and so is a `.wgsl` file that has WESL's syntax and no other setting."""
    if path.suffix.lower() == ".wesl" or preprocessor:
        return path.suffix.lower() == ".wesl" or preprocessor == "wesl"
    return ("::" in text or "@if" in text) and bool(
        _WESL_SYNTAX.search(code := without_wgsl_comments(text)) and "#" not in code
    )


def link_wesl(
    files: Sequence[WeslFile], found: Found, runner: Runner, report: Report
) -> list[CheckedFile]:
    """Each file is the root of a link, once for each of its sets of conditions."""
    by_root = defaultdict(list)
    for file in files:
        try:
            by_root[package_root(file.path, found, report)].append(file)
        except ShadergenError as error:
            report.fail(error.diagnostics, file.path)
        if file.options.prelude or file.options.replace:
            report.remark(file.path, "`prelude` and `replace` do not apply to WESL, so not")
    checked_files = []
    for root, own in by_root.items():
        package = Package(root, [file.path for file in own], report)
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
    package: Package, jobs: list[tuple[Path, Mapping[str, str]]], runner: Runner
) -> list[_Linked]:
    """A macro is both a condition, false if it is `false` or 0, and a member of `constants`."""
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
    with tempfile.TemporaryDirectory(prefix="shadergen-") as name, naming(Path(name)):
        folder = Path(name)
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
                notes = [f"> {line[:200]}" for line in fault.output.strip().splitlines()[:5]]
                raise ShadergenError(f"wesl {fault} on {shown(path)}", notes=notes) from None
    if not any(each.errors for each in answers):
        runner.cache.put(key, answers)
    return answers


def _source(path: Path, linked: _Linked, package: Package) -> Source:
    def origin(line: int, column: int) -> Location:
        # A line that the linker made up takes the place of the line before it.
        spans = next((each for each in reversed(linked.origins[:line]) if each), None)
        if spans is None:
            return Location(path)
        _, module, number = max([spans[0], *(span for span in spans if span[0] <= column)])
        return Location(package.paths[module], number)

    return Source(Language.WGSL, linked.text, origin)


def _report_failure(
    path: Path, linked: _Linked, package: Package, defines: Mapping[str, str], report: Report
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
            report.not_checked[path] = "they import another WESL package"
            report.warn(UNCHECKED, message, where)
            return
        notes = ["a rule's `defines` give the members of `constants`"] * (wanted == "constants")
        diagnostic = Diagnostic(f"{error.message} (wesl)", where, tuple(notes))
        if dialect := name_dialect(path, "wgsl", diagnostic, preprocessed=True):
            report.add(dialect, shader=path)
            return
        report.add(diagnostic, shader=path, defines=defines)
