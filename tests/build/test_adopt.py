"""Plain shaders under a spec: `source`, `defines`, `constants`, and reflection."""

import numpy as np
import pytest

from shadergen.runtime import Runtime
from support import write
from support.inprocess import invoke, places, report
from support.projects import Project

# Types by macro, a shared header, push constants, and a workgroup size to be specialized.
HEAD = """
    #extension GL_EXT_shader_16bit_storage : require
    layout(push_constant) uniform parameter { uint KX; float param1; } p;
"""
SCALE = """
    #version 450
    #include "head.glsl"
    layout(local_size_x_id = 0) in;
    layout(constant_id = 0) const uint BLOCK_SIZE = 32;
    layout(binding = 0) readonly buffer X { A_TYPE data_a[]; };
    #ifdef WITH_BIAS
    layout(binding = 1) readonly buffer B { float data_b[]; };
    #endif
    layout(binding = 2) writeonly buffer D { float data_d[]; };
    shared float staged[BLOCK_SIZE * 2];
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i >= p.KX) return;
        staged[gl_LocalInvocationID.x] = float(data_a[i]) * p.param1;
    #ifdef WITH_BIAS
        staged[gl_LocalInvocationID.x] += data_b[i];
    #endif
        data_d[i] = staged[gl_LocalInvocationID.x];
    }
"""
MATRIX = """
    name: scale
    axes: {type: [float, float16_t], hasBias: [false, true]}
    source: scale.comp
    defines: {A_TYPE: type, WITH_BIAS: hasBias}
    constants: {BLOCK_SIZE: 64}
"""
DECLARED = """
    name: scale
    axes: {hasBias: [false, true]}
    attributes: {factor: {type: f32}}
    inputs:
      x: {dtype: f32, shape: [n]}
      bias: {dtype: f32, shape: [n], if: hasBias}
    outputs:
      y: {dtype: f32, shape: [n]}
    source: scale.comp
    defines: {A_TYPE: '"float"', WITH_BIAS: hasBias}
    constants: {BLOCK_SIZE: 64}
    reads: [x, bias]
    writes: [y]
    bindings: [x, bias, y, params]
    params: {KX: n, param1: factor}
    workgroupSize: 64
    workgroups: ["ceilDiv(n, 64)", 1, 1]
"""

# The output first, params in a uniform buffer, and a constant that switches the formula.
NORM_GLSL = """
    #version 450
    layout(std430) buffer;
    layout(set = 0, binding = 0) writeonly buffer destBuffer { FLOAT data[]; } uOutput;
    layout(set = 0, binding = 1) readonly buffer sourceBuffer { FLOAT data[]; } uInput;
    layout(set = 0, binding = 2) uniform constBuffer { ivec2 size; float eps; } uConstant;
    layout(constant_id = 3) const bool USE_RMS = false;
    layout(constant_id = 4) const float GAIN = 1.0;
    layout(constant_id = 5) const int SHIFT = 7;
    layout(local_size_x = 8) in;
    void main() {
        int width = uConstant.size.x, row = int(gl_GlobalInvocationID.x);
        if (row >= uConstant.size.y) return;
        float mean = 0.0, squares = 0.0;
        for (int i = 0; i < width && !USE_RMS; ++i) mean += uInput.data[row * width + i] / width;
        for (int i = 0; i < width; ++i) {
            float d = uInput.data[row * width + i] - mean;
            squares += d * d / width;
        }
        for (int i = row * width; i < (row + 1) * width; ++i) {
            float d = uInput.data[i] - mean;
            uOutput.data[i] = GAIN * d * inversesqrt(squares + uConstant.eps) + SHIFT;
        }
    }
"""
NORM_WGSL = """
    struct Constants { size: vec2i, eps: f32 }
    @group(0) @binding(0) var<storage, read_write> dest: array<f32>;
    @group(0) @binding(1) var<storage> source: array<f32>;
    @group(0) @binding(2) var<uniform> constants: Constants;
    override USE_RMS = false;
    override GAIN = 1.0;
    override SHIFT: i32;
    @compute @workgroup_size(8)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        let width = constants.size.x;
        let first = i32(id.x) * width;
        if (i32(id.x) >= constants.size.y) { return; }
        var mean = 0.0;
        var squares = 0.0;
        for (var i = 0; i < width && !USE_RMS; i++) { mean += source[first + i] / f32(width); }
        for (var i = 0; i < width; i++) {
            let d = source[first + i] - mean;
            squares += d * d / f32(width);
        }
        for (var i = first; i < first + width; i++) {
            dest[i] = GAIN * (source[i] - mean) * inverseSqrt(squares + constants.eps) + f32(SHIFT);
        }
    }
"""
NORM_CONSTANTS = """
    name: norm
    axes: {rms: [false, true]}
    constants: {USE_RMS: rms, GAIN: 1.5, SHIFT: -2}
"""
NORM_CALL = """\
    inputs: {x: {dtype: f32, shape: [rows, width]}}
    outputs: {y: {dtype: f32, shape: [rows, width]}}
    reads: [x]
    writes: [y]
    bindings: [y, x, params]
    params:
      width: {type: i32, value: width}
      rows: {type: i32, value: rows}
      eps: {type: f32, value: 1e-5}
    workgroups: ["ceilDiv(rows, 8)", 1, 1]
"""
SOURCES = {
    "glsl": "    source: norm.comp\n    defines: {FLOAT: '\"float\"'}\n",
    "wgsl": "    source: norm.wgsl\n",
}


