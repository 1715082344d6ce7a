"""Adopting a family of shaders: named variants, computed names, preludes, stages and params."""

import numpy as np
import pytest

from shadergen.runtime import Runtime
from support import write
from support.inprocess import invoke, places, report
from support.projects import Project

KERNEL = """
    #include "formats.glsl"
    layout(local_size_x = 1) in;
    layout(constant_id = 0) const uint TILE = 1;
    const uint rows = TILE;
    layout(binding = 0) readonly buffer A { float a[]; };
    layout(binding = 0) readonly buffer A4 { vec4 a4[]; };
    layout(binding = 1) writeonly buffer D { D_TYPE d[]; };
    void main() { d[rows] = D_TYPE(LOAD(0) * SCALE + a4[0].x * HEADER); }
"""
FAMILY = {
    "specs/header.glsl": "#version 450\n#define HEADER 2.0\n",
    "specs/formats.glsl": """
        #if defined(DATA_A_Q4)
        #define SCALE 4.0
        #elif defined(DATA_A_Q8)
        #define SCALE 8.0
        #endif
    """,
    "specs/mul_q4.comp": KERNEL,
    "specs/mul_q8.comp": KERNEL + "// another\n",
    "specs/fast.comp": KERNEL + "// a third\n",
    "specs/mul.yaml": """
        name: mul
        variants:
          - {name: plain, defines: {D_TYPE: float}}
          - {name: wide, defines: {D_TYPE: double}, values: {step: 2}, constants: {TILE: 4 * step}}
          - {name: fast, source: fast.comp, defines: {D_TYPE: float}, targetEnv: vulkan1.3}
        axes: {format: [q4, q8]}
        exclude: [step and format == "q8"]
        source: "mul_{{ format }}.comp"
        prelude: header.glsl
        defines:
          "DATA_A_{{ format | upper }}": true
          LOAD(i): '"a[i]"'
    """,
}


def built(folder):
    return {variant["id"]: variant for variant in Project(folder).built_variants()}


def test_named_variants_and_computed_names_make_a_family(tmp_path):
    assert report("build", cwd=write(tmp_path, FAMILY))["diagnostics"] == []
    variants = built(tmp_path)
    names = ["plain-q4", "plain-q8", "wide-q4", "fast-q4", "fast-q8"]
    assert list(variants) == [f"mul-{name}" for name in names]
    plain, wide, fast = (variants[f"mul-{name}"] for name in ("plain-q8", "wide-q4", "fast-q4"))
    assert plain["axes"] == {"variant": "plain", "format": "q8"}
    text = (tmp_path / "out" / plain["passes"][0]["files"]["glsl"]["path"]).read_text()
    assert text.startswith("#version 450\n#define DATA_A_Q8 1\n#define LOAD(i) a[i]\n")
    assert text.rstrip().endswith("// another")
    assert (wide["spirvFeatures"], fast["spirvFeatures"]) == (["f64"], ["vulkan1_3"])
    assert wide["passes"][0]["constants"] == [{"id": 0, "name": "TILE", "type": "u32", "value": 8}]
    assert plain["passes"][0]["bindings"][0]["elementBytes"] == 16
    chosen = report("list", "--set", "variant=wide,fast", "--where", "not step", cwd=tmp_path)
    assert [each["id"] for each in chosen["variants"]] == ["mul-fast-q4", "mul-fast-q8"]


def test_check_takes_an_adopted_shader_as_its_spec_s_variants(tmp_path):
    write(tmp_path, FAMILY)
    for path, count in [("specs", 3), ("specs/fast.comp", 1)]:
        answer = report("check", path, cwd=tmp_path)
        assert (answer["checked"], answer["specs"]) == (count, {"specs/mul.yaml": 5})
    assert not (tmp_path / "out").exists()
    (remark,) = report("check", "specs/fast.comp", "-D", "D_TYPE=no", cwd=tmp_path)["remarks"]
    assert remark["remark"].endswith("and not those of -D")
    write(tmp_path, {"specs/formats.glsl": FAMILY["specs/formats.glsl"].replace("Q8", "Q9")})
    answer = report("check", ".", cwd=tmp_path, status=1)
    assert answer["failed"] == ["specs/fast.comp", "specs/mul_q8.comp"]
    assert "variant=fast, format=q8" in answer["diagnostics"][-1]["notes"][0]
    write(tmp_path, {"specs/mul.yaml": FAMILY["specs/mul.yaml"].replace("axes", "axis")})
    assert "not checked" in places(report("check", ".", cwd=tmp_path, status=1))["specs/mul.yaml:6"]


