"""Installing the pinned tools. The only code that uses the network."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator

from filelock import FileLock

from shadergen.diagnostics import ShadergenError
from shadergen.extras import require_extra
from shadergen.toolchain import debian, intel_shim, locate, pins
from shadergen.toolchain.pins import Component
from shadergen.toolchain.process import call

# Prints one line of progress.
Say = Callable[[str], None]

_THREAD_SECONDS = 5


def install(
    say: Say, *, driver: bool = True, gpus: bool = False, require_naga_cli: bool = False
) -> None:
    """Install each tool that is missing.

    With `driver`, the CPU driver is among them, and with `gpus` the compilers of other GPUs.
    """
    pins.home().mkdir(parents=True, exist_ok=True)
    with FileLock(pins.home() / "lock"):
        _ensure(pins.COMPILERS, _from_conda, say)
        if not (locate.program("node") and shutil.which("npm")):
            _ensure(pins.NODE, _from_conda, say)
        _ensure(pins.TINT, _from_npm, say)
        _ensure(pins.WESL, _from_npm, say)
        _ensure_naga(say, require_naga_cli)
        naga = locate.find("naga")
        standing_in = naga is not None and naga.name == locate.STAND_IN
        # The stand-in validates only on a device.
        if driver or standing_in:
            _ensure(pins.DRIVER, _from_conda, say)
        if gpus:
            _ensure(pins.GPU_COMPILERS, _from_debian, say)
            _ensure_intel_shim(say)
    if standing_in:
        say("the naga inside wgpu stands in for naga-cli")
    elif naga is None:
        say("WGSL needs naga: install Rust, or the extra `shadergen[run]` as a stand-in")


def _ensure(component: Component, fetch: Callable[[Component, Say], None], say: Say) -> None:
    if component.installed():
        return
    if fetch is _from_conda:
        require_extra("toolchain", "rattler")
    say(f"installing {', '.join(component.packages + component.optional)}")
    # Conda packages cannot be moved once installed, so a marker takes the place of a rename.
    shutil.rmtree(component.folder, ignore_errors=True)
    component.folder.mkdir(parents=True)
    fetch(component, say)
    component.marker.touch()


def _ensure_naga(say: Say, required: bool) -> None:
    """Build naga-cli, unless the pinned version is at hand or a build has already failed."""
    found = locate.program("naga")
    if found and call([str(found), "--version"]).strip() == pins.NAGA_VERSION:
        return
    failed = pins.NAGA.folder / "failed"
    if failed.exists() and not required:
        return
    try:
        if not shutil.which("cargo"):
            raise ShadergenError("naga-cli is built with cargo, and there is no cargo on PATH")
        _ensure(pins.NAGA, _from_cargo, say)
    except ShadergenError as error:
        if required:
            raise
        if pins.NAGA.folder.is_dir():
            failed.touch()
        say(f"not building naga-cli: {error.diagnostics[0].message}")
        say("to try again, pass --require-naga-cli")


def _ensure_intel_shim(say: Say) -> None:
    """Build Intel's shim. The other GPUs work without it, so a failure is only reported."""
    if pins.INTEL_SHIM.installed():
        return
    try:
        if missing := [name for name in intel_shim.COMPILERS if not shutil.which(name)]:
            raise ShadergenError(f"it is built from source, and there is no {missing[0]} on PATH")
        _ensure(pins.MESA_BUILD_TOOLS, _from_conda, say)
        _ensure(pins.INTEL_SHIM, lambda component, _: intel_shim.build(component), say)
    except ShadergenError as error:
        say(f"going without the compiler for Intel's GPUs: {error.diagnostics[0].message}")
        for note in error.diagnostics[0].notes:
            say(f"  {note}")
    finally:
        shutil.rmtree(pins.MESA_BUILD_TOOLS.folder, ignore_errors=True)


def _from_conda(component: Component, say: Say) -> None:
    import asyncio

    import rattler
    from rattler.exceptions import SolverError

    async def solve(packages: tuple[str, ...]) -> list[rattler.RepoDataRecord]:
        machine = rattler.VirtualPackage.detect()
        return await rattler.solve(["conda-forge"], packages, virtual_packages=machine)

    async def fetch() -> None:
        try:
            records = await solve(component.packages + component.optional)
        except SolverError:
            if not component.optional:
                raise
            records = await solve(component.packages)
            say(f"going without {', '.join(component.optional)}, which this platform lacks")
        await rattler.install(records, component.folder, show_progress=False)

    try:
        with _waiting_for_native_threads():
            asyncio.run(fetch())
    except Exception as error:  # rattler's exceptions share no other base
        raise ShadergenError(
            f"could not install {', '.join(component.packages)} from conda-forge",
            notes=str(error).splitlines()[:10],
        ) from None


@contextlib.contextmanager
def _waiting_for_native_threads() -> Iterator[None]:
    """End only once each thread that entered Python during the block has left it.

    rattler hands over a result from a thread of its own. If Python exits while that thread is
    still in the call, the process aborts.
    """
    before = set(sys._current_frames())
    try:
        yield
    finally:
        deadline = time.monotonic() + _THREAD_SECONDS
        while sys._current_frames().keys() - before and time.monotonic() < deadline:
            time.sleep(0.01)


def _from_npm(component: Component, _: Say) -> None:
    folders = (
        [str(pins.NODE.prefix / "bin"), str(pins.NODE.folder)] if pins.NODE.installed() else []
    )
    path = os.pathsep.join([*folders, os.environ.get("PATH", "")])
    options = ["--prefix", str(component.folder), "--ignore-scripts", "--no-audit", "--no-fund"]
    call(
        [shutil.which("npm", path=path) or "npm", "install", *options, *component.packages],
        {"PATH": path},
    )


def _from_cargo(component: Component, _: Say) -> None:
    call(["cargo", "install", "--locked", "--root", str(component.folder), *component.packages])


def _from_debian(component: Component, _: Say) -> None:
    debian.unpack(dict(zip(component.packages, component.checksums, strict=True)), component.folder)
