import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rattler
from benchmarks.llm_llama_cpp import LlamaCpp
from click.testing import CliRunner
from examples.llm.__main__ import main
from filelock import FileLock

from export import tools
from export.examples import vendored_example
from shadergen.runtime import Runtime
from support import ROOT, SPECS

LLAMA_CPP = "llama.cpp ==9222 cpu_*"
PLAYWRIGHT = "playwright-core@1.66.1"


@pytest.fixture(scope="module", params=["webgpu", "vulkan"])
def gpu(request, library_pack):
    """A runtime on each back end that builds what the pack lacks, as the example's does."""
    with Runtime(library_pack, request.param, specs=SPECS) as runtime:
        yield runtime


@pytest.fixture
def command(library_pack):
    """Runs `python -m examples.llm` on a file."""

    def run(path, *arguments):
        words = ["--pack", library_pack, "--model", path, *arguments]
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def llama_bin(run_folder):
    """The folder of llama.cpp's programs, from conda-forge."""
    prefix = run_folder / "llama.cpp"

    async def install():
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [LLAMA_CPP], virtual_packages=virtual)
        await rattler.install(records, prefix, show_progress=False)

    with FileLock(run_folder / "llama.cpp.lock"):
        if not (prefix / "bin/llama-simple").exists():
            asyncio.run(install())
    return prefix / "bin"


@pytest.fixture(scope="session")
def peer(llama_bin):
    with contextlib.closing(LlamaCpp(llama_bin.parent)) as installed:
        yield installed


@pytest.fixture(scope="session")
def llama_cpp(peer):
    """Runs one of llama.cpp's programs, and gives its standard output."""
    return lambda *command: peer.run(*command).decode()


@pytest.fixture(scope="session")
def smollm(run_folder, llama_cpp):
    """SmolLM2's files by their formats. The example converts it afresh, into the run's folder."""
    with FileLock(run_folder / "smollm.lock"):
        command = [sys.executable, "-m", "examples.llm.smollm"]
        env = os.environ | {"HF_ASSETS_CACHE": str(run_folder / "assets")}
        f16 = Path(subprocess.check_output(command, cwd=ROOT, env=env, encoding="utf-8").strip())
        quantized = f16.with_name("q4_k_m.gguf")
        if not quantized.exists():
            llama_cpp("llama-quantize", f16, quantized, "Q4_K_M")
    return {"f16": f16, "Q4_K_M": quantized}


@pytest.fixture(scope="session")
def site(library_pack, tmp_path_factory):
    """A copy of examples/web-llm, built as its README says, with the script that drives it."""
    folder = vendored_example("web-llm", library_pack, tmp_path_factory.mktemp("web"))
    path = os.pathsep.join([str(tools.node().parent), os.environ["PATH"]])
    options = ["--ignore-scripts", "--no-audit", "--no-fund"]
    tools.run("npm", "install", *options, PLAYWRIGHT, cwd=folder, PATH=path)
    tools.run("npx", "--no", "tsc", cwd=folder, PATH=path)
    shutil.copy(ROOT / "tests/examples/language_model/drive.mjs", folder)
    return folder
