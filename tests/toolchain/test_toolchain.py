"""`shadergen toolchain install`, always into a folder of the test's own."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from rattler.exceptions import SolverError

from shadergen.toolchain import driver, install, locate, pins
from support import COMMAND, ROOT, shadergen, write


@pytest.fixture
def home(tmp_path):
    """A toolchain folder that borrows the installed conda packages."""
    folder = tmp_path / "toolchain"
    folder.mkdir()
    for component in (pins.COMPILERS, pins.DRIVER, pins.WESL):
        (folder / component.folder.name).symlink_to(component.folder)
    return folder


@pytest.fixture
def env(tmp_path, home):
    """PATH holds node, and neither cargo nor naga."""
    path = tmp_path / "path"
    path.mkdir()
    (path / "node").symlink_to(locate.program("node"))
    unset = dict.fromkeys(locate.VARIABLES.values(), "")
    return unset | {"PATH": path, "SHADERGEN_TOOLCHAIN_DIR": home}


def script(env, name, body):
    write(env["PATH"], {name: f"#!/bin/sh\n{body}\n"}).joinpath(name).chmod(0o755)


def tools(env):
    return json.loads(shadergen("toolchain", "status", "--format", "json", env=env).stdout)["tools"]


def test_a_second_install_starts_no_installer(env, home, tmp_path):
    (home / pins.TINT.folder.name).symlink_to(pins.TINT.folder)
    (env["PATH"] / "naga").symlink_to(locate.program("naga"))
    for name in ("npm", "cargo"):
        script(env, name, f'echo > "{tmp_path}/started"')
    done = shadergen("toolchain", "install", "--require-naga-cli", env=env)
    assert done.stdout == f"the toolchain is ready in {home}\n"
    assert not (tmp_path / "started").exists()


def test_naga_cli_is_optional_unless_required(env, home, tmp_path):
    (home / pins.TINT.folder.name).symlink_to(pins.TINT.folder)
    script(env, "npm", "exit 1")
    assert "wgpu stands in" in shadergen("toolchain", "install", env=env).stdout
    refusal = shadergen("toolchain", "install", "--require-naga-cli", env=env, status=1)
    assert "there is no cargo on PATH" in refusal.stderr

    script(env, "cargo", f'echo >> "{tmp_path}/tries"; echo no registry >&2; exit 101')
    for _ in range(2):
        assert "wgpu stands in" in shadergen("toolchain", "install", env=env).stdout
    assert (tmp_path / "tries").read_text() == "\n"
    refusal = shadergen("toolchain", "install", "--require-naga-cli", env=env, status=1)
    assert "no registry" in refusal.stderr


def test_what_an_interrupted_install_left_is_not_used_and_is_cleared(env, home):
    (env["PATH"] / "naga").symlink_to(locate.program("naga"))
    package = home / pins.TINT.folder.name / "node_modules/webgpu"
    partly = f'{shutil.which("mkdir")} -p "{package}"; echo {{}} > "{package}/package.json"'
    script(env, "npm", f"{partly}; kill -KILL $PPID")
    shadergen("toolchain", "install", env=env, status=-signal.SIGKILL)
    assert (package / "package.json").is_file()
    assert tools(env)["tint"] is None

    script(env, "npm", "echo the registry is down >&2; exit 1")
    assert "the registry is down" in shadergen("toolchain", "install", env=env, status=1).stderr
    assert not package.exists()


@pytest.mark.heavy
def test_a_killed_install_finishes_on_a_machine_without_rust_or_node(tmp_path):
    path, home = tmp_path / "path", tmp_path / "tool chain"
    path.mkdir()
    (path / "sh").symlink_to(shutil.which("sh"))
    env = dict.fromkeys(locate.VARIABLES.values(), "")
    env |= {"PATH": str(path), "SHADERGEN_TOOLCHAIN_DIR": str(home)}
    with subprocess.Popen([*COMMAND, "toolchain", "install"], env=os.environ | env) as first:
        while first.poll() is None and not any(home.glob("*/bin/*")):
            time.sleep(0.002)
        first.kill()
    assert first.returncode == -signal.SIGKILL

    # The stand-in for naga needs the driver, so it comes even so.
    assert "wgpu stands in" in shadergen("toolchain", "install", "--no-driver", env=env).stdout
    assert "installing" not in shadergen("toolchain", "install", env=env).stdout
    found = tools(env)
    assert found.pop("naga")["name"] == locate.STAND_IN
    assert all(tool["path"].startswith(str(home)) for tool in found.values())
    shadergen("init", tmp_path / "project")
    assert "stood in" in shadergen("build", cwd=tmp_path / "project", env=env).stdout


def test_the_driver_installs_on_a_platform_that_has_no_validation_layers(tmp_path, monkeypatch):
    async def solve(_, packages, **__):
        if set(packages) & set(pins.DRIVER.optional):
            raise SolverError("no candidates")
        return packages

    async def install_records(records, folder, **_):
        (folder / "records").write_text(" ".join(records))

    monkeypatch.setenv("SHADERGEN_TOOLCHAIN_DIR", str(tmp_path))
    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install_records)
    lines = []
    install._ensure(pins.DRIVER, install._from_conda, lines.append)
    assert pins.DRIVER.installed()
    assert (pins.DRIVER.folder / "records").read_text().split() == list(pins.DRIVER.packages)
    assert lines[-1].startswith("going without vulkan-validation-layers")


def test_an_install_outlasts_the_thread_that_gave_its_result(tmp_path, monkeypatch):
    left = threading.Event()

    async def solve(*_, **__):
        return []

    async def install_records(*_, **__):
        threading.Timer(0.2, left.set).start()

    monkeypatch.setenv("SHADERGEN_TOOLCHAIN_DIR", str(tmp_path))
    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install_records)
    install._ensure(pins.COMPILERS, install._from_conda, print)
    assert left.is_set()


@pytest.mark.parametrize("place", ["share/vulkan/explicit_layer.d", "bin", None])
def test_the_layers_are_found_where_each_platform_puts_them(tmp_path, monkeypatch, place):
    variables = {"SHADERGEN_TOOLCHAIN_DIR": str(tmp_path)}
    monkeypatch.setattr(os, "environ", variables)
    files = {f"{place}/VkLayer_khronos_validation.json": ""} if place else {}
    write(pins.DRIVER.folder, files | {"complete": "", "bin/lvp_icd.x86_64.json": ""})
    driver.expose()
    assert variables.get("VK_ADD_LAYER_PATH") == (place and str(pins.DRIVER.folder / place))
    assert variables["VK_ADD_DRIVER_FILES"].endswith("lvp_icd.x86_64.json")


def test_tint_starts_where_the_system_s_cxx_library_will_not_do(tmp_path):
    write(tmp_path, {"old/libstdc++.so.6": "not a library", "a.wgsl": "const a = 1;"})
    env = {"LD_LIBRARY_PATH": tmp_path / "old", "SHADERGEN_CACHE_DIR": tmp_path / "cache"}
    done = shadergen("check", "a.wgsl", "--skip", "naga", cwd=tmp_path, env=env)
    assert "checked by tint" in done.stdout


def test_run_loads_the_cpu_driver_where_the_system_s_cxx_library_will_not_do(tmp_path):
    write(tmp_path, {"old/libstdc++.so.6": "not a library"})
    np.save(tmp_path / "x.npy", np.ones((2, 3), np.float32))
    call = ["column_sum", "--pack", ROOT / "tests/stored/887461a/pack", "--input", "x=x.npy"]
    env = {"LD_LIBRARY_PATH": tmp_path / "old"}
    done = shadergen("run", *call, "--backend", "vulkan", "--device", "cpu", cwd=tmp_path, env=env)
    assert "[2. 2. 2.]" in done.stdout


def test_the_advice_for_no_device_names_the_cause(tmp_path, monkeypatch):
    def too_old(_):
        raise OSError("/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found")

    monkeypatch.setattr("ctypes.CDLL", too_old)
    cause, cure = driver.advice_for_no_device()
    assert "GLIBCXX_3.4.30" in cause and "before NumPy" in cure
    monkeypatch.setenv("SHADERGEN_TOOLCHAIN_DIR", str(tmp_path))
    assert "`shadergen toolchain install`" in driver.advice_for_no_device()[0]
