"""What a build is asked to do, and what it remembers of each op."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from shadergen.diagnostics import Diagnostic, Location
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.request import VariantNames, VariantRequest
from shadergen.validate.tools import ValidationOptions


@dataclass(frozen=True)
class BuildOptions:
    """All that can change a pack's bytes, apart from files and tools."""

    request: VariantRequest = field(default_factory=VariantRequest)
    layout: BindingLayout = field(default_factory=BindingLayout)
    checks: ValidationOptions = field(default_factory=ValidationOptions)
    include: tuple[Path, ...] = ()
    tuning_files: tuple[Path, ...] = ()


class CachedWarning(msgspec.Struct):
    """A warning, in a form that the cache can hold."""

    name: str
    message: str
    path: str
    line: int
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, warning: Diagnostic) -> CachedWarning:
        assert warning.where is not None
        return cls(
            name, warning.message, str(warning.where.path), warning.where.line, warning.notes
        )

    def diagnostic(self) -> Diagnostic:
        return Diagnostic(self.message, Location(Path(self.path), self.line), self.notes, "warning")


class BuiltOp(msgspec.Struct):
    """One spec's share of a pack. `entry` is its JSON in the manifest."""

    name: str
    line: int
    entry: bytes
    files: dict[str, str]
    inputs: dict[str, str | None]
    validators: list[str]
    tools: dict[str, tuple[str, str]]
    variant_names: VariantNames
    variants: int
    left_out: dict[str, str]
    warnings: list[CachedWarning]
