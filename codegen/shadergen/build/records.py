"""The manifest's records of a validated variant, and the files that they name."""

from __future__ import annotations

from shadergen.build.needs import Needs
from shadergen.build.validation import ValidatedPass, ValidatedVariant
from shadergen.files import sha256
from shadergen.languages import Dialect, Language
from shadergen.pack import manifest
from shadergen.spec.tensors import records


class FileStore:
    """An op's shader files. Each is stored once, under the name of the first pass that has it."""

    def __init__(self, op: str) -> None:
        self._op = op
        self._files: dict[tuple[Language, str, bytes], manifest.File] = {}

    def add(self, language: Language, stem: str, data: bytes, ending: str = "") -> manifest.File:
        key = (language, ending, data)
        if key not in self._files:
            path = f"{language}/{self._op}/{stem}{ending or language.suffix}"
            self._files[key] = manifest.File(path, sha256(data))
        return self._files[key]

    def contents(self) -> dict[str, bytes]:
        return {file.path: data for (_, _, data), file in self._files.items()}


def variant_record(variant: ValidatedVariant, needs: Needs, store: FileStore) -> manifest.Variant:
    resolved, config = variant.resolved, variant.resolved.config
    several = len(config.kernel.passes) > 1 or len(variant.passes) > 1
    passes = [_pass_record(step, config.id, several, store) for step in variant.passes]
    return manifest.Variant(
        id=config.id,
        kernel=str(config.kernel.name),
        axes=config.axes,
        tunables=config.tunables,
        features=needs.features,
        limits=needs.limits,
        requires=resolved.requires,
        when=resolved.when,
        let=resolved.let,
        inputs=records(resolved.tensors.inputs),
        outputs=records(resolved.tensors.outputs),
        scratch=records(resolved.tensors.scratch),
        passes=passes,
        spirv_features=needs.spirv_features,
        tint_features=needs.tint_features,
        naga_features=needs.naga_features,
        optional=resolved.optional,
        makers=resolved.makers,
    )


def _pass_record(
    step: ValidatedPass, variant: str, one_of_several: bool, store: FileStore
) -> manifest.Pass:
    resolved, interface = step.rendered.resolved, step.interface
    overrides = resolved.constants if step.rendered.shader(Language.WGSL) else {}
    return manifest.Pass(
        name=resolved.name,
        files=_files(step, f"{variant}.{resolved.name}" if one_of_several else variant, store),
        bindings=interface.bindings,
        params=interface.params,
        constants=interface.constants,
        overrides={str(name): float(value) for name, value in overrides.items()},
        workgroup_size=interface.workgroup_size,
        let=resolved.let,
        workgroups=resolved.workgroups,
        indirect=resolved.indirect and str(resolved.indirect),
        subgroup_size=resolved.subgroup_size,
        stage=next((each.stage for each in step.results if each.stage != "comp"), None),
        zero_workgroup_memory=resolved.zero_workgroup_memory,
    )


def _files(step: ValidatedPass, stem: str, store: FileStore) -> manifest.Files:
    files = {}
    for shader, result in step.results.items():
        text = shader.text.encode()
        if shader.language == Language.GLSL:
            files["glsl"] = store.add(Language.GLSL, stem, text, f".{shader.stage}")
            ending = "" if shader.stage == "comp" else f".{shader.stage}.spv"
            files["spirv"] = store.add(Language.SPIRV, stem, result.spirv, ending)
        elif shader.dialect == Dialect.NAGA:
            files["wgsl_naga"] = store.add(Language.WGSL, stem, text, ".naga.wgsl")
        elif shader.dialect == Dialect.TINT and "wgsl_naga" not in files:
            files["wgsl_tint"] = store.add(Language.WGSL, stem, text, ".tint.wgsl")
        else:
            files["wgsl"] = store.add(Language.WGSL, stem, text)
    return manifest.Files(**files)
