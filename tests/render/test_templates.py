"""What a template sees, and the text that comes of it."""

import struct
import textwrap

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shadergen.render.renderer import Renderer
from shadergen.render.syntax import WGSL
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.load import load
from shadergen.spec.matrix import expand
from shadergen.spec.request import VariantRequest
from shadergen.spec.resolve import resolve
from support.projects import Project

F16 = "inputs: {x: {dtype: f16, shape: [n]}}\nreads: [x]"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def body(project, template, language="wgsl", keys=""):
    """The text, without the comment that names its template."""
    project.op(f"template: t\n{keys}", **{language: template})
    return project.render(language).partition("\n")[2]


def last_lines(project):
    """The last line of each variant, all rendered by one renderer as in a build."""
    op = load(project.folder / "specs/op.yaml")
    renderer, lines = Renderer(op), []
    for config in expand(op, VariantRequest()):
        (step,) = resolve(config, BindingLayout()).passes
        lines.append(renderer.render(step, "wgsl", config.tunables).text.splitlines()[-1])
    return lines


@pytest.mark.parametrize(
    ("expression", "wgsl", "glsl"),
    [
        ("1 > 0", "true", "true"),
        ("'on ' ~ flag ~ ' ' ~ false", "on true false", "on true false"),
        ("[flag, 2] | join(', ')", "true, 2", "true, 2"),
        ("DISPATCH_FOLD_WIDTH", "65535", "65535"),
        ("ceilDiv(size, 3) ~ tunables.size", "38", "38"),
        ("'f16' | type(4)", "vec4<f16>", "f16vec4"),
        ("'i64' | type", "vec2<u32>", "uvec2"),
        ("'v' | cast('f16', 'f32', 4)", "vec4<f32>(v)", "vec4(v)"),
        ("'v' | cast('f16', 'f16')", "v", "v"),
        ("1 | literal", "1.0", "1.0"),
        ("0.1 | literal", "0.1", "0.1"),
        ("0.1 | literal('f16')", "f16(0.099975586)", "float16_t(0.099975586)"),
        ("3.4028235e38 | literal", "3.4028234663852886e+38", "3.4028234663852886e+38"),
        ("7 | literal('u32')", "7u", "7u"),
        ("(-7) | literal('i32')", "-7i", "-7"),
        ("(-2147483648) | literal('i32')", "i32(-2147483647 - 1)", "int(-2147483647 - 1)"),
        ("(2 ** 32 + 5) | literal('i64')", "vec2<u32>(5u, 1u)", "uvec2(5u, 1u)"),
        ("flag | literal('bool')", "true", "true"),
    ],
)
def test_values_and_filters(project, expression, wgsl, glsl):
    keys = "axes: {flag: [true]}\ntunables: {size: [8]}"
    for language, expected in (("wgsl", wgsl), ("glsl", glsl)):
        text = body(project, f"{{{{ {expression} }}}}", language, keys)
        assert text.splitlines()[-1] == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("(-1) | literal('u32')", "-1 does not fit `u32`"),
        ("1e39 | literal", "1e+39 does not fit `f32`"),
        ("70000 | literal('f16')", "70000 does not fit `f16`"),
        ("'1' | literal", "`1` is not a number"),
        ("'f64' | type", "there is no type for 1 of `f64`"),
        ("'f32' | type(5)", "there is no type for 5 of `f32`"),
        ("[1]", "a list cannot be written as text"),
        ("none", "none cannot be written as text"),
        ("'a' ~ range", "a function cannot be written as text"),
        ("'a' ~ missing", "unknown name `missing`"),
        ("env.glsl.resourceDeclarations", "unknown key `glsl`"),
        ("[1, 2] | random", "No filter named 'random'"),
        ("require(false, 'needs a power of two')", "needs a power of two"),
    ],
)
def test_what_cannot_be_written(project, expression, message):
    project.op("template: t", wgsl=f"// first\n{{{{ {expression} }}}}")
    printed = project.error("render", "specs/op.yaml", "--lang", "wgsl")
    assert printed.startswith(f"specs/t.wgsl.jinja:2: error: {message}")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(-0.0)
def test_a_float_literal_is_exact(value):
    assert struct.pack("<f", float(WGSL.literal(value))) == struct.pack("<f", value)


@pytest.mark.parametrize(
    ("language", "keys", "template", "expected"),
    [
        ("wgsl", "", "a;", "a;\n"),
        ("wgsl", F16, "a;", "enable f16;\n\na;\n"),
        ("wgsl", F16, "enable subgroups, f16;\na;", "enable subgroups, f16;\na;\n"),
        ("wgsl", F16, "// enable f16;", "enable f16;\n\n// enable f16;\n"),
        ("wgsl", "features: [subgroups]", "a;", "enable subgroups;\n\na;\n"),
        ("glsl", "", "a;", "#version 450\n\na;\n"),
        (
            "glsl",
            F16,
            "// mine\n#version 460\na;",
            "// mine\n#version 460\n#extension GL_EXT_shader_16bit_storage : require\na;\n",
        ),
        (
            "glsl",
            F16,
            "#extension GL_EXT_shader_16bit_storage : enable",
            "#version 450\n\n#extension GL_EXT_shader_16bit_storage : enable\n",
        ),
    ],
)
def test_directives_are_written_unless_the_template_has_them(
    project, language, keys, template, expected
):
    assert body(project, template, language, keys) == expected