def test_a_rule_gives_an_adopted_shader_its_include_folders(tmp_path):
    files = {name.replace("specs/formats", "include/formats"): t for name, t in FAMILY.items()}
    files[".shadergen.yaml"] = "check: {rules: [{files: 'specs/*.comp', include: include}]}"
    answer = report("check", ".", cwd=write(tmp_path, files))
    assert answer["includeOnly"] == ["include/formats.glsl", "specs/header.glsl"]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("{{ format }}", "{{ formt }}", 8, "did you mean `format`?"),
        ("{{ format }}", "{{ [format] }}", 8, "a list cannot be written as text"),
        ("mul_{{", "mull_{{", 8, "cannot find `mull_q4.comp`; did you mean `mul_q4.comp`?"),
        ("mul_{{", "../../mul_{{", 8, "cannot find"),
        ("format | upper", "format ~ ' 1'", 11, "`DATA_A_q4 1` cannot be a macro's name"),
        ("LOAD(i)", "LOAD(i", 12, "cannot be a macro's name"),
        ("name: wide", "name: plain", 3, "all different"),
        ("{format:", "{variant: [a], format:", 6, "`variants` already makes the axis"),
        ("step: 2", "format: 2", 4, "`format` is already an axis"),
        ("D_TYPE: double", 'D_TYPE: "a\\nb"', 4, "must be one line"),
        ("prelude: header.glsl", "prelude: heder.glsl", 9, "did you mean `header.glsl`?"),
        ("mul_{{ format }}.comp", "a.wesl", 8, "cannot adopt WESL"),
    ],
)
def test_a_mistake_in_these_keys_is_reported_at_its_line(tmp_path, old, new, line, message):
    write(tmp_path, FAMILY | {"specs/mul.yaml": FAMILY["specs/mul.yaml"].replace(old, new)})
    done = invoke("render", "specs/mul.yaml", "--lang", "glsl", cwd=tmp_path, status=1)
    assert done.stderr.startswith(f"specs/mul.yaml:{line}: error: ")
    assert message in done.stderr


def test_a_source_is_built_as_its_stage(tmp_path):
    ray = "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}\n"
    files = {
        "specs/v.vert": "void main() { gl_Position = vec4(gl_VertexIndex % 2); }\n",
        "specs/r.rgen": ray,
        "specs/far.comp": "layout(set = 9, binding = 0) buffer B { int b; };\nvoid main() {}\n",
        "specs/f.wgsl": "@fragment fn main() { discard; }\n",
        "specs/op.yaml": """
            name: op
            variants:
              - {name: vertex, source: v.vert}
              - {name: ray, source: r.rgen}
              - {name: far, source: far.comp}
              - {name: paint, source: f.wgsl}
        """,
    }
    (warning,) = report("build", cwd=write(tmp_path, files))["diagnostics"]
    assert (warning["line"], warning["message"][-15:]) == (5, "(binding-limit)")
    (step,) = built(tmp_path)["op-vertex"]["passes"]
    assert (step["stage"], step["files"]["spirv"]["path"]) == (
        "vert",
        "spirv/op/op-vertex.vert.spv",
    )
    assert built(tmp_path)["op-ray"]["spirvFeatures"][-1] == "vulkan1_2"
    assert report("check", "out", cwd=tmp_path)["checked"] == 7
    write(tmp_path, {"specs/op.yaml": "name: op\nsource: r.comp\n", "specs/r.comp": ray})
    assert "`targetEnv` chooses a newer one" in invoke("build", cwd=tmp_path, status=1).stderr
    write(tmp_path, {"specs/op.yaml": "name: op\nsource: v.vert\nworkgroups: 1\n"})
    assert "not a compute shader" in invoke("build", cwd=tmp_path, status=1).stderr


POLYNOMIAL = {
    "specs/params.wgsl": "struct Params { n: u32, terms: vec3<f32> }\n",
    "specs/poly.wgsl": """
        @group(0) @binding(0) var<storage> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @group(0) @binding(2) var<uniform> params: Params;
        @compute @workgroup_size(LANES) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x >= params.n { return; }
            y[id.x] = dot(params.terms, vec3(1, x[id.x], x[id.x] * x[id.x]));
        #ifdef NEGATE
            y[id.x] = -y[id.x];
        #endif
        }
    """,
    "specs/poly.yaml": """
        name: poly
        axes: {negate: [false, true]}
        attributes: {a: {type: f32}, b: {type: f32}, c: {type: f32}}
        inputs: {x: {dtype: f32, shape: [n]}}
        outputs: {y: {dtype: f32, shape: [n]}}
        source: poly.wgsl
        prelude: [params.wgsl]
        translate: true
        defines: {LANES: 8, NEGATE: negate}
        reads: [x]
        writes: [y]
        params: {n: n, a: a, b: b, c: c}
        workgroups: ["ceilDiv(n, 8)", 1, 1]
    """,
}


def test_wgsl_takes_macros_and_params_with_a_gap(tmp_path):
    invoke("build", cwd=write(tmp_path, POLYNOMIAL))
    params = built(tmp_path)["poly"]["passes"][0]["params"]
    assert [field["offset"] for field in params["fields"]] == [0, 16, 20, 24]
    x = np.arange(11, dtype=np.float32)
    for backend in ("webgpu", "vulkan"):
        with Runtime(tmp_path / "out", backend=backend) as gpu:
            y = gpu.run("poly", x=x, a=1.0, b=2.0, c=3.0, negate=True)["y"]
        np.testing.assert_array_equal(y, -(1 + 2 * x + 3 * x * x))
    write(tmp_path, {"specs/poly.yaml": POLYNOMIAL["specs/poly.yaml"].replace(", c: c}", "}")})
    assert "`terms[2]`, at byte 24, has no value" in invoke("build", cwd=tmp_path, status=1).stderr
