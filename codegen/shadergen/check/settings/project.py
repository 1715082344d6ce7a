"""A project's settings, and what they say of each file."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from shadergen.check.settings.globs import Glob, GlobIndex
from shadergen.check.settings.rules import FileOptions, Rule, merged
from shadergen.files import path_from
from shadergen.validate.profiles import Profile


@dataclass(frozen=True)
class Settings:
    """A project's settings. Where there is no file, `path` is None and no rule applies."""

    path: Path | None = None
    profile: Profile | None = None
    exclude: Sequence[Glob] = ()
    baseline: Path | None = None
    rules: Sequence[Rule] = ()

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path.cwd()

    def excludes(self, path: Path) -> bool:
        return bool(self.exclude and self._exclude_index.matching(self._names(path)))

    def options(self, path: Path) -> FileOptions:
        """What the rules that match a file add up to."""
        own = [self.rules[rule].options for rule, _ in self._matches(path)]
        return merged([FileOptions(profile=self.profile), *own])

    def gives_stage(self, path: Path) -> bool:
        """Whether a rule with a `stage` picks this file out by name, which makes it a shader."""
        return self._has_stages and any(
            self.rules[rule].options.stage and glob.matches_by_name(self._names(path))
            for rule, glob in self._matches(path)
        )

    def unmatched_globs(self, paths: Iterable[Path]) -> list[Glob]:
        """The rules' globs that match none of these paths. It stops once all have matched."""
        unmatched = dict.fromkeys(glob for _, glob in self._rule_globs)
        for path in paths if unmatched else ():
            for _, glob in self._matches(path):
                unmatched.pop(glob, None)
            if not unmatched:
                break
        return list(unmatched)

    def _names(self, path: Path) -> list[str]:
        """The parts of a path as globs see them. There are none outside the settings' folder."""
        relative = path_from(self.folder, path)
        return [unicodedata.normalize("NFC", part) for part in relative.parts] if relative else []

    def _matches(self, path: Path) -> list[tuple[int, Glob]]:
        """Each glob of the rules that matches a file, after the position of its rule."""
        names = self._names(path) if self.rules else []
        return [self._rule_globs[position] for position in self._rule_index.matching(names)]

    @functools.cached_property
    def _rule_globs(self) -> list[tuple[int, Glob]]:
        return [(position, glob) for position, rule in enumerate(self.rules) for glob in rule.globs]

    @functools.cached_property
    def _rule_index(self) -> GlobIndex:
        return GlobIndex([glob for _, glob in self._rule_globs])

    @functools.cached_property
    def _exclude_index(self) -> GlobIndex:
        return GlobIndex(self.exclude)

    @functools.cached_property
    def _has_stages(self) -> bool:
        return any(rule.options.stage for rule in self.rules)
