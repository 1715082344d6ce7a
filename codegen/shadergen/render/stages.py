"""The stage of a plain GLSL file."""

from __future__ import annotations

import re
from pathlib import Path

from shadergen.languages import DEFAULT_TARGET_ENV, GLSL_STAGES

_PRAGMA = re.compile(r"#\s*pragma\s+shader_stage\s*\(\s*(\w+)\s*\)")
_PRAGMA_STAGES = {
    "compute": "comp",
    "vertex": "vert",
    "fragment": "frag",
    "geometry": "geom",
    "tesscontrol": "tesc",
    "tesseval": "tese",
    "mesh": "mesh",
    "task": "task",
    "raygen": "rgen",
    "intersect": "rint",
    "anyhit": "rahit",
    "closest": "rchit",
    "miss": "rmiss",
    "callable": "rcall",
}
_CLASSIC_STAGES = ("comp", "vert", "frag", "geom", "tesc", "tese")


def named_stage(path: Path) -> str | None:
    """The stage in a name such as a.vert or a.vert.glsl."""
    suffix = Path(path.name.lower().removesuffix(".glsl")).suffix[1:]
    return suffix if suffix in GLSL_STAGES else None


def stage_of(path: Path, code: str, given: str | None = None) -> str | None:
    """A file's stage: that of its pragma, or else the one given, or else that of its name.

    Failing those, a file that has a workgroup size is a compute shader.
    """
    if pragma := _PRAGMA.search(code):
        return _PRAGMA_STAGES.get(pragma[1])
    return (
        given or named_stage(path) or ("comp" if re.search(r"\blocal_size_[xyz]", code) else None)
    )


def first_target(stage: str, default: str = DEFAULT_TARGET_ENV) -> str:
    """The Vulkan to compile for where none is given. Mesh shaders and rays need SPIR-V 1.4."""
    return default if stage in _CLASSIC_STAGES else max(default, "vulkan1.2")
