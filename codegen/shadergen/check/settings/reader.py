"""Finding and reading `.shadergen.yaml`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from shadergen import limits
from shadergen.check.settings.globs import Glob, too_many
from shadergen.check.settings.location import settings_path
from shadergen.check.settings.project import Settings
from shadergen.check.settings.rules import FileOptions, Rule
from shadergen.check.settings.schema import CheckKeys, PreludeText, RuleKeys, SettingsKeys
from shadergen.diagnostics import LimitError, Location, ShadergenError, Text, suggest
from shadergen.files import read_text
from shadergen.spec.adoption import plain_macros
from shadergen.spec.convert import convert
from shadergen.spec.discover import absolute
from shadergen.validate.profile_lookup import is_profile_file, load_profile
from shadergen.validate.profiles import Profile
from shadergen.validate.warnings import WARNING_NAMES
from shadergen.yaml_document import Items, Node, Scalar, Table, parse

T = TypeVar("T")


def find_settings() -> Settings:
    """The settings in the working folder, or in the nearest one above it."""
    path = settings_path()
    return read_settings(path) if path else Settings()


def read_settings(path: Path) -> Settings:
    """Read a settings file, and check that each path which it names exists under its folder."""
    _inside(Text(path.name, Location(path)), path.parent)
    text = read_text(path, limits.SETTINGS_BYTES)
    if all(line.strip()[:1] in ("", "#") for line in text.split("\n")):
        return Settings(path)
    root = parse(text, path)
    blank = isinstance(root, Scalar) and root.value is None
    keys = SettingsKeys() if blank else convert(root, SettingsKeys)
    check, folder = keys.check or CheckKeys(), path.parent
    if len(check.rules) > limits.RULES:
        raise LimitError(f"there are more rules than the limit of {limits.RULES:,}", Location(path))
    for position, rule in enumerate(check.rules):
        if not rule.files:
            message = "this rule's `files` is empty, so it applies to nothing"
            raise ShadergenError(message, _rule_nodes(root)[position].where)
    globs = _Globs()
    return Settings(
        path,
        _profile(keys.profile, folder),
        globs.read(check.exclude),
        _inside(check.baseline, folder) if check.baseline else None,
        [Rule(globs.read(rule.files), _options(rule, folder)) for rule in check.rules],
    )


def _rule_nodes(root: Node) -> list[Node]:
    """The rules as they were written, which know their lines."""
    for key in ("check", "rules"):
        assert isinstance(root, Table)
        root = next(node for name, node in root.entries.items() if name == key)
    assert isinstance(root, Items)
    return root.items


class _Globs:
    """Reads the globs of one file, and counts them against the limit."""

    def __init__(self) -> None:
        self._count = 0

    def read(self, patterns: Text | list[Text]) -> tuple[Glob, ...]:
        globs = []
        for pattern in _listed(patterns):
            globs.append(Glob(pattern))
            self._count += len(globs[-1].alternatives)
            if self._count > limits.GLOBS:
                raise too_many(pattern)
        return tuple(globs)


def _options(rule: RuleKeys, folder: Path) -> FileOptions:
    parts: list[Text | PreludeText] = _listed(rule.prelude)
    return FileOptions(
        tuple(_existing(name, folder, "folder") for name in _listed(rule.include)),
        tuple(
            each.text if isinstance(each, PreludeText) else _existing(each, folder, "file")
            for each in parts
        ),
        tuple(map(_warning, _listed(rule.allow))),
        None if rule.defines is None else _define_sets(_listed(rule.defines)),
        None if rule.replace is None else _replacements(rule.replace),
        rule.preprocessor,
        rule.stage,
        rule.target_env,
        _profile(rule.profile, folder),
    )


def _listed(value: T | list[T]) -> list[T]:
    return value if isinstance(value, list) else [value]


def _inside(name: Text, folder: Path) -> Path:
    """The path that a name stands for, which must lie under the folder of the settings.

    Settings may come with a stranger's pull request, so they can reach nothing else.
    """
    if not name.isprintable() or len(name) > limits.GLOB_LENGTH:
        raise ShadergenError("this is not a path", name.where)
    path = absolute(folder / name)
    if not Path(os.path.realpath(path)).is_relative_to(folder):
        raise ShadergenError(f"`{name}` lies outside the folder of the settings", name.where)
    return path


def _existing(name: Text, folder: Path, kind: str) -> Path:
    path = _inside(name, folder)
    if not (os.path.isdir if kind == "folder" else os.path.isfile)(path):
        raise ShadergenError(f"there is no {kind} `{name}`", name.where)
    return path


def _profile(name: Text | None, folder: Path) -> Profile | None:
    if name is None:
        return None
    if is_profile_file(name):
        _existing(name, folder, "file")
    return load_profile(name, folder)


def _warning(name: Text) -> str:
    if name not in (*WARNING_NAMES, "all"):
        tail = suggest(name, WARNING_NAMES) or f"; the warnings are {', '.join(WARNING_NAMES)}"
        raise ShadergenError(f"unknown warning `{name}`{tail}", name.where)
    return str(name)


def _define_sets(sets: list[dict[Text, Text | None]]) -> tuple[Mapping[str, str], ...]:
    first = next((name for macros in sets for name in macros), None)
    if first and len(sets) > limits.DEFINE_SETS:
        message = f"there are more sets of macros than the limit of {limits.DEFINE_SETS:,}"
        raise LimitError(message, first.where)
    distinct = {tuple(macros.items()): None for macros in map(plain_macros, sets)}
    return tuple(map(dict, distinct))


def _replacements(pairs: dict[Text, Text]) -> Mapping[str, str]:
    for old, new in pairs.items():
        if not old or "\n" in old + new:
            raise ShadergenError("`replace` takes text within one line, on both sides", old.where)
        if len(pairs) > limits.NAMES:
            raise LimitError(f"`replace` is past the limit of {limits.NAMES:,} entries", old.where)
    return {str(old): str(new) for old, new in pairs.items()}
