"""Profiles: the device limits that shaders must keep within."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from shadergen.diagnostics import Location, ShadergenError, suggest
from shadergen.pack.manifest import Limits, Manifest

_UNLIMITED = 2**32 - 1


@dataclass(frozen=True)
class Profile:
    """A set of limits: a built-in one, or one from a `file`, whose `name` it then has.

    `extends` names the built-in profile that the file starts from, if any.
    """

    name: str
    limits: Limits = field(hash=False)
    file: Path | None = None
    extends: str | None = None

    @property
    def family(self) -> str:
        """The name under which to look up the limits that a file has no keys for."""
        return self.extends or self.name

    def __str__(self) -> str:
        return self.name


WEBGPU = Profile("webgpu", Limits(256, 16 << 10, 8, 128))
MOBILE = Profile("mobile", Limits(128, 16 << 10, 8, 128))
PROFILES = {
    profile.name: profile
    for profile in (
        WEBGPU,
        MOBILE,
        Profile("desktop", Limits(1024, 32 << 10, 16, 128)),
        Profile("none", Limits(_UNLIMITED, _UNLIMITED, _UNLIMITED, _UNLIMITED)),
    )
}


def built_in_profile(name: str, where: Location | None) -> Profile:
    if name not in PROFILES:
        tail = suggest(name, PROFILES) or f"; there are {', '.join(PROFILES)}, and YAML files"
        raise ShadergenError(f"no profile `{name}`{tail}", where)
    return PROFILES[name]


def profile_of(manifest: Manifest) -> Profile | None:
    """The profile that a pack was built for, if this shadergen can tell its limits."""
    if manifest.profile_limits:
        return Profile(manifest.profile, manifest.profile_limits)
    return PROFILES.get(manifest.profile)
