"""Making WGSL zero its own workgroup memory. WGSL promises that, and wgpu-py leaves it undone."""

from __future__ import annotations

from shadergen.translate.wgsl.outline import Outline, Tokens, bracketed, fields, split

_FUNCTION, _LANE = "shadergen_zero_workgroup_memory", "shadergen_lane"


def with_zeroing(source: str) -> str:
    """A valid compute shader, with its entry point first zeroing the memory that it uses."""
    module = Outline(source)
    entry = module.entry
    assert entry
    lanes = " * ".join(f"u32({size})" for size in module.workgroup_size(entry))
    statements = [
        _zeroing(module, name, kind, lanes)
        for name in module.reached_from(entry)
        if (kind := module.workgroup_type(name))
    ]
    if not statements:
        return source
    tokens = list(module.declarations[entry])
    lane = _lane_of(module, bracketed(tokens, 2))
    tokens.insert(tokens.index("{") + 1, f"{_FUNCTION}({lane or _LANE});")
    if lane is None:
        tokens.insert(3, f"@builtin(local_invocation_index) {_LANE}: u32,")
    start, end = module.spans[entry]
    zeroing = "\n".join(
        [f"fn {_FUNCTION}({_LANE}: u32) {{", *statements, "workgroupBarrier();", "}"]
    )
    return "\n".join([module.text[:start], " ".join(tokens), module.text[end:], zeroing])


def _lane_of(module: Outline, parameters: Tokens) -> str | None:
    """Where parameters, or a struct among them, already have the local invocation index."""
    for attributes, name, kind in fields(parameters):
        if "local_invocation_index" in attributes.get("builtin", ()):
            return name
        if member := _lane_of(module, module.members(kind)):
            return f"{name}.{member}"
    return None


def _zeroing(module: Outline, place: str, kind: Tokens, lanes: str | None, depth: int = 0) -> str:
    """Statements that zero a place. With `lanes`, all invocations share the work."""
    kind = module.resolved(kind)
    if kind[0] == "array":
        element, count = split(kind[2:-1])
        index = f"shadergen_{depth}"
        start, step = (_LANE, lanes) if lanes else ("0u", "1u")
        body = _zeroing(module, f"{place}[{index}]", element, None, depth + 1)
        test = f"{index} < u32({' '.join(count)})"
        return f"for (var {index} = {start}; {test}; {index} += {step}) {{ {body} }}"
    if members := module.members(kind):
        parts = (
            _zeroing(module, f"{place}.{n}", each, lanes, depth) for _, n, each in fields(members)
        )
        return " ".join(parts)
    store = f"{place} = {' '.join(kind)}();"
    if kind[0] == "atomic":
        store = f"atomicStore(&{place}, {kind[2]}());"
    return f"if ({_LANE} == 0u) {{ {store} }}" if lanes else store
