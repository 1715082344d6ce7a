"""The units of work of `shadergen test`, and what comes back from each."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shadergen.diagnostics import Location
from shadergen.harness.calls.planning import Call
from shadergen.languages import Language

SANITIZER = "sanitizer"
# Who is at work while a call's inputs and expected outputs are made.
REFERENCE = "the reference"
# The shaders that each driver's back end runs. The sanitizer runs both.
LANGUAGES = {"webgpu": Language.WGSL, "vulkan": Language.SPIRV}

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Task:
    """One variant, in one language, on one back end.

    A sanitizer's task is `brief` where it only goes along with a driver's, and takes a few calls.
    """

    spec: Path
    op: str
    variant: str
    backend: str
    language: Language
    calls: list[Call]
    brief: bool = False

    @property
    def source_language(self) -> Language:
        return Language.GLSL if self.language == Language.SPIRV else self.language


@dataclass(frozen=True)
class Report:
    """How a task ended. It is `skipped` where the back end cannot run the variant.

    A finding of the sanitizer has its kind in `finding`, its accesses in `notes`, and in `mistake`
    a key that is equal for all the variants in which one mistake shows. `too_large` counts the
    calls that the sanitizer left out for their size, and `refused` says why the device could not
    take each call that it left out. `lax` names the outputs for which zeros would have passed
    every call. A `cached` one is that of an earlier run.
    """

    status: Status
    message: str = ""
    call: str = ""
    calls: int = 0
    seconds: float = 0.0
    device: str = ""
    where: Location | None = None
    notes: tuple[str, ...] = ()
    finding: str | None = None
    mistake: str | None = None
    too_large: int = 0
    refused: tuple[str, ...] = ()
    lax: tuple[str, ...] = ()
    cached: bool = False


@dataclass(frozen=True)
class Setup:
    """What all the tasks of a run share. With `reuse`, one that has passed before is not run."""

    pack: Path
    include: tuple[Path, ...]
    device: str | None
    seed: int
    reuse: bool = True
