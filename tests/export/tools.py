"""The host compilers. What a machine lacks is installed beside the toolchain, without root."""

import functools
import json
import os
import shutil
import subprocess

import platformdirs
from filelock import FileLock

from shadergen.toolchain import install, locate, pins
from support import ROOT

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]

_GCC = pins.Component("gcc", ("gcc=14", "gxx=14"))
_RUST = pins.Component("rust", ("rust>=1.87",))
_CMAKE = pins.Component("cmake", ("cmake>=3.16", "make"))
_PROGRAMS = {
    **dict.fromkeys(("gcc", "g++"), _GCC),
    **dict.fromkeys(("cargo", "clippy-driver", "rustfmt"), _RUST),
    **dict.fromkeys(("cmake", "make"), _CMAKE),
    "ninja": pins.Component("ninja", ("ninja>=1.11",)),
}
_TIMEOUT_SECONDS = 3600


def _installed(component, fetch=install._from_conda):
    pins.home().mkdir(parents=True, exist_ok=True)
    with FileLock(pins.home() / "lock"):
        install._ensure(component, fetch, print)
    return component.prefix


@functools.cache
def _folders():
    """What to put before PATH. rustup has stand-ins for missing tools, so each one is tried."""

    def works(name):
        found = shutil.which(name)
        return found and not subprocess.run([found, "--version"], capture_output=True).returncode

    missing = {component for name, component in _PROGRAMS.items() if not works(name)}
    return [str(_installed(component) / "bin") for component in missing]


def environment(**extra):
    path = os.pathsep.join([*_folders(), os.environ["PATH"]])
    return {**os.environ, "PATH": path, **{name: str(value) for name, value in extra.items()}}


def run(*command, cwd, given=None, **env):
    """A program's standard output. It must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**env),
        input=given,
        capture_output=True,
        encoding="utf-8",
        timeout=_TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[:6000]}"
    return done.stdout


def node():
    return locate.program("node")


def tsc(*arguments, cwd):
    package = json.loads((ROOT / "examples/web/package.json").read_text())
    version = package["devDependencies"]["typescript"]
    folder = _installed(pins.Component("typescript", (f"typescript@{version}",)), install._from_npm)
    return run(node(), folder / "node_modules/typescript/bin/tsc", *arguments, cwd=cwd)


def vulkan_headers():
    return _installed(pins.Component("vulkan-headers", ("libvulkan-headers==1.4.341.0",)))


def lavapipe():
    """The environment in which a program finds the toolchain's loader, driver and layers."""
    shared = pins.DRIVER.prefix / "share/vulkan"
    [driver] = (shared / "icd.d").glob("*.json")
    return {
        "LD_LIBRARY_PATH": pins.DRIVER.prefix / "lib",
        "VK_DRIVER_FILES": driver,
        "VK_ADD_LAYER_PATH": shared / "explicit_layer.d",
    }


def cmake_example(folder):
    """Builds a copy of the C++ example, and returns its program."""
    found = f"-DCMAKE_PREFIX_PATH={vulkan_headers()};{pins.DRIVER.prefix}"
    run("cmake", "-B", "build", found, cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    return folder / "build/example"


def run_validated(*command, **env):
    """A Vulkan program's output. The validation layer prints its complaints there too."""
    checks = {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
    }
    return run(*command, cwd=command[0].parent, **checks | lavapipe() | env)


def cargo_example(folder):
    """Builds and runs a copy of the Rust example. wgpu is compiled once for all runs."""
    target = platformdirs.user_cache_path("shadergen", appauthor=False) / "tests/cargo"
    target.mkdir(parents=True, exist_ok=True)
    with FileLock(target / "example.lock"):
        run("cargo", "build", "--locked", cwd=folder, CARGO_TARGET_DIR=target)
        return run(target / "debug/shadergen-wgpu-example", cwd=folder, **lavapipe())
