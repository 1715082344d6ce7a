import pytest

from vendoring.project import built


@pytest.fixture(scope="package")
def scale_pack(tmp_path_factory):
    """The pack of the small project. No test may change it."""
    return built(tmp_path_factory.mktemp("scale"))
