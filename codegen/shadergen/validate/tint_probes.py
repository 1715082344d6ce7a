"""Making Tint tell a shader's workgroup size and memory.

Dawn gives a pipeline's figures only when it refuses it. So two entry points are added that are past
its limits by a known amount.
"""

from __future__ import annotations

from shadergen.translate.wgsl.outline import Outline

SIZE_PROBE, MEMORY_PROBE = "shadergen_size_probe", "shadergen_memory_probe"
EXTRA_WIDTH, EXTRA_BYTES = 1 << 20, 1 << 16


def probes(text: str) -> str:
    """The declarations to add to valid WGSL. There are none if it has no compute entry point."""
    module = Outline(text)
    if (entry := module.entry) is None or not (sizes := module.workgroup_size(entry)):
        return ""
    x, y, z = (f"u32({size})" for size in [*sizes, "1", "1"][:3])
    _, _, *rest = module.declarations[entry]
    rest.insert(rest.index("{") + 1, "shadergen_ballast[0] = 0u;")
    return f"""
        @compute @workgroup_size({x} + {EXTRA_WIDTH}u, {y}, {z}) fn {SIZE_PROBE}() {{}}
        var<workgroup> shadergen_ballast: array<u32, {EXTRA_BYTES // 4}>;
        @compute @workgroup_size(128) fn {MEMORY_PROBE} {" ".join(rest)}
    """