def test_text_is_indented_by_its_brackets(project):
    neat = textwrap.dedent("""\
        fn main(
            a: u32,
        ) {
            // a brace in a comment: {
            if (a > 1u) {
                let b = a
                    + 1u;
            } else {
                call(a,
                    b);
            }

        #define TWICE(x) \\
        x + x
            done();
        }
        """)
    flat = "".join(f"{line.strip()}\n" for line in neat.splitlines())
    untidy = flat.replace("else {\n", "else {\n\n").replace("\n\n#", "\n\n\n\n   #")
    assert body(project, untidy) == neat


def test_a_block_comment_keeps_its_own_layout(project):
    text = "/* a {\n     b\n\n\n */\nc;\n"
    assert body(project, text) == text


def test_a_paragraph_is_laid_out_afresh_at_another_depth(project):
    text = "a {\n    b;\n\n    same;\n\n    c;\n}\n\nsame;\n\nd;\n"
    assert body(project, text.replace("    ", "")) == text


def test_the_search_order(project):
    places = ["specs", "templates", "first", "second"]
    project.op("template: t", wgsl='{% include "lib/grid.wgsl.jinja" %}')
    project.write({f"{place}/lib/grid.wgsl.jinja": f"from {place}" for place in places})
    for place in places:
        assert project.render("wgsl", "-I", "first", "-I", "second").endswith(f"from {place}\n")
        (project.folder / place / "lib/grid.wgsl.jinja").unlink()
    assert "\nfrom " not in project.render("wgsl")


def test_a_shared_render_heeds_names_that_only_some_variants_read(project):
    template = """{% if mode == "b" %}{% include "part.jinja" %}{% else %}fixed{% endif %}"""
    project.op("template: t\naxes: {mode: [a, b, c], size: [1, 2]}", wgsl=template)
    project.write({"specs/part.jinja": "size {{ size }}"})
    assert last_lines(project) == ["fixed", "fixed", "size 1", "size 2", "fixed", "fixed"]


def test_a_remembered_macro_tells_its_arguments_apart(project):
    template = """
        {% from "lib.jinja" import show, wrap %}
        {% from "lib.jinja" import seen with context %}
        {{ show(1) }} {{ show(true) }} {{ show(1.0) }} {{ show(value=a) }} {{ seen() }} {# -#}
        {% call wrap() %}{{ a }}{% endcall %}
        """
    library = """
        {% macro show(value) %}{{ value }}{% endmacro %}
        {% macro seen() %}{{ a }}{% endmacro %}
        {% macro wrap() %}({{ caller() }}){% endmacro %}
        """
    project.op("template: t\naxes: {a: [2, 3]}", wgsl=template).write({"specs/lib.jinja": library})
    assert last_lines(project) == ["1 true 1.0 2 2 (2)", "1 true 1.0 3 3 (3)"]


def test_no_variant_sees_the_state_that_another_left(project):
    library = """
        {% set _state = namespace(n=0) %}
        {% macro fresh() %}{% set _state.n = _state.n + 1 %}v{{ _state.n }}{% endmacro %}
        """
    outer = '{% import "lib.jinja" as lib %}{% macro again() %}{{ lib.fresh() }}{% endmacro %}'
    template = """
        {% from "lib.jinja" import fresh %}
        {% from "outer.jinja" import again %}
        {{ a }} {{ fresh() }} {{ again() }} {{ again() }}
        """
    project.op("template: t\naxes: {a: [1, 2]}", wgsl=template)
    project.write({"specs/lib.jinja": library, "specs/outer.jinja": outer})
    assert last_lines(project) == ["1 v1 v2 v3", "2 v1 v2 v3"]


def test_subgroups_get_a_file_for_each_reader_of_wgsl(project):
    template = """
        var<workgroup> total: u32;
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) lane: u32) { total = subgroupAdd(lane); }
        """
    project.op("template: t\nfeatures: [subgroups]", wgsl=template).build()
    (variant,) = project.manifest()["ops"]["op"]["variants"]
    files = variant["passes"][0]["files"]
    assert variant["features"] == ["subgroups"]
    assert "enable subgroups;" in (project.out / files["wgsl"]["path"]).read_text()
    assert "enable subgroups;" not in (project.out / files["wgslNaga"]["path"]).read_text()
