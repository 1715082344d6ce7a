"""Unpacking Debian's packages, from the mirror that this machine uses."""

import pytest

from shadergen.diagnostics import ShadergenError
from shadergen.toolchain import debian


@pytest.mark.heavy
def test_a_package_with_another_checksum_is_not_unpacked(tmp_path):
    with pytest.raises(ShadergenError, match="libdrm-common does not have the SHA-256"):
        debian.unpack({"libdrm-common": "0" * 64}, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_mirror_cannot_add_lines_to_the_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERGEN_DEBIAN_MIRROR", "file:/a main\ndeb [trusted=yes] file:/b")
    with pytest.raises(ShadergenError, match="is not a URL"):
        debian.unpack({}, tmp_path)
