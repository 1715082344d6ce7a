from pathlib import Path

import pytest
from filelock import FileLock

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
