import pytest

from shadergen.runtime import Runtime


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