def project(folder, spec):
    shaders = {"head.glsl": HEAD, "scale.comp": SCALE, "norm.comp": NORM_GLSL}
    write(folder / "specs", {"op.yaml": spec, "norm.wgsl": NORM_WGSL, **shaders})
    return folder


def variants(folder, spec):
    assert report("build", cwd=project(folder, spec))["diagnostics"] == []
    return Project(folder).built_variants()


def rows(records, *keys):
    return [tuple(record[key] for key in keys) for record in records]


def test_five_lines_make_a_matrix_and_reflection_fills_the_manifest(tmp_path):
    built = variants(tmp_path, MATRIX)
    by_axes = {tuple(variant["axes"].values()): variant for variant in built}
    assert len(by_axes) == 4
    plain, full = by_axes["float", False], by_axes["float16_t", True]
    assert (plain.get("features", []), full["features"]) == ([], ["f16"])
    keys = ("name", "binding", "access", "elementBytes")
    assert rows(plain["passes"][0]["bindings"], *keys) == [
        ("data_a", 0, "read", 4),
        ("data_d", 2, "write", 4),
    ]
    (step,) = full["passes"]
    assert rows(step["bindings"], *keys)[:2] == [("data_a", 0, "read", 2), ("data_b", 1, "read", 4)]
    assert (step["params"]["size"], step["params"]["pushConstants"]) == (8, True)
    fields = rows(step["params"]["fields"], "name", "type", "offset")
    assert fields == [("KX", "u32", 0), ("param1", "f32", 4)]
    assert step["constants"] == [{"id": 0, "name": "BLOCK_SIZE", "type": "u32", "value": 64}]
    assert (step["workgroupSize"], full["limits"]["workgroupBytes"]) == ([64, 1, 1], 512)
    text = (tmp_path / "out" / step["files"]["glsl"]["path"]).read_text()
    assert "#define WITH_BIAS 1\n" in text
    assert "#include" not in text
    invoke("check", "out", cwd=tmp_path)


@pytest.mark.parametrize("language", SOURCES)
def test_a_uniform_buffer_is_reflected_as_params(tmp_path, language):
    layer, rms = (v["passes"][0] for v in variants(tmp_path, NORM_CONSTANTS + SOURCES[language]))
    assert layer["files"] == rms["files"]
    assert rows(rms["bindings"], "binding", "elementBytes") == [(0, 4), (1, 4)]
    assert rms["workgroupSize"] == [8, 1, 1]
    assert (rms["params"]["binding"], rms["params"]["pushConstants"]) == (2, False)
    assert rows(rms["params"]["fields"], "name", "type", "offset") == [
        ("size[0]", "i32", 0),
        ("size[1]", "i32", 4),
        ("eps", "f32", 8),
    ]
    given = rms.get("overrides") or dict(rows(rms["constants"], "name", "value"))
    assert given == {"USE_RMS": 1, "GAIN": 1.5, "SHIFT": -2}
    invoke("check", "out", cwd=tmp_path)


@pytest.mark.parametrize(("language", "backend"), [("glsl", "vulkan"), ("wgsl", "webgpu")])
def test_the_runtime_applies_constants(tmp_path, language, backend):
    variants(tmp_path, NORM_CONSTANTS + SOURCES[language] + NORM_CALL)
    x = np.random.default_rng(0).uniform(1, 3, (11, 5)).astype(np.float32)
    with Runtime(tmp_path / "out", backend=backend) as gpu:
        for rms in (False, True):
            centred = x if rms else x - x.mean(axis=1, keepdims=True)
            expected = 1.5 * centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) - 2
            np.testing.assert_allclose(gpu.run("norm", x=x, rms=rms)["y"], expected, atol=1e-4)


def test_a_specialized_workgroup_size_and_a_gap_in_the_bindings_run(tmp_path):
    variants(tmp_path, DECLARED)
    x = np.arange(200, dtype=np.float32)
    with Runtime(tmp_path / "out", backend="vulkan") as gpu:
        np.testing.assert_array_equal(gpu.run("scale", x=x, factor=2.0)["y"], 2 * x)
        np.testing.assert_array_equal(gpu.run("scale", x=x, bias=x, factor=2.0)["y"], 3 * x)


