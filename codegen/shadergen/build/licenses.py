"""The licence that travels with an op: beside its spec, or else one folder up."""

from __future__ import annotations

from pathlib import Path

from shadergen.diagnostics import Diagnostic, Location
from shadergen.files import OutsideError
from shadergen.spec.load import OpSpec

LICENSE = "license"

_NAMES = [
    f"{stem}{end}" for stem in ("LICENSE", "LICENCE", "COPYING") for end in ("", ".txt", ".md")
]


def find_license(op: OpSpec) -> tuple[Path | None, list[Diagnostic]]:
    """The licence file, and a warning for each link to one that could not be followed."""
    folders = list(op.path.parents[:2])
    warnings: list[Diagnostic] = []
    for folder in folders:
        for name in _NAMES:
            try:
                if found := op.inputs.find(name, [folder], [*folders, *op.folders]):
                    return found, warnings
                if (folder / name).is_symlink() and not (folder / name).exists():
                    message = f"this link leads nowhere, so the pack lacks it ({LICENSE})"
                    warnings.append(Diagnostic(message, Location(folder / name)))
            except OutsideError:
                message = f"this link leads out of the project, so the pack lacks it ({LICENSE})"
                advice = "replace it with a copy, or add its target's folder with -I"
                warnings.append(Diagnostic(message, Location(folder / name), (advice,)))
    return None, warnings
