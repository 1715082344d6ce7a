"""The keys of `.shadergen.yaml`. `shadergen schema settings` prints them as a JSON Schema."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from shadergen.languages import GLSL_STAGES, TARGET_ENVS
from shadergen.spec.convert import PlainText, Section, Word

if TYPE_CHECKING:
    Stage = str
    TargetEnv = str
else:
    Stage, TargetEnv = Literal[GLSL_STAGES], Literal[TARGET_ENVS]

Words = Word | list[Word]
Macros = dict[Word, PlainText | None]


def _doc(text: str) -> Meta:
    return Meta(description=text)


class PreludeText(Section, kw_only=True):
    """A prelude that is written in the settings."""

    text: Word


class RuleKeys(Section, kw_only=True):
    """A rule: globs that choose files, and the options to check those files with."""

    files: Annotated[Words, _doc("Globs, from the folder of the settings.")]
    include: Annotated[Words, _doc("More folders to look in for includes.")] = []
    prelude: Annotated[
        Word | PreludeText | list[Word | PreludeText],
        _doc("Put before the file, after its #version."),
    ] = []
    allow: Annotated[Words, _doc("Warnings to turn off.")] = []
    defines: Annotated[
        Macros | list[Macros] | None, _doc("Sets of macros. The file is checked once for each.")
    ] = None
    replace: Annotated[
        dict[Word, PlainText] | None,
        _doc("Placeholders, and the text that the host puts for each."),
    ] = None
    preprocessor: Annotated[Literal["c", "wesl", "none"] | None, _doc("For WGSL.")] = None
    stage: Annotated[Stage | None, _doc("For GLSL whose name does not tell.")] = None
    target_env: Annotated[TargetEnv | None, _doc("The Vulkan to compile GLSL for.")] = None
    profile: Annotated[Word | None, _doc("Device limits: a name or a file.")] = None


class CheckKeys(Section, kw_only=True):
    """The settings of `shadergen check`."""

    exclude: Annotated[Words, _doc("Globs of files that are not checked.")] = []
    baseline: Annotated[Word | None, _doc("A file of known findings.")] = None
    rules: list[RuleKeys] = []


class SettingsKeys(Section, kw_only=True):
    """A project's shadergen settings."""

    profile: Annotated[Word | None, _doc("Device limits: a name or a file.")] = None
    check: CheckKeys | None = None
