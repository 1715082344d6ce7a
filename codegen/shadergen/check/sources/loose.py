"""Shader files that belong to no pack, and that no spec adopts."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shadergen import limits
from shadergen.check.report import UNUSED_SETTING, CheckReport
from shadergen.check.settings.rules import FileOptions
from shadergen.check.sources.checked_file import CheckedFile
from shadergen.check.sources.discover import FoundFiles
from shadergen.check.sources.foreign_syntax import name_foreign_syntax
from shadergen.check.sources.kinds import FileKind, head
from shadergen.check.sources.targets import target_of_module
from shadergen.check.sources.wesl import WeslFile, is_wesl
from shadergen.check.sources.wgsl import checked_wgsl
from shadergen.diagnostics import LimitError, Location, ShadergenError, shown
from shadergen.files import Inputs
from shadergen.languages import Language
from shadergen.render.plain import PlainFile, PlainGlsl, PlainWgsl
from shadergen.render.stages import first_target, named_stage, stage_of
from shadergen.validate.profiles import WEBGPU
from shadergen.validate.shader import Shader

_MAIN = re.compile(r"\bmain\b")
_ENTRY_POINT = re.compile(r"@\s*(compute|vertex|fragment)\b")


@dataclass
class LooseReader:
    """Reads loose files. `included` gathers the real paths of all that some shader includes."""

    found: FoundFiles
    options: Callable[[Path], FileOptions]
    report: CheckReport
    included: set[Path] = field(default_factory=set)
    wesl: list[WeslFile] = field(default_factory=list)
    _opened: dict[Path, PlainGlsl | PlainWgsl | WeslFile | bytes] = field(default_factory=dict)
    _included_by_specs: set[Path] = field(default_factory=set)

    def read(self, paths: list[Path]) -> list[CheckedFile]:
        """The files to validate, but for those in WESL, which are left in `wesl` to be linked."""
        opened, self._included_by_specs = self._opened, set(self.included)
        for path in paths:
            try:
                opened[path] = self._open(path)
            except ShadergenError as error:
                self._fail(path, error)
        checked_files, size = [], 0
        for path, file in opened.items():
            try:
                for checked in self._variants(path, file):
                    checked_files.append(checked)
                    size += sum(len(shader.text) for shader in checked.shaders)
                    if size > limits.RENDERED_BYTES:
                        break
            except ShadergenError as error:
                self._fail(path, error)
            if size > limits.RENDERED_BYTES:
                most = f"{limits.RENDERED_BYTES >> 20} MiB"
                raise LimitError(f"this check is past the limit of {most} of text", Location(path))
        return checked_files

    @functools.cached_property
    def _in_force(self) -> set[Path]:
        """The real paths of the files that are included outside any branch that is never taken."""
        found = set(self._included_by_specs)
        for path, file in self._opened.items():
            if isinstance(file, PlainGlsl) and (others := file.files - {path}):
                # glslang will report a directive that cannot be read.
                with contextlib.suppress(ShadergenError):
                    sets = self.options(path).defines or ({},)
                    others &= set[Path]().union(*map(file.files_in_force, sets))
                found.update(each.resolve() for each in others)
        return found

    def _open(self, path: Path) -> PlainGlsl | PlainWgsl | WeslFile | bytes:
        if not self.found.may_read(path):
            message = "this is a link that leads outside the search folders; add its own with -I"
            raise ShadergenError(message, Location(path))
        kind, options, inputs = self.found.files[path], self.options(path), Inputs()
        if kind is FileKind.SPIRV:
            return _read_module(path)
        # A prelude may match its own rule.
        prelude = tuple(options.prelude)
        prelude = prelude[: prelude.index(path)] if path in prelude else prelude
        roots = list(self.found.readable)
        file = PlainFile(path, options.include, roots, prelude, options.replace or {})
        try:
            if kind is FileKind.GLSL:
                return PlainGlsl(file, inputs)
            if is_wesl(path, inputs.read(path), options.preprocessor):
                return WeslFile(path, options)
            return PlainWgsl(file, inputs, preprocess=options.preprocessor == "c")
        finally:
            read = {Path(name) for name, digest in inputs.seen.items() if digest}
            self.included |= {each.resolve() for each in read} - {path.resolve()}
            self.report.inputs |= set(map(Path, inputs.seen))

    def _variants(
        self, path: Path, file: PlainGlsl | PlainWgsl | WeslFile | bytes
    ) -> Iterator[CheckedFile]:
        options = self.options(path)
        profile, included = options.profile or WEBGPU, path.resolve() in self.included
        if isinstance(file, WeslFile):
            self.wesl.append(file)
        elif isinstance(file, bytes):
            target = options.target_env or target_of_module(file)
            shader = Shader(Language.SPIRV, file.hex(), shown(path), loose=True, target_env=target)
            whole, is_open = Location(path), not options.target_env
            yield CheckedFile(path, [shader], lambda *_: whole, profile, open_target=is_open)
        elif isinstance(file, PlainGlsl):
            yield from self._glsl(path, file, options, included)
        elif included and not _ENTRY_POINT.search(file.code):
            self.report.include_only.append(path)
        else:
            yield from self._wgsl(path, file, options)

    def _glsl(
        self, path: Path, file: PlainGlsl, options: FileOptions, included: bool
    ) -> Iterator[CheckedFile]:
        stage, sets = stage_of(path, file.code, options.stage), options.defines or ({},)
        has_main = any(map(_MAIN.search, [file.code, *(v for each in sets for v in each.values())]))
        if included and has_main and not file.versioned:
            included = path.resolve() in self._in_force
        if _is_header(path, file, stage, has_main, included):
            self.report.include_only.append(path)
            return
        if stage is None:
            advice = (
                f"name it {path.stem}.vert.glsl or the like, add `#pragma shader_stage(...)`, "
                "or give it a rule with `stage`"
            )
            raise ShadergenError("cannot tell this shader's stage", Location(path), [advice])
        target, profile = options.target_env or first_target(stage), options.profile or WEBGPU
        for defines in sets:
            source = file.source(defines)
            shader = Shader(
                Language.GLSL, source.text, shown(path), stage, loose=True, target_env=target
            )
            label = defines if len(sets) > 1 else {}
            yield CheckedFile(path, [shader], source.origin, profile, label, not options.target_env)

    def _wgsl(self, path: Path, file: PlainWgsl, options: FileOptions) -> Iterator[CheckedFile]:
        sets = options.defines or ({},)
        if options.preprocessor != "c":
            self._say_defines_are_unused(path, file, {name for each in sets for name in each})
            sets = ({},)
        for defines in sets:
            label = defines if len(sets) > 1 else {}
            try:
                source = file.source(defines)
            except LimitError:
                raise
            except ShadergenError as error:
                self._fail(path, error, label)
            else:
                yield checked_wgsl(path, source, options.profile or WEBGPU, label, self.report)

    def _say_defines_are_unused(self, path: Path, file: PlainWgsl, names: set[str]) -> None:
        """Remark on macros that WGSL does not get, and warn only if the file names one.

        In a folder of both languages, macros are usually meant for the GLSL alone.
        """
        if not names:
            return
        self.report.remark(path, "checked without macros, which WGSL needs `preprocessor: c` for")
        if used := sorted(names.intersection(re.findall(r"\w+", file.code))):
            message = f"the macro `{used[0]}` is not applied to WGSL without `preprocessor: c`"
            self.report.warn(UNUSED_SETTING, message, Location(path))

    def _fail(
        self, path: Path, error: ShadergenError, defines: Mapping[str, str] | None = None
    ) -> None:
        first, kind = error.diagnostics[0], self.found.files[path]
        if kind is not FileKind.SPIRV and self.found.may_read(path):
            language, replace = kind.name.lower(), self.options(path).replace
            first = name_foreign_syntax(path, language, first, replace, preprocessed=True) or first
        self.report.add(first, shader=path, defines=defines)


def _is_header(
    path: Path, file: PlainGlsl, stage: str | None, has_main: bool, included: bool
) -> bool:
    """Whether GLSL is only a piece of other shaders.

    Headers may be named `.comp`, and may hold `#version` or `main`, but hardly both.
    """
    if included:
        return not (has_main and file.versioned)
    named_as_a_shader = named_stage(path) or path.suffix.lower() != ".glsl"
    return not (has_main or named_as_a_shader or (file.versioned and stage))


def _read_module(path: Path) -> bytes:
    if not os.access(path, os.R_OK) or not path.is_file():
        raise ShadergenError("cannot read this file", Location(path))
    if path.stat().st_size > limits.PACK_FILE_BYTES:
        message = f"this file is over the size limit of {limits.PACK_FILE_BYTES:,} bytes"
        raise LimitError(message, Location(path))
    module = head(path, path.stat().st_size)
    if module.startswith(b"version https://git-lfs"):
        raise ShadergenError("this is a Git LFS pointer; run `git lfs pull`", Location(path))
    return module
