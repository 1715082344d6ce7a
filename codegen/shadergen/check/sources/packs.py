"""A pack's files, held against its manifest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, counted, shown
from shadergen.features import target_env_of
from shadergen.files import read_text
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import MANIFEST, File, Op, Pass
from shadergen.pack.plan import exceeded_limit
from shadergen.pack.reader import Pack
from shadergen.render.stages import named_stage
from shadergen.validate.profiles import PROFILES, Profile, profile_of
from shadergen.validate.shader import Shader


@dataclass
class OpenedPack:
    """A pack's files, ready to check.

    `listed` holds every file that the manifest names, sound or not.
    """

    checked_files: list[CheckedFile] = field(default_factory=list)
    listed: set[Path] = field(default_factory=set)
    errors: list[Diagnostic] = field(default_factory=list)


def open_pack(folder: Path, flags: FileOptions) -> OpenedPack:
    """Verify a pack's manifest and every hash, and read its shaders.

    Unless a flag says otherwise, a pack is held to its own profile, and each variant to its own
    version of Vulkan.
    """
    pack = Pack(folder)
    opened, where = OpenedPack(), Location(folder / MANIFEST)
    profile = flags.profile or profile_of(pack.manifest)
    if profile is None:
        message = f"the profile `{pack.manifest.profile}` is unknown; give --profile"
        raise ShadergenError(message, where)
    for name, op in pack.manifest.ops.items():
        opened.errors += _too_large(name, op, profile, where)
        files = {(file.path, file.sha256): file for file in op.files()}
        sound = set()
        for key, file in files.items():
            opened.listed.add(folder / file.path)
            try:
                pack.read(file)
                sound.add(key)
            except ShadergenError as error:
                opened.errors += error.diagnostics
        uses: dict[_Use, Profile] = {}
        for variant in op.variants:
            target = flags.target_env or target_env_of(variant.spirv_features)
            files_of_passes = (each for step in variant.passes for each in _files_of(step))
            for shipped, language, dialect, constants in files_of_passes:
                if shipped and (shipped.path, shipped.sha256) in sound:
                    use = _Use(shipped.path, language, dialect, constants, target)
                    uses[use] = uses.get(use, PROFILES["none"]) if variant.optional else profile
        ordered = sorted(uses, key=lambda use: use.path)
        own = [_checked_file(folder / use.path, use, uses[use]) for use in ordered]
        twinned = _twinned(op, {use.path: each for use, each in zip(ordered, own, strict=True)})
        opened.checked_files += [
            replace(each, linted_elsewhere=each.path in twinned) for each in own
        ]
    return opened


def _twinned(op: Op, files: Mapping[str, CheckedFile]) -> set[Path]:
    """The WGSL whose warnings another file of its pass will get.

    A translation starts with the banner of the template that it was made from.
    """
    found = set()
    for own in (step.files for variant in op.variants for step in variant.passes):
        glsl, naga, both = (
            each and files.get(each.path) for each in (own.glsl, own.wgsl_naga, own.wgsl)
        )
        banner = glsl.shaders[0].text.partition("\n")[0] if glsl else ""
        found |= {each.path for each in (naga, both) if each and ".wgsl.jinja" in banner}
        found |= {both.path} if naga and both else set()
    return found


_Constants = tuple[tuple[str, float], ...]


class _Use(NamedTuple):
    """A file of the pack, as one pass has it compiled."""

    path: str
    language: Language
    dialect: Dialect | None
    constants: _Constants
    target_env: str


def _files_of(step: Pass) -> list[tuple[File | None, Language, Dialect | None, _Constants]]:
    files, overrides = step.files, tuple(step.overrides.items())
    constants = tuple((str(each.id), each.value) for each in step.constants)
    return [
        (files.wgsl_naga, Language.WGSL, Dialect.NAGA, overrides),
        (files.wgsl, Language.WGSL, Dialect.TINT if files.wgsl_naga else None, overrides),
        (files.wgsl_tint, Language.WGSL, Dialect.TINT, overrides),
        (files.glsl, Language.GLSL, None, constants),
        (files.spirv, Language.SPIRV, None, ()),
    ]


def _checked_file(path: Path, use: _Use, profile: Profile) -> CheckedFile:
    shader = Shader(
        use.language,
        path.read_bytes().hex() if use.language == Language.SPIRV else read_text(path),
        shown(path),
        named_stage(path) or "comp",
        constants=use.constants,
        dialect=use.dialect,
        target_env=use.target_env,
    )
    shader = replace(shader, loose=shader.only_draws)
    return CheckedFile(path, [shader], lambda line, _: Location(path, line), profile)


def _too_large(name: str, op: Op, profile: Profile, where: Location) -> list[Diagnostic]:
    reasons = {
        variant.id: exceeded_limit(variant.limits, profile.limits)
        for variant in op.variants
        if not variant.optional
    }
    past = [f"{variant} {reason}" for variant, reason in reasons.items() if reason]
    message = f"the profile `{profile}` cannot run {counted(len(past), 'variant')} of {name}"
    return [Diagnostic(message, where, (past[0],))] if past else []
