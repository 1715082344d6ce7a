"""A pack's files, held against its manifest."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from shadergen.check.subject import Subject
from shadergen.diagnostics import Diagnostic, Location, ShadergenError, counted, shown
from shadergen.files import read_text
from shadergen.pack.manifest import MANIFEST, File, Op, Pass
from shadergen.pack.plan import excess
from shadergen.pack.reader import Pack
from shadergen.validate.profiles import PROFILES
from shadergen.validate.verdict import Shader


@dataclass
class Opened:
    """`listed` holds every file that the manifest names, sound or not."""

    subjects: list[Subject] = field(default_factory=list)
    listed: set[Path] = field(default_factory=set)
    errors: list[Diagnostic] = field(default_factory=list)


def open_pack(folder: Path, profile: str | None) -> Opened:
    """Verify the schema and every hash. With no `profile`, the pack is held to its own."""
    pack, opened = Pack(folder), Opened()
    where = Location(folder / MANIFEST)
    profile = profile or pack.manifest.profile
    if profile not in PROFILES:
        raise ShadergenError(f"the profile `{profile}` is unknown; give --profile", where)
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
        uses = {
            (file.path, form, constants)
            for variant in op.variants
            for step in variant.passes
            for form, file, constants in _forms(step)
            if (file.path, file.sha256) in sound
        }
        for path, form, constants in sorted(uses):
            opened.subjects.append(_subject(folder / path, form, constants, profile))
    return opened


_Constants = tuple[tuple[str, float], ...]


def _forms(step: Pass) -> list[tuple[str, File, _Constants]]:
    files, overrides = step.files, tuple(step.overrides.items())
    constants = tuple((str(each.id), each.value) for each in step.constants)
    forms = [
        ("naga", files.wgsl_naga, overrides),
        ("tint" if files.wgsl_naga else "wgsl", files.wgsl, overrides),
        ("glsl", files.glsl, constants),
        ("spirv", files.spirv, ()),
    ]
    return [(form, file, values) for form, file, values in forms if file]


def _subject(path: Path, form: str, constants: _Constants, profile: str) -> Subject:
    text = path.read_bytes().hex() if form == "spirv" else read_text(path)
    shader = Shader(form, text, shown(path), constants=constants)
    return Subject(path, [shader], lambda line, _: Location(path, line), profile)


def _too_large(name: str, op: Op, profile: str, where: Location) -> list[Diagnostic]:
    reasons = {variant.id: excess(variant.limits, PROFILES[profile]) for variant in op.variants}
    past = [f"{variant} {reason}" for variant, reason in reasons.items() if reason]
    message = f"the profile `{profile}` cannot run {counted(len(past), 'variant')} of {name}"
    return [Diagnostic(message, where, (past[0],))] if past else []
