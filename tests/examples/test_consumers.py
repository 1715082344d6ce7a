"""The programs under examples/, each vendored as its README says, then built and run."""

import contextlib
import os
import re
import signal
import subprocess
import threading

import pytest

from export import tools
from export.examples import chromium, served, vendored_example
from shadergen.pack.reader import Pack
from support import SPECS
from support.inprocess import invoke

BROWSER_SECONDS = 300


@pytest.fixture(scope="module")
def fitted_pack(tmp_path_factory):
    """What the examples use, as an engine with its own binding rules would build it."""
    folder = tmp_path_factory.mktemp("fitted")
    invoke(
        *("build", SPECS / "rms_norm.yaml", SPECS / "reduce.yaml"),
        *("--set", "op=sum", "--set", "hasGamma=true", "--set", "hasBeta=false"),
        *("--where", 'dtype != "i32"', "--glsl-params", "uniform", "--group", "2", "--read-write"),
        cwd=folder,
    )
    return folder / "out"


@pytest.fixture(params=["library_pack", "fitted_pack"])
def pack(request):
    return request.getfixturevalue(request.param)


def assert_ran_both(lines, pack, dtype="f32"):
    """The programs check their own numbers. This checks which kernels they ran."""
    variants = {v.id: v for op in Pack(pack).manifest.ops.values() for v in op.variants}
    reports = [re.fullmatch(r"ok: (\S+), launches: (\d+)", line) for line in lines]
    assert len(reports) == 2 and all(reports), lines
    (norm, norm_launches), (total, sum_launches) = ((variants[r[1]], int(r[2])) for r in reports)
    assert norm.id.startswith("rms_norm") and norm_launches == 1
    assert total.id.startswith("reduce") and total.scratch and sum_launches == 2
    assert norm.axes["dtype"] == total.axes["dtype"] == dtype


def test_build_options_reach_every_pass(fitted_pack):
    pack = Pack(fitted_pack)
    steps = [step for op in pack.manifest.ops.values() for v in op.variants for step in v.passes]
    assert steps
    for step in steps:
        assert {(each.set, each.access) for each in step.bindings} == {(2, "readWrite")}
        assert (step.params.set, step.params.push_constants) == (2, False)
        wgsl, glsl = (pack.read(file).decode() for file in (step.files.wgsl, step.files.glsl))
        assert set(re.findall(r"@group\((\d)\)", wgsl)) == {"2"}
        assert set(re.findall(r"var<storage, (\w+)>", wgsl)) == {"read_write"}
        assert set(re.findall(r"set = (\d)", glsl)) == {"2"}
        assert not re.search(r"\b(push_constant|readonly buffer|writeonly buffer)\b", glsl)


@pytest.mark.heavy
def test_cpp_on_vulkan(pack, tmp_path):
    folder = vendored_example("cpp-vulkan", pack, tmp_path)
    printed = tools.run_validated(tools.cmake_example(folder))
    assert_ran_both(printed.splitlines(), pack)


@pytest.mark.heavy
def test_rust_on_wgpu(pack, tmp_path):
    folder = vendored_example("rust-wgpu", pack, tmp_path)
    tools.run("cargo", "fmt", "--check", cwd=folder)
    assert_ran_both(tools.cargo_example(folder).splitlines(), pack)


def console_of(address, profile):
    """What the page logs in headless Chromium, up to its last word."""
    command = [
        *(chromium(), "--headless", "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"),
        *("--enable-logging=stderr", f"--user-data-dir={profile}", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *("--disable-quic", "--no-proxy-server", "--disable-dev-shm-usage"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        address,
    ]
    lines, log = [], []
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", start_new_session=True
    ) as browser:

        def stop():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(browser.pid, signal.SIGKILL)

        watchdog = threading.Timer(BROWSER_SECONDS, stop)
        watchdog.start()
        try:
            for line in browser.stderr:
                log.append(line)
                lines += re.findall(r'CONSOLE[^]]*\] "(.*?)(?:", source: |$)', line)
                if lines and lines[-1].startswith(("done", "failed", "Uncaught")):
                    return lines
        finally:
            watchdog.cancel()
            stop()
    pytest.fail("the page never finished:\n" + "".join(log[-40:]))


@pytest.mark.heavy
def test_web_page_in_chromium(pack, tmp_path):
    folder = vendored_example("web", pack, tmp_path)
    tools.tsc(cwd=folder)
    with served(folder) as address:
        first, *reports, last = console_of(address, tmp_path / "profile")
    # SwiftShader has no f16, so the page must fall back.
    assert (first, last) == ("using f32", "done"), [first, *reports, last]
    assert_ran_both(reports, pack)
