"""Mistakes that would build in silence, or lose work, if nothing looked for them."""

import pytest

from shadergen.pack.reader import Pack
from support.inprocess import places
from support.projects import SCALE, Project

TILE = """
    ENABLE
    {{ env.wgsl.resourceDeclarations }}
    const WIDTH = 4 * 8;
    var<workgroup> tile: array<vec4f, WIDTH + 1>;
    var<workgroup> unused: array<f32, 100>;
    @compute @workgroup_size(WIDTH) fn main(@builtin(local_invocation_index) i: u32) {
        tile[i] = vec4f(1);
        y[i] = tile[i].x;
    }
    """
LAUNCHED = "outputs: {y: {dtype: f32, shape: [64]}}\nwrites: [y]\nworkgroups: 1\n"


@pytest.mark.parametrize(
    ("dialect", "enable"),
    [("naga", ""), ("tint", "enable chromium_experimental_subgroup_matrix;")],
)
def test_wgsl_alone_is_measured_and_held_to_its_spec(tmp_path, dialect, enable):
    spec = f"{LAUNCHED}template: t\ndialects: [{dialect}]\n"
    project = Project(tmp_path).op(spec, wgsl=TILE.replace("ENABLE", enable))
    project.build()
    (variant,) = Pack(project.out).op("op").variants
    assert (variant.limits.invocations, variant.limits.workgroup_bytes) == (32, 33 * 16)
    assert variant.passes[0].workgroup_size == (32, 1, 1)
    project.edit("specs/op.yaml", "template: t", "template: t\nworkgroupSize: 64")
    assert "size is 64 x 1 x 1 here, and 32 x 1 x 1 in the shader" in project.error("build")


def test_two_languages_must_agree_on_the_workgroup(tmp_path):
    project = Project(tmp_path).op("template: t")
    project.edit("specs/t.glsl.jinja", "= 1", "= 2")
    assert "have workgroups of 1 x 1 x 1 and of 2 x 1 x 1" in project.error("build")


@pytest.mark.parametrize(
    ("declaration", "value", "message"),
    [
        ("buffer X { float head[N]; float y[]; };", 8, "a constant sets the size of `head`"),
        ("buffer X { float head[N]; float y[]; };", 2, "a constant sets the size of `head`"),
        ("buffer X { float head[N]; float y[]; };", 4, None),
        ("buffer X { float first; float y[N]; };", 8, None),
        ("buffer X { float y[]; }; shared float t[N * 4u];", 0, "give `t` a length of 0"),
        ("buffer X { float y[]; }; shared float t[N - 2u];", 1, "a length of 4,294,967,295"),
    ],
)
def test_a_constant_cannot_break_an_array(tmp_path, declaration, value, message):
    glsl = "#version 450\nlayout(constant_id = 0) const uint N = 4;\n"
    glsl += f"layout(binding = 0) {declaration}\nvoid main() {{ y[0] = 1.0; }}\n"
    project = Project(tmp_path, {"specs/s.comp": glsl})
    project.op(f"source: s.comp\nconstants: {{N: {value}}}")
    said = project.run("build", status=1 if message else 0).stderr
    assert message in said if message else said == ""


def test_a_block_that_no_parent_has_is_an_error(tmp_path):
    base = "@compute @workgroup_size(1) fn main() { {% block body %}{% endblock %} }"
    child = """
        {% extends "middle.jinja" %}
        {% block body %}{% block inner %}{% endblock %}{{ self.own() }}{% endblock %}
        {% block own %}{% endblock %}
        {% block bdy %}{% endblock %}
        """
    files = {"specs/base.jinja": base, "specs/middle.jinja": '{% extends "base.jinja" %}'}
    project = Project(tmp_path, files).op("template: t", wgsl=child)
    (message,) = places(project.build(status=1)).items()
    assert message[0] == "specs/t.wgsl.jinja:4" and "`bdy`; did you mean `body`" in message[1]
    project.edit("specs/t.wgsl.jinja", "{% block bdy %}{% endblock %}", "")
    project.build()


def test_a_misspelt_value_is_suspect_in_a_template_and_in_where(tmp_path):
    template = """
        @compute @workgroup_size(1) fn main() {} // {{ dtype }} {{ op }}
        {% if dtype == "F16" %}{% endif %}
        {% if op in ["maxium", "sum"] or dtype == "i32" %}{% endif %}
        """
    spec = "axes: {dtype: [f32, f16], op: [sum, maximum]}\ntemplate: t"
    project = Project(tmp_path).op(spec, wgsl=template)
    assert places(project.build()) == {
        "specs/t.wgsl.jinja:2": "`dtype` is never `F16`; did you mean `f16`? (suspect-value)",
        "specs/t.wgsl.jinja:3": "`op` is never `maxium`; did you mean `maximum`? (suspect-value)",
    }
    where = ["--where", 'op != "Sum"']
    for command in (["list"], ["build"], ["vendor", "out", "ops", "--lang", "ts"]):
        assert "--where: `op` is never `Sum`" in project.run(*command, *where).stderr
    assert "is never `Sum`" in project.error("build", "--where", 'op == "Sum"')


def test_a_size_that_only_a_formula_names_is_explained(tmp_path):
    project = Project(tmp_path).op("inputs: {x: {dtype: f32, shape: [2 * n]}}\ntemplate: t")
    assert "specs/op.yaml:2: error: no input defines `n`" in project.error("list")


def test_a_build_names_the_ops_that_it_removes(tmp_path):
    project = Project(tmp_path, SCALE).op("template: t")
    project.build()
    assert "removed 1 op from the pack: scale" in project.run("build", "specs/op.yaml").stdout


@pytest.mark.parametrize("change", ["", "// new\n"], ids=["same", "changed"])
def test_an_edit_in_a_pack_is_kept_until_it_is_forced(tmp_path, change):
    project = Project(tmp_path).op("template: t")
    project.build()
    shader = project.out / "wgsl/op/op.wgsl"
    shader.write_text(mine := shader.read_text() + "// mine\n")
    project.edit("specs/t.wgsl.jinja", "@compute", f"{change}@compute")
    assert "--force" in project.error("build") and shader.read_text() == mine
    project.build("--force")
    assert "mine" not in shader.read_text()


def test_every_need_reaches_the_manifest(tmp_path):
    glsl = """
        #extension GL_EXT_null_initializer : require
        #extension GL_EXT_shader_realtime_clock : require
        #extension GL_EXT_spirv_intrinsics : require
        spirv_execution_mode(extensions = ["SPV_KHR_float_controls"],
            capabilities = [4464], 4459, 32);
        layout(binding = 0) buffer Y { uint y[]; };
        shared uint s[4] = {};
        void main() { y[0] = s[1] + clockRealtime2x32EXT().x; }
        """
    wgsl = "@compute @workgroup_size(1) fn main(@builtin(workgroup_index) i: u32) {}"
    project = Project(tmp_path, {"specs/s.comp": f"#version 450\n{glsl}", "specs/s.wgsl": wgsl})
    project.op("kernels: [{name: g, source: s.comp}, {name: w, source: s.wgsl, dialects: [tint]}]")
    project.build()
    first, second = Pack(project.out).op("op").variants
    assert {"zeroedSharedMemory", "shaderDeviceClock", "denormPreserve32"} < {*first.spirv_features}
    assert second.tint_features == ["linearIndexing"]
