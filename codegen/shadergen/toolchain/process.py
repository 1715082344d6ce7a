"""Running an outside tool that may crash, flood its output or never end."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from shadergen import limits
from shadergen.diagnostics import ShadergenError
from shadergen.files import naming
from shadergen.toolchain.termination import ending_with_shadergen

_LOG = "output.log"
_POLL_SECONDS = 0.1
# The tools allocate and free many small objects for each shader. These settings let glibc keep
# that memory for the next one, in huge pages. Other C libraries ignore them.
_ALLOCATOR = "glibc.malloc.top_pad=16777216:glibc.malloc.hugetlb=1"


class ToolFault(ShadergenError):
    """The tool misbehaved, so it gave no result. `str()` continues a sentence about it."""

    def __init__(self, what: str, output: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.output = output

    def __str__(self) -> str:
        return self.what

    def as_error(self, tool: str, subject: str) -> ShadergenError:
        """The error for users, which names what the tool was given and quotes its first lines."""
        notes = [f"> {line[:200]}" for line in self.output.strip().splitlines()[:5]]
        return ShadergenError(f"{tool} {self} on {subject}", notes=notes)


@dataclass(frozen=True)
class Finished:
    """A tool's exit status, and all that it printed."""

    status: int
    output: str


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for a tool to run in. A full disk there is reported with its path."""
    with tempfile.TemporaryDirectory(prefix="shadergen-") as name, naming(Path(name)):
        yield Path(name)


def tool_timeout() -> float:
    """How many seconds a tool may go without a sign of progress."""
    chosen = os.environ.get("SHADERGEN_TOOL_TIMEOUT") or str(limits.TOOL_SECONDS)
    with contextlib.suppress(ValueError):
        if float(chosen) > 0:
            return float(chosen)
    raise ShadergenError(f"SHADERGEN_TOOL_TIMEOUT is `{chosen}`, not a number of seconds")


def run(
    command: Sequence[str],
    folder: Path,
    seconds: float | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """Run a tool in `folder`. Each new file there counts as progress, and renews its time."""
    seconds = seconds or tool_timeout()
    log = folder / _LOG
    with log.open("wb") as sink:
        try:
            child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                env={"GLIBC_TUNABLES": _ALLOCATOR, **os.environ, "NO_COLOR": "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise ToolFault(f"could not be started: {error.strerror}") from None
    try:
        with ending_with_shadergen(child.pid):
            fault = _watch(child, folder, seconds, cancel)
    finally:
        _end(child)
    with log.open("rb") as file:
        output = file.read(limits.TOOL_OUTPUT_BYTES).decode(errors="replace")
    if log.stat().st_size > limits.TOOL_OUTPUT_BYTES:
        fault = f"printed more than the limit of {limits.TOOL_OUTPUT_BYTES >> 20} MiB"
    elif not fault and child.returncode < 0:
        fault = f"crashed ({signal.strsignal(-child.returncode)})"
    if fault:
        raise ToolFault(fault, output)
    return Finished(child.returncode, output)


def call(
    command: Sequence[str], env: Mapping[str, str] | None = None, folder: Path | None = None
) -> str:
    """Run a package manager for as long as it takes, with `env` added. Returns its output."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, **(env or {})},
        cwd=folder,
        check=False,
    )
    if done.returncode:
        what = f"{Path(command[0]).stem} {command[1]}"
        raise ShadergenError(
            f"`{what}` failed", notes=(done.stderr or done.stdout).splitlines()[-10:]
        )
    return done.stdout


def _watch(
    child: subprocess.Popen[bytes], folder: Path, seconds: float, cancel: threading.Event | None
) -> str | None:
    progress, since = 0, time.monotonic()
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
            return None
        flooded = (folder / _LOG).stat().st_size > limits.TOOL_OUTPUT_BYTES
        if flooded or (cancel and cancel.is_set()):
            return "was stopped"
        if (changed := folder.stat().st_mtime_ns) != progress:
            progress, since = changed, time.monotonic()
        elif time.monotonic() - since > seconds:
            return f"hung: no progress within the time limit of {seconds:g} s"


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        if sys.platform == "win32":
            child.kill()
        else:
            # A wrapper script's children must go too.
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
