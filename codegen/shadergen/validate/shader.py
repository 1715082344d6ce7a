"""What goes into a validator, and what comes out."""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec

from shadergen.diagnostics import Diagnostic, Location
from shadergen.languages import DEFAULT_TARGET_ENV, Dialect, Language
from shadergen.pack.manifest import Limits
from shadergen.render.comments import without_wgsl_comments
from shadergen.spirv.reflection import Reflection
from shadergen.toolchain import process
from shadergen.toolchain.process import Finished, ToolFault

# The name under which a compiler's own warnings are shown.
COMPILER_WARNING = "compiler"

_SHADERS_A_TIME_LIMIT = 100
_BLAMES_THE_VERSION = re.compile(
    r"SPIR-V (binary )?version|SPIR-V 1\.\d|Vulkan 1\.\d", re.IGNORECASE
)
_WGSL_ENTRY_POINT = re.compile(r"@\s*(compute|vertex|fragment)\b[^{;]{0,1000}?\bfn\s+(\w+)")


@dataclass(frozen=True)
class Shader:
    """A shader to validate. The `text` of SPIR-V is its bytes in hex.

    WGSL with a `dialect` goes only to that compiler. `bindings` holds (group, binding, WebGPU
    buffer type), where a spec declares them. A `loose` shader is no pass of a pack, so it need
    not be one compute pipeline. `target_env` is the Vulkan that GLSL and SPIR-V are for.
    With an `entry_point`, WGSL is reflected for that one alone. With `measured`, Tint is made to
    give its figures even where they are within its limits.
    """

    language: Language
    text: str
    label: str = field(compare=False)
    stage: str = "comp"
    constants: tuple[tuple[str, float], ...] = ()
    bindings: tuple[tuple[int, int, str], ...] | None = None
    loose: bool = False
    dialect: Dialect | None = None
    target_env: str = DEFAULT_TARGET_ENV
    entry_point: str | None = None
    measured: bool = False

    @property
    def validators(self) -> tuple[str, ...]:
        """The validators that it needs."""
        return (self.dialect,) if self.dialect else self.language.validators

    def entry_points(self) -> dict[str, str]:
        """The stage of each entry point of valid WGSL, by its name."""
        found = _WGSL_ENTRY_POINT.findall(without_wgsl_comments(self.text))
        return {name: stage for stage, name in found}

    @property
    def only_draws(self) -> bool:
        """Whether this is WGSL whose entry points are all vertex or fragment shaders."""
        stages = self.entry_points().values() if self.language == Language.WGSL else ()
        return bool(stages) and "compute" not in stages


class ToolMessage(msgspec.Struct):
    """What a tool said of a shader: an error or, with a `warning` name, a warning.

    Each of `notes` is a line of the shader, or 0, and what the tool added about it.
    `device_limit` marks an error that a device with wider limits than WebGPU's would not give.
    """

    message: str
    tool: str
    line: int = 0
    column: int = 0
    warning: str | None = None
    notes: list[tuple[int, str]] = []
    device_limit: bool = False

    @property
    def needs_newer_vulkan(self) -> bool:
        """Whether glslang or spirv-val blames the version that the shader was compiled for."""
        return not self.warning and bool(_BLAMES_THE_VERSION.search(self.message))

    def diagnostic(self, origin: Callable[[int, int], Location]) -> Diagnostic:
        """The message as users see it. `origin` leads from the shader to what they wrote."""
        notes = [f"{origin(line, 0)}: {text}" if line else text for line, text in self.notes]
        label = self.warning or self.tool
        return Diagnostic(f"{self.message} ({label})", origin(self.line, self.column), tuple(notes))


class ValidationResult(msgspec.Struct):
    """What validators made of a shader.

    `measured_limits` holds Tint's figures, which it gives for a pipeline that is past one of
    WebGPU's default limits, and with its `workgroup_size` for a shader that is `measured`.
    """

    messages: list[ToolMessage] = []
    spirv: bytes = b""
    reflection: Reflection | None = None
    measured_limits: Limits | None = None
    workgroup_size: tuple[int, int, int] | None = None

    @property
    def error(self) -> ToolMessage | None:
        return next(iter(self.errors), None)

    @property
    def errors(self) -> list[ToolMessage]:
        return [each for each in self.messages if not each.warning]


Results = Mapping[Shader, ValidationResult]


class ValidatorFault(Exception):
    """A tool misbehaved while it held this shader."""

    def __init__(self, tool: str, shader: Shader, fault: ToolFault) -> None:
        super().__init__(tool)
        self.error = fault.as_error(tool, shader.label)


@dataclass(frozen=True)
class Batch:
    """Shaders that share one process, in a folder of their own.

    The batch's thread holds `turn`, and lends it to the other threads while a tool runs.
    """

    shaders: Sequence[Shader]
    folder: Path
    cancel: threading.Event
    turn: threading.Lock

    def write(self, index: int, suffix: str) -> str:
        name = f"{index}.{suffix}"
        (self.folder / name).write_bytes(self.shaders[index].text.encode())
        return name

    def run(self, command: Sequence[str], *, silent: bool = False) -> Finished:
        """Run a tool. A `silent` one shows no progress, so its time limit grows with the batch."""
        spans = math.ceil(len(self.shaders) / _SHADERS_A_TIME_LIMIT) if silent else 1
        self.turn.release()
        try:
            return process.run(command, self.folder, process.tool_timeout() * spans, self.cancel)
        finally:
            self.turn.acquire()


class Validator(Protocol):
    """A tool that checks a batch of shaders."""

    @property
    def identity(self) -> object:
        """All that a result depends on, apart from the shader."""

    @property
    def batch_sizes(self) -> tuple[int, int]:
        """The fewest shaders that are worth a process, and the most that one should get."""

    def check(self, batch: Batch) -> list[ValidationResult]: ...
