"""Each warning beside the sound shaders that look like it. A warning is expected at `// here`."""

import textwrap

import pytest

from shadergen.spirv.lints.run import LINTS, lint
from shadergen.spirv.module import Module
from support import write
from support.glsl_tools import compile_glsl
from support.inprocess import places, report

HEADER = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { uint y[]; };
layout(binding = 1) buffer V { vec4 v[]; };
layout(push_constant) uniform P { uint n; int k; } p;
shared uint s[64];
shared vec4 tile[16];
#define L gl_LocalInvocationIndex
#define G gl_WorkGroupID.x
"""
SHADERS = {
    "divergent-barrier": [
        "void main() { if (L < 32) {\nbarrier(); // here\nbarrier(); } }",
        "void main() { if (gl_GlobalInvocationID.x >= p.n) return;\nbarrier(); // here\n}",
        "void main() { for (uint i = L; i < p.n; i += 64) {\nbarrier(); // here\n} }",
        "void main() { for (uint i = 0; i < 9; i++) {\nbarrier(); // here\nif (i == L) break; } }",
        "void main() { uint n = 0; if (L == 0) n = 1;\nif (n == 0) barrier(); // here\n}",
        "void main() { switch (y[L]) {\ncase 1: barrier(); // here\n} }",
        "void main() { if (atomicAdd(y[0], 1) == 0)\nbarrier(); // here\n}",
        "void main() { if (gl_SubgroupID == 0)\nbarrier(); // here\n}",
        "void main() { if (p.n > 0 && y[L] > 0)\nbarrier(); // here\n}",
        "void wait() {\nbarrier(); // here\n} void main() { wait(); if (L > 0) wait(); }",
        "void wait(uint n) { if (n > 0)\nbarrier(); // here\n} void main() { wait(G); wait(L); }",
        "void id(out uint i) { i = L; } void main() { uint i; id(i); if (i > 0)\n"
        "barrier(); // here\n}",
        "uint id; void set(uint i) { id = i; } void main() { set(L); if (id > 0)\n"
        "barrier(); // here\n}",
        "bool odd(uint i) { if (i % 2 == 1) return true; return false; }\n"
        "void main() { if (odd(L))\nbarrier(); // here\n}",
        "void main() { for (uint t = L; t < p.n + L; t += L + 1)\nbarrier(); // here\n}",
        "void main() { for (uint t = L + L; t < p.n + L; t++)\nbarrier(); // here\n}",
        "void step(bool all) { if (all) { if (L > 9) return; }\nif (all) barrier(); // here\n}"
        "void main() { step(p.n > 0); }",
        "void main() { uint m = L; m = max(m, s[L]); if (m > 0)\nbarrier(); // here\n}",
        "void main() { uint m = L; s[L] = m; barrier();\n"
        "for (uint i = 0; i < 64; i++) m = max(m, s[i]); if (m > 0) barrier(); }",
        "void main() { if (L < 32) s[L] = 1; barrier(); }",
        "void main() { if (G >= p.n) return; barrier(); }",
        "void main() { for (uint i = L; i < p.n; i += 64) y[i] = 0; barrier(); }",
        "void main() { for (uint i = 0; i < y[G]; i++) { barrier(); if (i == L) continue; } }",
        "void main() { s[L] = L; barrier(); if (s[0] > 0) barrier(); }",
        "void main() { uint n = L; y[n] = 0; n = G; if (n > 0) barrier(); }",
        "void main() { if (gl_GlobalInvocationID.y >= p.n) return; barrier(); }",
        "void main() { if (L < 8) subgroupBarrier(); }",
        "uint twice(uint i) { return 2 * i; }\n"
        "void main() { y[twice(L)] = 0; if (twice(G) > 0) barrier(); }",
        "void main() { uint end = p.n + L; for (uint t = G + L; t < end; t += 9) barrier(); }",
        "void step(bool all) { if (!all) { if (L > 9) return; } if (all) barrier(); }\n"
        "void main() { step(true); step(false); }",
    ],
    "component-store": [
        "void main() {\ntile[L / 4][L % 4] = 1.0; // here\n}",
        "void main() {\nv[0][p.n] = 1.0; // here\n}",
        "void put(uint c) {\nv[0][c] = 1.0; // here\n} void main() { put(G); }",
        "void main() { tile[L].y = 1.0; y[L] = uint(tile[L / 4][L % 4]); }",
        "void main() { if (L < 16) for (int c = 0; c < 4; c++) tile[L][c] = 1.0; }",
        "void main() { vec4 own = vec4(0); own[L % 4] = 1.0; v[L] = own; }",
    ],
    "private-memory": [
        "void main() { float a[2049];\na[L] = 1.0; // here\nv[0].x = a[p.n]; }",
        "vec4 a[400], b[200]; void main() {\na[L] = v[0]; // here\nb[L] = a[p.n]; }",
        "void main() { float a[2048]; a[L] = 1.0; v[0].x = a[p.n]; }",
        "void main() { float never[9000]; }",
        "void main() { float a[2];"
        + "".join(f"mat4 m{i} = mat4(v[{i}].x); v[{i}] = m{i}[1];" for i in range(130))
        + "}",
        f"const uint table[] = {{{'1, ' * 2100}}}; void main() {{ y[0] = table[L]; }}",
    ],
    "unbounded-tanh": [
        "void main() {\nv[0] = tanh(v[1]); // here\n}",
        "float f(float x) {\nreturn tanh(x); // here\n} "
        "void main() { v[0].x = f(1.0) + f(v[1].x); }",
        "void main() {\nv[0] = tanh(max(v[1], 0.0)); // here\n}",
        "void main() {\nv[0] = tanh(10.0 * clamp(v[1], -9.0, 9.0)); // here\n}",
        "void main() { float s = 0.0; for (uint i = 0; i < p.n; i++) s += 1.0;\n"
        "v[0].x = tanh(s); // here\n}",
        "void main() { v[0] = tanh(clamp(v[1], -15.0, 15.0)) + tanh(clamp(v[1], -v[2], v[2])); }",
        "void main() { float x = max(min(v[1].x, 9.0), -9.0); v[0].x = tanh(2.0 * x + sin(x)); }",
        "void main() { float x = v[1].x; v[0].x = abs(x) > 9.0 ? sign(x) : tanh(x); }",
    ],
    "binding-clash": [
        "layout(binding = 0) uniform U { uint u; }; void main() {\ny[0] = u; // here\n}",
        "layout(binding = 1) uniform sampler2D t; void main() {\n"
        "v[0] = texelFetch(t, ivec2(0), 0); // here\n}",
        "layout(binding = 0) uniform U { uint u; }; void main() { y[0] = 1; }",
        "layout(binding = 0) buffer W { vec4 w[]; }; void main() { y[0] = uint(w[1].x); }",
        "layout(set = 1, binding = 0) uniform U { uint u; }; void main() { y[0] = u; }",
    ],
    "signed-modulo": [
        "void main() {\ny[0] = (int(L) - 1) % p.k; // here\n}",
        "void main() { int i = -p.k;\ny[0] = (2 * i) % 5; // here\n}",
        "void main() {\ny[0] = p.k % -3; // here\n}",
        "void main() { y[0] = int(L) % 2 + p.k % 3; }",
        "void main() { y[0] = (int(L) - 1 + p.k) % p.k + (int(L) + p.k - 1) % p.k; }",
        "void main() { for (int i = p.k - 1; i >= 0; i--) y[i] = i % 3; }",
    ],
}
CASES = {
    f"{name} {number}": (name, HEADER + code)
    for name, shaders in SHADERS.items()
    for number, code in enumerate(shaders)
}


def marked(text):
    return [number for number, line in enumerate(text.split("\n"), 1) if "// here" in line]


@pytest.fixture(scope="module")
def modules():
    return compile_glsl({case: text for case, (_, text) in CASES.items()}, "-g")


@pytest.mark.parametrize("case", CASES)
def test_a_warning_fires_at_its_line_and_nowhere_else(modules, case):
    name, text = CASES[case]
    found = [(each.name, each.line) for each in lint(Module(modules[case]), {})]
    assert found == [(name, line) for line in marked(text)]


def test_a_tile_is_not_judged_until_the_workgroup_size_is_set():
    source = """
        #version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer B { float y[]; };
        void main() { float tile[16384 / gl_WorkGroupSize.x]; tile[uint(y[0])] = 1.0; }
        """
    module = Module(compile_glsl({"tile": source})["tile"])
    found = {size: [each.name for each in lint(module, {"0": size})] for size in (1, 4, 64)}
    assert found == {1: [], 4: ["private-memory"], 64: []}


def test_check_reports_each_warning_by_a_name_that_allow_takes(tmp_path):
    files = {f"{name}.comp": textwrap.dedent(CASES[f"{name} 0"][1]) for name in SHADERS}
    write(tmp_path, files)
    found = places(report("check", ".", cwd=tmp_path))
    assert found.keys() == {f"{file}:{marked(text)[0]}" for file, text in files.items()}
    assert all(text.endswith(f"({place.partition('.')[0]})") for place, text in found.items())
    allowed = [word for name in LINTS for word in ("--allow", name)]
    assert report("check", ".", "--deny", "all", *allowed, cwd=tmp_path)["diagnostics"] == []
