"""Finding a tool: by its variable, else in the managed toolchain, else on PATH."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from shadergen.cache import Cache, key_of
from shadergen.diagnostics import ShadergenError
from shadergen.files import file_sha256
from shadergen.toolchain import pins
from shadergen.toolchain.cxx_library import newer_than_system

VARIABLES = {
    "naga": "SHADERGEN_NAGA",
    "tint": "SHADERGEN_TINT",
    "wesl": "SHADERGEN_WESL",
    "node": "SHADERGEN_NODE",
    "glslc": "SHADERGEN_GLSLC",
    "glslangValidator": "SHADERGEN_GLSLANG",
    "spirv-val": "SHADERGEN_SPIRV_VAL",
    "spirv-opt": "SHADERGEN_SPIRV_OPT",
}
STAND_IN = "wgpu-naga"

_MANAGED = {"naga": pins.NAGA, "node": pins.NODE}
# The tools that are npm packages: the component, the package's name, and its main file.
_PACKAGES = {
    "tint": (pins.TINT, "webgpu", "index.js"),
    "wesl": (pins.WESL, "wesl", "dist/index.js"),
}
_SCRIPTS = Path(__file__).parent


@dataclass(frozen=True)
class Tool:
    """How to start a tool, and the files whose content makes it the tool that it is."""

    name: str
    command: tuple[str, ...]
    files: tuple[Path, ...]

    def identify(self, cache: Cache) -> tuple[str, str]:
        """Its version and a hash of its files. A tool that has not changed is not started."""
        stamps = [(path, path.stat()) for path in self.files]
        key = key_of(
            "tool",
            self.command,
            [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stamps],
        )
        identity = cache.get(key, tuple[str, str])
        if identity is None:
            identity = (self._ask_version(), key_of([file_sha256(path) for path in self.files]))
            cache.put(key, identity)
        return identity

    def _ask_version(self) -> str:
        from shadergen.toolchain.process import ToolFault, run, scratch_folder
        from shadergen.toolchain.termination import unwinding_on_termination

        with unwinding_on_termination(), scratch_folder() as folder:
            try:
                finished = run([*self.command, "--version"], folder)
            except ToolFault as fault:
                raise ShadergenError(f"{self.name} --version {fault}") from None
        lines = finished.output.strip().splitlines()
        if finished.status:
            raise ShadergenError(f"{self.name} does not start ({self.command[0]})", notes=lines[:5])
        return lines[0][:100] if lines else "unknown version"


def program(name: str) -> Path | None:
    """The executable of that name, or None if there is none."""
    if chosen := os.environ.get(VARIABLES[name]):
        if found := shutil.which(chosen):
            return Path(found).absolute()
        raise ShadergenError(
            f"{VARIABLES[name]} names `{chosen}`, which is not a program",
            notes=["correct it, or unset it and run `shadergen toolchain install`"],
        )
    component = _MANAGED.get(name, pins.COMPILERS)
    folders = os.pathsep.join([str(component.prefix / "bin"), str(component.folder)])
    found = (component.installed() and shutil.which(name, path=folders)) or shutil.which(name)
    return Path(found).absolute() if found else None


def find(name: str) -> Tool | None:
    """The validator of that name; for naga, the stand-in where there is no naga-cli."""
    if name in _PACKAGES:
        return _npm_tool(name)
    if path := program(name):
        return Tool(name, (str(path),), (path,))
    return _naga_stand_in() if name == "naga" else None


def _npm_tool(name: str) -> Tool | None:
    """A script of ours, run by Node.js on a package."""
    node, (component, npm_name, main) = program("node"), _PACKAGES[name]
    if chosen := os.environ.get(VARIABLES[name]):
        package = Path(chosen).absolute()
        if not (package / "package.json").is_file():
            raise ShadergenError(
                f"{VARIABLES[name]} names `{chosen}`, which is not the npm package `{npm_name}`",
                notes=["correct it, or unset it and run `shadergen toolchain install`"],
            )
    elif component.installed():
        package = component.folder / "node_modules" / npm_name
    elif node:
        package = node.resolve().parents[1] / "lib" / "node_modules" / npm_name
    if node is None or not (package / "package.json").is_file():
        return None
    command: tuple[str, ...] = (str(node), str(_SCRIPTS / f"{name}.mjs"), str(package))
    # Dawn needs GCC 12's libstdc++, and Node.js loads the system's.
    if name == "tint" and (libraries := newer_than_system(pins.COMPILERS)):
        folders = os.pathsep.join(filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")]))
        command = ("/usr/bin/env", f"LD_LIBRARY_PATH={folders}", *command)
    return Tool(name, command, (package / "package.json", package / main))


def _naga_stand_in() -> Tool | None:
    wgpu = importlib.util.find_spec("wgpu")
    if wgpu is None or wgpu.origin is None:
        return None
    # -P keeps the batch's folder, which is the working one, off the module path.
    command = (sys.executable, "-P", "-m", "shadergen.toolchain.wgpu_naga")
    return Tool(STAND_IN, command, (Path(wgpu.origin),))
