"""The lints on valid shaders that would hang a naive search, or overflow its stack."""

import pytest

from shadergen.spirv.errors import UnreadableModule
from shadergen.spirv.lints.run import lint
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from support import write
from support.glsl_tools import compile_glsl
from support.inprocess import places, report

HEADER = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { uint y[]; };
"""
BARRIER = "divergent-barrier"


def chain(count, pattern):
    """A pattern `count` times. In it, `$i` counts from 1, and `$h` is one less."""
    return "".join(pattern.replace("$i", str(h + 1)).replace("$h", str(h)) for h in range(count))


# The declarations and the body of each. It is sound with one value of SEED, and not with the other.
SHADERS = {
    "a long sum": ("", f"if ({'y[0] + ' * 600} SEED > 3) barrier();"),
    "stores that branch": (
        "",
        f"uint a0 = SEED; {chain(20, 'uint a$i = a$h; a$i = a$h + a$h;')} if (a20 > 0) barrier();",
    ),
    "a chain of globals": (
        chain(401, "uint g$h;"),
        f"g0 = SEED; {chain(400, 'g$i = g$h;')} if (g400 > 0) barrier();",
    ),
    "deep calls": (
        "uint f0(uint a) { return a; }" + chain(400, "uint f$i(uint a) { return f$h(a); }"),
        "if (f400(SEED) > 0) barrier();",
    ),
    "a tree of calls": (
        "void f0(uint a) { if (a > 0) barrier(); }"
        + chain(30, "void f$i(uint a) { f$h(a); f$h(a); }"),
        "f30(SEED);",
    ),
    "early returns": ("", chain(400, "if (SEED == $i) return; barrier();")),
    "a loop that never ends": ("", "for (;;) { if (SEED > 0) barrier(); }"),
}
SEEDS = {"gl_WorkGroupID.x": [], "gl_LocalInvocationIndex": [BARRIER]}
REMAINDERS = {
    f"int i = int(y[0]); {'i += 1;' * 40} y[0] = i % 3;": [],
    f"int i = int(y[0]) - 1; {'i += 1;' * 40} y[0] = i % 3;": ["signed-modulo"],
    f"int i = int(y[0]); y[0] = ({'i + ' * 1200} 1) % 3;": [],
}


def nested(depth):
    return f"shared float a{'[1]' * depth}; void main() {{ a{'[0]' * depth} = 1.0; }}"


@pytest.fixture(scope="module")
def modules():
    sources = {
        (name, seed): f"{declarations} void main() {{ {body} }}".replace("SEED", seed)
        for name, (declarations, body) in SHADERS.items()
        for seed in SEEDS
    }
    sources |= {body: f"void main() {{ {body} }}" for body in REMAINDERS}
    sources |= {depth: nested(depth) for depth in (64, 65)}
    compiled = compile_glsl({str(n): HEADER + text for n, text in enumerate(sources.values())})
    return dict(zip(sources, compiled.values(), strict=True))


def warnings(spirv):
    return [each.name for each in lint(Module(spirv), {})]


@pytest.mark.parametrize("name", SHADERS)
def test_a_barrier_is_judged_through_any_amount_of_code(modules, name):
    assert {seed: warnings(modules[name, seed]) for seed in SEEDS} == SEEDS


def test_a_remainder_is_judged_after_many_stores_and_terms(modules):
    assert [warnings(modules[body]) for body in REMAINDERS] == list(REMAINDERS.values())


def test_limits_are_stated(modules):
    assert reflect(Module(modules[64]), {}).workgroup_bytes == 4
    with pytest.raises(UnreadableModule, match="its types nest past the limit of 64 levels"):
        Module(modules[65])
    with pytest.raises(UnreadableModule, match="past the limit of 64 MiB"):
        Module(modules[64] + bytes(64 << 20))


def test_a_shader_past_a_limit_fails_alone(tmp_path):
    write(tmp_path, {f"{depth}.comp": HEADER + nested(depth) for depth in (64, 65)})
    ((place, message),) = places(report("check", ".", cwd=tmp_path, status=1)).items()
    assert place == "65.comp:0"
    assert "its SPIR-V cannot be read: its types nest past the limit of 64 levels" in message
