from pathlib import Path

import pytest
from filelock import FileLock

from shadergen.runtime import Runtime
from support import shadergen


@pytest.fixture(scope="session")
def small_specs():
    return Path(__file__).parent / "specs"


@pytest.fixture(scope="session")
def small_pack(small_specs, run_folder, shared_cache):
    """A pack of small ops, each of which uses something that the runtime must handle."""
    pack = run_folder / "runtime"
    with FileLock(run_folder / "runtime.lock"):
        shadergen("build", small_specs, "-o", pack)
    return pack


@pytest.fixture(scope="session")
def vulkan(small_pack):
    """A runtime under the validation layer, which also reports what is left when it closes."""
    with Runtime(small_pack, "vulkan", "cpu", validate=True) as runtime:
        yield runtime


@pytest.fixture(scope="session")
def webgpu(small_pack):
    with Runtime(small_pack, "webgpu", "cpu") as runtime:
        yield runtime


@pytest.fixture(params=["vulkan", "webgpu"])
def gpu(request):
    return request.getfixturevalue(request.param)
