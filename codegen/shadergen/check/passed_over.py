"""Accounting for what a check did not use: files that look like shaders, and settings."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from pathlib import Path

from shadergen import limits
from shadergen.check.discover import Found, files_under
from shadergen.check.kinds import OTHER_LANGUAGES, Kind, head
from shadergen.check.report import UNCHECKED, UNUSED_SETTING, Report
from shadergen.check.settings import Settings
from shadergen.check.settings_file import SETTINGS
from shadergen.check.template_dialects import JINJA_ADVICE
from shadergen.diagnostics import Location
from shadergen.files import library_folder


def report_unchecked(
    found: Found, specs: Mapping[Path, bytes], included: set[Path], report: Report
) -> None:
    """Report the files that look like shaders and were not checked.

    `specs` holds the text of the specs nearby, and `included` what the shaders include.
    """
    for path in found.of_kind(Kind.UNSTAGED, Kind.HEADER, Kind.OTHER_LANGUAGE):
        kind = found.files[path]
        if path.resolve() in included:
            report.include_only.append(path)
        elif kind is Kind.UNSTAGED:
            report.not_checked[path] = "no rule gives the `stage`"
        elif kind is Kind.HEADER:
            report.not_checked[path] = "no shader that was checked includes it"
        else:
            report.not_checked[path] = f"it is {OTHER_LANGUAGES[path.suffix.lower()]}"
    _report_templates(found, specs, report)
    for link in found.outside:
        report.not_checked[link] = "the link leads outside the search folders"
        message = "this linked folder lies outside the search folders, so it was not checked"
        report.warn(UNCHECKED, message, Location(link), ["name it as a path, or add it with -I"])


def _report_templates(found: Found, specs: Mapping[Path, bytes], report: Report) -> None:
    """A template counts as used if a spec, or a file beside the templates, mentions its name."""
    templates = found.of_kind(Kind.JINJA)
    words = {}
    for path in [*specs, *found.of_kind(Kind.YAML), *templates] if specs and templates else []:
        text = head(path, limits.TEMPLATE_BYTES).decode(errors="replace")
        words[path] = set(re.findall(r"[\w-]+", text))
    for path in templates:
        stem = set(re.findall(r"[\w-]+", path.name.partition(".")[0]))
        shipped = path.is_relative_to(library_folder() / "templates")
        if shipped or any(stem <= own for other, own in words.items() if other != path):
            report.not_checked[path] = "templates are validated by `shadergen build`"
        else:
            report.not_checked[path] = "no spec uses the Jinja template"
            message = "this is a Jinja template that no spec uses, so it was not checked"
            report.warn(UNCHECKED, message, Location(path), [JINJA_ADVICE])


def report_unused_settings(found: Found, settings: Settings, report: Report) -> None:
    """A glob of a rule must match some file of the project, though not one being checked."""
    for path in found.idle_settings:
        message = f"only the {SETTINGS} in or above the working folder is read, and not this file"
        report.warn(UNUSED_SETTING, message, Location(path))
    idle = [glob for rule in settings.rules for glob in rule.globs]
    for path in itertools.chain(found.files, files_under(settings.folder)):
        if not idle:
            return
        names = settings.names(path)
        idle = [glob for glob in idle if not (names and glob.matches(names))]
    for glob in idle:
        pattern = glob.pattern
        notes = [] if "/" in pattern else [f"to match in every folder, write `**/{pattern}`"]
        report.warn(UNUSED_SETTING, f"`{pattern}` matches no file", pattern.where, notes)
