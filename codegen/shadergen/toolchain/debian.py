"""Unpacking Debian's packages into a folder, with no root and no change to the system."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from shadergen.diagnostics import ShadergenError
from shadergen.files import file_sha256
from shadergen.toolchain.process import call

_RELEASE = "trixie"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_MIRROR = "SHADERGEN_DEBIAN_MIRROR"
_APT_FOLDERS = (
    "etc/apt/apt.conf.d",
    "etc/apt/preferences.d",
    "var/lib/apt/lists/partial",
    "var/cache/apt/archives/partial",
)


def unpack(checksums: Mapping[str, str], into: Path) -> None:
    """Unpack each `name=version`, which must have its SHA-256, and all that it depends on.

    Debian's signature vouches for the dependencies. They cannot be pinned, since each security
    update takes the version before it off the mirrors.
    """
    with _apt() as (root, apt):
        options = ["--yes", "--download-only", "--no-install-recommends"]
        call(["apt-get", "install", *options, "-t", f"{_RELEASE}-backports", *checksums], apt)
        archives = sorted((root / "var/cache/apt/archives").glob("*.deb"))
        fetched = set(map(file_sha256, archives))
        for package, checksum in checksums.items():
            if checksum not in fetched:
                raise _not_as_pinned(package)
        for archive in archives:
            call(["dpkg-deb", "--extract", str(archive), str(into)])


def unpack_source(package: str, checksum: str, into: Path) -> None:
    """Unpack the upstream source of a `name=version` in the backports, which has this SHA-256."""
    with _apt(sources=True) as (root, apt):
        call(["apt-get", "source", "--download-only", package], apt, root)
        found = [each for each in root.glob("*.orig.tar.*") if file_sha256(each) == checksum]
        if not found:
            raise _not_as_pinned(package)
        call(["tar", "--extract", "--strip-components=1", "--file", str(found[0])], folder=into)


def _not_as_pinned(package: str) -> ShadergenError:
    return ShadergenError(f"{package} does not have the SHA-256 that is pinned for it")


@contextlib.contextmanager
def _apt(*, sources: bool = False) -> Iterator[tuple[Path, dict[str, str]]]:
    """The root of an empty system that knows Debian's packages, and apt's environment for it."""
    if not (shutil.which("apt-get") and _KEYRING.is_file()):
        raise ShadergenError(
            "the compilers of other GPUs are Debian's packages, and this system cannot fetch those",
            notes=["they need apt and debian-archive-keyring, on x86-64 Linux"],
        )
    with tempfile.TemporaryDirectory(prefix="shadergen-") as name:
        root = Path(name)
        apt = {"APT_CONFIG": str(_configure_apt(root, _mirror(), sources))}
        call(["apt-get", "update", "--error-on=any"], apt)
        yield root, apt


def _mirror() -> str:
    if chosen := os.environ.get(_MIRROR):
        if not re.fullmatch(r"\w+:\S+", chosen):
            raise ShadergenError(f"{_MIRROR} is `{chosen}`, which is not a URL")
        return chosen
    indexes = call(["apt-get", "update", "--print-uris"])
    if found := re.search(r"'(\S+/debian)/dists/", indexes):
        return found[1]
    raise ShadergenError(f"apt has no mirror of Debian here; set {_MIRROR} to the URL of one")


def _configure_apt(root: Path, mirror: str, sources: bool) -> Path:
    """Lay out a system that has nothing installed, and return its configuration file."""
    for folder in _APT_FOLDERS:
        (root / folder).mkdir(parents=True)
    (root / "status").touch()
    backports = f"{_RELEASE}-backports"
    kind, suites = ("deb-src", [backports]) if sources else ("deb", [_RELEASE, backports])
    lines = [f"{kind} [signed-by={_KEYRING}] {mirror} {suite} main\n" for suite in suites]
    (root / "etc/apt/sources.list").write_text("".join(lines))
    settings = {"Dir": root, "Dir::State::status": root / "status", "APT::Architecture": "amd64"}
    configuration = root / "apt.conf"
    configuration.write_text("".join(f'{key} "{value}";\n' for key, value in settings.items()))
    return configuration
