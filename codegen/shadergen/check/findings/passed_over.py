"""Accounting for what a check did not use: files that look like shaders, and settings."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from shadergen import limits
from shadergen.check.report import UNCHECKED, UNUSED_SETTING, CheckReport
from shadergen.check.settings.location import SETTINGS
from shadergen.check.settings.project import Settings
from shadergen.check.sources.discover import FoundFiles, files_under
from shadergen.check.sources.foreign_syntax import JINJA_ADVICE
from shadergen.check.sources.kinds import OTHER_LANGUAGES, FileKind, head
from shadergen.diagnostics import Location
from shadergen.files import library_folder

_WORD = re.compile(r"[\w-]+")


def report_unchecked(
    found: FoundFiles, specs: Mapping[Path, bytes], included: set[Path], report: CheckReport
) -> None:
    """Report the files that look like shaders and were not checked.

    `specs` holds the text of the specs nearby, and `included` what the shaders include.
    """
    for path in found.of_kind(FileKind.UNSTAGED, FileKind.HEADER, FileKind.OTHER_LANGUAGE):
        kind = found.files[path]
        if path.resolve() in included:
            report.include_only.append(path)
        elif kind is FileKind.UNSTAGED:
            report.not_checked[path] = "no rule gives the `stage`"
        elif kind is FileKind.HEADER:
            report.not_checked[path] = "no shader that was checked includes it"
        else:
            report.not_checked[path] = f"it is {OTHER_LANGUAGES[path.suffix.lower()]}"
    _report_templates(found, specs, report)
    for link in found.outside:
        report.not_checked[link] = "the link leads outside the search folders"
        message = "this linked folder lies outside the search folders, so it was not checked"
        report.warn(UNCHECKED, message, Location(link), ["name it as a path, or add it with -I"])
    for link in found.broken_links:
        report.not_checked[link] = "the link leads nowhere"
        message = "this link leads nowhere, so any shaders that it held were not checked"
        report.warn(UNCHECKED, message, Location(link))


def _report_templates(found: FoundFiles, specs: Mapping[Path, bytes], report: CheckReport) -> None:
    """Report the Jinja templates, with a warning for each that is not used.

    A template counts as used if a spec, or a file beside the templates, mentions its name.
    """
    templates = found.of_kind(FileKind.JINJA)
    files_with: dict[str, set[Path]] = defaultdict(set)
    for path in [*specs, *found.of_kind(FileKind.YAML), *templates] if specs and templates else []:
        for word in _WORD.findall(head(path, limits.TEMPLATE_BYTES).decode(errors="replace")):
            files_with[word].add(path)
    shipped = library_folder() / "templates"
    for path in templates:
        holders = [files_with[word] for word in _WORD.findall(path.name.partition(".")[0])]
        mentions = set.intersection(*holders) - {path} if holders else specs
        if mentions or path.is_relative_to(shipped):
            report.not_checked[path] = "templates are validated by `shadergen build`"
        else:
            report.not_checked[path] = "no spec uses the Jinja template"
            message = "this is a Jinja template that no spec uses, so it was not checked"
            report.warn(UNCHECKED, message, Location(path), [JINJA_ADVICE])


def report_unused_settings(found: FoundFiles, settings: Settings, report: CheckReport) -> None:
    """Warn of settings files that are not in force, and of globs that match nothing.

    A glob may match any file of the project, and not only one that is being checked.
    """
    for path in found.idle_settings:
        message = f"only the {SETTINGS} in or above the working folder is read, and not this file"
        report.warn(UNUSED_SETTING, message, Location(path))
    for glob in settings.unmatched_globs(
        itertools.chain(found.files, files_under(settings.folder))
    ):
        pattern = glob.pattern
        notes = [] if "/" in pattern else [f"to match in every folder, write `**/{pattern}`"]
        report.warn(UNUSED_SETTING, f"`{pattern}` matches no file", pattern.where, notes)
