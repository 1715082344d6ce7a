"""Named sets of device limits."""

from __future__ import annotations

from shadergen.pack.manifest import Limits

PROFILES = {
    "webgpu": Limits(256, 16 << 10, 8, 128),
    "mobile": Limits(128, 16 << 10, 8, 128),
    "desktop": Limits(1024, 32 << 10, 16, 128),
}