@pytest.mark.parametrize(
    ("old", "new", "line", "how"),
    [
        ("[x, bias, y, params]", "[y, bias, x, params]", 13, "only writes; the shader only reads"),
        ("[x, bias, y, params]", "[x, y, bias, params]", 9, "at binding 2, which the spec lacks"),
        ("x: {dtype: f32", "x: {dtype: f16", 12, "of type f16; the shader has an array of f32"),
        ("{KX: n, param1: factor}", "{param1: factor, KX: n}", 15, "at byte 0 here, and 4 in the"),
        ("{KX: n, param1: factor}", "{KX: n}", 15, "param `param1`, at byte 4, has no value"),
        ("param1: factor", "param1: n", 15, "u32 at byte 4; the shader has `param1`, of type f32"),
        ("param1: factor", "param1: factor, more: n", 15, "the shader has nothing"),
        ("workgroupSize: 64", "workgroupSize: 32", 16, "32 x 1 x 1 here, and 64 x 1 x 1 in the"),
        ("BLOCK_SIZE: 64", "BLOCK_SISE: 64", 11, "`BLOCK_SISE`; did you mean `BLOCK_SIZE`?"),
        ("BLOCK_SIZE: 64", "BLOCK_SIZE: -64", 11, "`BLOCK_SIZE` is u32, which cannot hold -64"),
        ("BLOCK_SIZE: 64", "BLOCK_SIZE: 64.5", 11, "`BLOCK_SIZE` is u32, which cannot hold 64.5"),
        ("BLOCK_SIZE: 64", "BLOCK_SIZE: 1e30", 11, "`BLOCK_SIZE` is u32, which cannot hold 1e+30"),
    ],
)
def test_a_disagreement_fails_the_build_and_says_how(tmp_path, old, new, line, how):
    project(tmp_path, DECLARED.replace(old, new))
    answer = report("build", "--set", "hasBias=false", cwd=tmp_path, status=1)
    ((place, message),) = places(answer).items()
    assert message.startswith("the spec and `scale.comp` disagree: ")
    assert how in message
    assert place == f"specs/op.yaml:{line}"
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        (
            "[y, x, params]",
            "[x, y, params]",
            "`x`, which the pass only reads; the shader writes it",
        ),
        ("x: {dtype: f32", "x: {dtype: i32", "of type i32; the shader has an array of f32"),
        ("eps: {type: f32, value: 1e-5}", "eps: 1", "the shader has `eps`, of type f32"),
        ("GAIN: 1.5", "GAINS: 1.5", "GAINS"),
        (", SHIFT: -2", "", "SHIFT"),
        ("SHIFT: -2", "SHIFT: 1e12", "SHIFT"),
    ],
)
def test_wgsl_is_held_to_its_spec_too(tmp_path, old, new, how):
    project(tmp_path, (NORM_CONSTANTS + SOURCES["wgsl"] + NORM_CALL).replace(old, new))
    assert how in invoke("build", "--set", "rms=true", cwd=tmp_path, status=1).stderr


def test_wgsl_that_cannot_be_reflected_gets_a_warning(tmp_path):
    project(tmp_path, NORM_CONSTANTS + SOURCES["wgsl"])
    assert "only naga-cli can reflect" in invoke("build", "--skip", "naga", cwd=tmp_path).stderr
    invoke("build", "--skip", "naga", "--deny", "unreflected", cwd=tmp_path, status=1)


def test_wgsl_may_declare_an_input_read_write(tmp_path):
    project(tmp_path, NORM_CONSTANTS + SOURCES["wgsl"] + NORM_CALL)
    write(tmp_path, {"specs/norm.wgsl": NORM_WGSL.replace("<storage>", "<storage, read_write>")})
    invoke("build", cwd=tmp_path)
    with Runtime(tmp_path / "out", backend="webgpu") as gpu:
        y = gpu.run("norm", x=np.full((1, 4), 3, np.float32), rms=True)["y"]
    np.testing.assert_allclose(y, -0.5, atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("readonly buffer X", "buffer X", None),
        ("shared", "layout(binding = 0) readonly buffer V { ivec4 words[]; }; shared", None),
        ("BLOCK_SIZE * 2]", "(gl_WorkGroupSize * uvec3(2, 3, 4)).zxy.y]", None),
        ("#ifdef WITH_BIAS", "#if 0", "binding 1 is `bias`, which the shader lacks"),
        (
            "readonly buffer X { A_TYPE data_a[]; };",
            "buffer X { A_TYPE data_a[]; }; void spoil() { data_a[0] = 0.0; }",
            "`x`, which the pass only reads; the shader writes it",
        ),
    ],
)
def test_a_shader_is_judged_by_what_it_does(tmp_path, old, new, how):
    project(tmp_path, DECLARED)
    source = SCALE.replace(old, new)
    if "spoil" in source:
        source = source.replace("return;", "spoil();")
    write(tmp_path, {"specs/scale.comp": source})
    done = invoke("build", cwd=tmp_path, status=int(bool(how)))
    assert how in done.stderr if how else not done.stderr


def test_an_error_in_a_header_points_there_and_names_the_variants(tmp_path):
    project(tmp_path, MATRIX)
    write(
        tmp_path, {"specs/head.glsl": HEAD + "    #ifdef WITH_BIAS\n    float f = g;\n    #endif"}
    )
    (error,) = report("build", cwd=tmp_path, status=1)["diagnostics"]
    assert (error["file"], error["line"]) == ("specs/head.glsl", 4)
    assert error["notes"][0] == "in 2 variants of scale, all with hasBias=true"
