"""Profiles: the device limits that shaders must keep within."""

from __future__ import annotations

from dataclasses import dataclass, field

from shadergen.pack.manifest import Limits


@dataclass(frozen=True)
class Profile:
    """A set of limits, under the name that messages and the manifest give it."""

    name: str
    limits: Limits = field(hash=False)

    def __str__(self) -> str:
        return self.name


WEBGPU = Profile("webgpu", Limits(256, 16 << 10, 8, 128))
PROFILES = {
    profile.name: profile
    for profile in (
        WEBGPU,
        Profile("mobile", Limits(128, 16 << 10, 8, 128)),
        Profile("desktop", Limits(1024, 32 << 10, 16, 128)),
    )
}
