"""WESL, which is WGSL with imports and conditions, linked by the npm package `wesl`."""

from __future__ import annotations

import functools
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from shadergen.cache import key_of
from shadergen.check.report import UNCHECKED, CheckReport
from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.check.sources.foreign_syntax import name_foreign_syntax
from shadergen.check.sources.wesl_layout import PackageLayout, Packages
from shadergen.check.sources.wesl_package import WeslPackage
from shadergen.check.sources.wgsl import checked_wgsl
from shadergen.diagnostics import Diagnostic, Location, shown
from shadergen.files import read_text
from shadergen.languages import Language
from shadergen.render.comments import blanked_wgsl, without_wgsl_comments
from shadergen.render.plain import PlainFile
from shadergen.render.source import Source
from shadergen.toolchain import process
from shadergen.toolchain.termination import unwinding_on_termination
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.runner import Runner

_WESL_SYNTAX = re.compile(
    r"^[ \t]*import\s+[\w{][^;]{0,200}?::|@if\s*\(|\b(package|super)::", re.MULTILINE
)
_DIRECTIVE = re.compile(r"\b(?:enable|requires|(?<!@)diagnostic)\b[^;\n]{0,200};")
_RESERVED = ("package", "super", "constants")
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


class _Linkable:
    """A package, and all that it imports, as the linker gets them.

    Each package has an id, which is `package` for the first. `ids` are by the names in imports.
    """

    def __init__(
        self,
        layout: PackageLayout,
        packages: Packages,
        opened: Callable[[PackageLayout], WeslPackage],
        replace: Mapping[str, str],
    ) -> None:
        self.own = opened(layout)
        self.ids: dict[str, str] = {}
        reached, layouts = {layout: "package"}, [layout]
        for importer in layouts:
            for name in sorted(opened(importer).first_segments() - {*_RESERVED, *self.ids}):
                if other := packages.dependency(importer, name):
                    layouts += [] if other in reached else [other]
                    self.ids[name] = reached.setdefault(other, name)
        parts = [(name, opened(each)) for each, name in reached.items()]
        # The linker mangles a comment that stands beside a condition, so it gets none.
        replaced = PlainFile(layout.root, replace=replace).replaced
        self.texts = {
            id + name: blanked_wgsl(replaced(text, each.paths[name]))
            for id, each in parts
            for name, text in each.texts.items()
        }
        self.paths = {id + name: path for id, each in parts for name, path in each.paths.items()}
        self.unreadable = {id + n: why for id, each in parts for n, why in each.unreadable.items()}
        self._packages, self._layouts = packages, layouts

    def is_listed(self, name: str) -> bool:
        return any(self._packages.is_listed(each, name) for each in self._layouts)


def link_wesl(
    files: Sequence[WeslFile], packages: Packages, runner: Runner, report: CheckReport
) -> list[CheckedFile]:
    """Link each file with all that it imports, once for each of its sets of macros."""
    by_package, batches = defaultdict(list), defaultdict(list)
    for file in files:
        by_package[packages.of(file.path)].append(file)
        replace = tuple((file.options.replace or {}).items())
        batches[packages.of(file.path), replace].append(file)

    @functools.cache
    def opened(layout: PackageLayout) -> WeslPackage:
        return WeslPackage(layout, [file.path for file in by_package.get(layout, ())], report)

    checked_files = []
    for (layout, replace), own in batches.items():
        package = _Linkable(layout, packages, opened, dict(replace))
        jobs = [(file, defines) for file in own for defines in file.options.defines or ({},)]
        answers = _link(package, [(file.path, defines) for file, defines in jobs], runner)
        for (file, defines), linked in zip(jobs, answers, strict=True):
            label = defines if len(file.options.defines or ()) > 1 else {}
            if linked.errors:
                _report_failure(file.path, linked, package, label, report)
            else:
                source = _with_prelude(_source(file.path, linked, package), file, report)
                profile = file.options.profile
                checked_files.append(
                    checked_wgsl(file.path, source, profile or WEBGPU, label, report)
                )
    return checked_files


def _link(
    package: _Linkable, jobs: list[tuple[Path, Mapping[str, str]]], runner: Runner
) -> list[_Linked]:
    """Run the linker on some root files, each with a set of macros.

    A macro is both a condition, false if it is `false` or 0, and a member of `constants`.
    """
    runner.tools.require(["wesl"])
    requests = [
        {
            "root": f"package{package.own.module_of(path)}",
            "conditions": {name: value.lower() not in _FALSE for name, value in defines.items()},
            "constants": dict(defines),
        }
        for path, defines in jobs
    ]
    request = json.dumps({"modules": package.texts, "ids": package.ids, "jobs": requests})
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


def _source(path: Path, linked: _Linked, package: _Linkable) -> Source:
    def origin(line: int, column: int) -> Location:
        # A line that the linker made up takes the place of the line before it.
        spans = next((each for each in reversed(linked.origins[:line]) if each), None)
        if spans is None:
            return Location(path)
        _, module, number = max([spans[0], *(span for span in spans if span[0] <= column)])
        return Location(package.paths[module], number)

    return Source(Language.WGSL, linked.text, origin)


def _with_prelude(source: Source, file: WeslFile, report: CheckReport) -> Source:
    """Linked WGSL with a prelude's directives on a line before it, and the rest after it."""
    texts, places = [], []
    for part in itertools.takewhile(lambda each: each != file.path, file.options.prelude):
        text = blanked_wgsl(read_text(part) if isinstance(part, Path) else part)
        texts.append(text)
        lines = range(1, text.count("\n") + 2)
        places += [Location(part, n) if isinstance(part, Path) else part.where for n in lines]
        report.inputs.update([part] if isinstance(part, Path) else [])
    if not texts:
        return source
    prelude, own = "\n".join(texts), source.text.count("\n") + 2
    directives = " ".join(_DIRECTIVE.findall(prelude))

    def origin(line: int, column: int) -> Location:
        if 1 < line <= own or not line:
            return source.origin(max(line - 1, 0), column)
        return places[min(max(line - own - 1, 0), len(places) - 1)]

    text = f"{directives}\n{source.text}\n{_DIRECTIVE.sub('', prelude)}"
    return Source(Language.WGSL, text, origin)


def _report_failure(
    path: Path,
    linked: _Linked,
    package: _Linkable,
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
        if wanted not in (*_RESERVED, *package.ids.values()) and package.is_listed(wanted):
            message = f"this imports the package `{wanted}`, whose sources are not here"
            advice = "give its `path` in wesl.toml, and its folder with -I if that lies outside"
            report.not_checked[path] = "it imports a WESL package that is not here"
            report.warn(UNCHECKED, message, where, [advice])
            return
        notes = []
        if wanted == "constants":
            notes.append("a rule's `defines` give the members of `constants`")
        elif wanted == "package" and "module not found" in error.message:
            root = shown(package.own.layout.root)
            notes.append(f"`package::` starts at `{root}`; a wesl.toml can give another `root`")
        diagnostic = Diagnostic(f"{error.message} (wesl)", where, tuple(notes))
        if foreign := name_foreign_syntax(path, "wgsl", diagnostic, preprocessed=True):
            report.add(foreign, shader=path)
            return
        report.add(diagnostic, shader=path, defines=defines)
