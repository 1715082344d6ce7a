import pytest

from shadergen.runtime import Runtime
from support import SPECS


@pytest.fixture(scope="module", params=["webgpu", "vulkan"])
def gpu(request, library_pack):
    """The library on each back end, with whatever it lacks built on demand."""
    with Runtime(library_pack, request.param, specs=SPECS) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def vulkan(library_pack):
    with Runtime(library_pack, "vulkan", specs=SPECS) as runtime:
        yield runtime
