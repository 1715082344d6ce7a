import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock

from export.project import built
from shadergen.pack.reader import Pack
from shadergen.toolchain.cxx_library import prefer_managed
from shadergen.validate.runner import cores
from support import ROOT, SPECS, shadergen
from support.inprocess import invoke

# The validation layer loads in this process only if this comes before NumPy.
prefer_managed()
# Tests already keep every core busy, and OpenBLAS's idle threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """Collect garbage as rarely as the command does, and never among the imported modules."""
    gc.freeze()
    gc.set_threshold(300_000, 10, 10)


def pytest_xdist_auto_num_workers():
    """One more than the cores, since some tests only wait for a hung tool or for a lock."""
    return cores() + 1


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """A folder that all the workers of one test run share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def shared_cache(run_folder):
    """One cache for the run, so that a shader is validated once. A test may name its own."""
    with pytest.MonkeyPatch.context() as patch:
        folder = os.environ.get("SHADERGEN_CACHE_DIR") or str(run_folder / "cache")
        patch.setenv("SHADERGEN_CACHE_DIR", folder)
        yield


@pytest.fixture(scope="session")
def library_pack(run_folder, shared_cache):
    """The default pack of the shipped library. No test may change it."""
    # It lives in the cache, so that test runs which share a cache also share this build.
    pack = Path(os.environ["SHADERGEN_CACHE_DIR"]).absolute() / "library"
    with FileLock(run_folder / "library.lock"):
        shadergen("build", SPECS, "-o", pack)
    return pack


@pytest.fixture(scope="session")
def library(library_pack):
    """That pack, opened."""
    return Pack(library_pack)


@pytest.fixture(scope="module", params=["webgpu", "vulkan"])
def gpu(request, library_pack):
    """The library's runtime, on each back end."""
    # This imports NumPy, so it must wait for `prefer_managed` above.
    from shadergen.runtime import Runtime

    with Runtime(library_pack, request.param) as runtime:
        yield runtime


@pytest.fixture(scope="session")
def small_specs():
    return ROOT / "tests" / "support" / "small_specs"


@pytest.fixture(scope="session")
def small_pack(small_specs, run_folder, shared_cache):
    """A pack of small ops, each of which uses something that the runtime must handle."""
    pack = run_folder / "runtime"
    with FileLock(run_folder / "runtime.lock"):
        invoke("build", small_specs, "-o", pack, cwd=run_folder)
    return pack


@pytest.fixture(scope="session")
def scale_pack(tmp_path_factory, shared_cache):
    """The pack of the small project that is vendored and compared. No test may change it."""
    return built(tmp_path_factory.mktemp("scale"))


@pytest.fixture(scope="session")
def custom_pack(run_folder, library):
    """rms_norm's values that are built on request, in a layout that an engine might ask for."""
    # The last variant's tunables serve any shape.
    last = library.op("rms_norm").variants[-1]
    tests = [f"kernel == {last.kernel!r}", *(f"{n} == {v!r}" for n, v in last.tunables.items())]
    options = ["--where", " and ".join([*tests, "not hasBeta"])]
    options += ["--glsl-params", "uniform", "--group", "1", "--read-write"]
    options += ["--set", "inPlace=false,true", "--set", "f32Weights=false,true"]
    pack = run_folder / "custom"
    with FileLock(run_folder / "custom.lock"):
        if not (pack / "manifest.json").exists():
            shadergen("build", SPECS / "rms_norm.yaml", "-o", pack, *options)
    return pack


@pytest.fixture
def random():
    import numpy as np  # not at the top, which is before `prefer_managed`

    return np.random.default_rng(0)
