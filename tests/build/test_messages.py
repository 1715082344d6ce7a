"""Whole error messages, as a user meets them."""

import json
import shlex
import textwrap

import pytest

from shadergen.diagnostics import Diagnostic, Location
from shadergen.render.templates import Templates
from shadergen.spec.load import load
from shadergen.spec.suspect_values import suspect_values
from support.projects import SCALE, Project, only


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, SCALE)


def says(project, expected):
    assert project.error("build") == textwrap.dedent(expected).lstrip("\n")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "reads:",
            "read:",
            """
            specs/scale.yaml:15: error: unknown key `read`; did you mean `reads`?
               15 | read: [x, bias]
            """,
        ),
        (
            "  hasBias: [false, true]",
            "  dtype: [i32]",
            """
            specs/scale.yaml:4: error: duplicate key `dtype`; it is also on line 3
                4 |   dtype: [i32]
            """,
        ),
        (
            "ceilDiv(n, workgroupSize)",
            "[ceilDiv(n, 64), 1, 1]",
            """
            specs/scale.yaml:18: error: YAML cut this expression at its comma, after `ceilDiv(n`; \
inside [] or {}, put it in quotes
               18 | workgroups: [ceilDiv(n, 64), 1, 1]
            """,
        ),
        (
            "ceilDiv(n, workgroupSize)",
            '"{{ n }}"',
            """
            specs/scale.yaml:18: error: in `{{ n }}`: expected token ':', got '}'
               18 | workgroups: "{{ n }}"
              write an expression without `{{ }}`
            """,
        ),
        (
            "if: hasBias",
            "if: hasBais",
            """
            specs/scale.yaml:9: error: unknown name `hasBais`; did you mean `hasBias`?
                9 |   bias: {dtype: dtype, shape: [n], if: hasBais}
            """,
        ),
        (
            "factor: {type",
            "x: {type",
            """
            specs/scale.yaml:8: error: `x` is already an attribute, from specs/scale.yaml:6
                8 |   x: {dtype: dtype, shape: [n]}
            """,
        ),
        (
            "[f32, f16]",
            "[f32, half]",
            """
            specs/scale.yaml:8: error: `dtype` is `half`, which is not one of \
f32, f16, i32, u32, i64, bool
                8 |   x: {dtype: dtype, shape: [n]}
              `encodings` declares other types, and `include: lib/encodings.yaml` the narrow ones
              in 2 variants of scale, all with dtype=half
            """,
        ),
    ],
)
def test_a_mistake_in_a_spec(project, old, new, expected):
    project.edit("specs/scale.yaml", old, new)
    says(project, expected)


def test_an_unknown_name_in_a_branch(project):
    project.edit("templates/scale.wgsl.jinja", '"bias[i]" | cast(dtype', '"bias[i]" | cast(dtpye')
    says(
        project,
        """
        templates/scale.wgsl.jinja:10: error: unknown name `dtpye`; did you mean `dtype`?
           10 |         value += {{ "bias[i]" | cast(dtpye, "f32") }};
          in 2 variants of scale, all with hasBias=true
        """,
    )


def test_a_run_time_name_in_a_template(project):
    project.edit("templates/scale.wgsl.jinja", "params.n", "{{ n }}")
    says(
        project,
        """
        templates/scale.wgsl.jinja:7: error: `n` has no value until run time
            7 |     if (i < {{ n }}) {
          list it under `params`, and write `params.n` in the shader
          in 4 variants of scale
        """,
    )


@pytest.mark.parametrize(
    "key",
    [
        'requires: [dtype != "half"]',
        'when: [dtype != "half"]',
        'optional: dtype == "half"',
        'let: {wide: dtype != "half"}',
        'params: {a: {value: 1, if: dtype == "half"}}',
        'workgroups: 1 if dtype == "half" else 2',
    ],
)
def test_a_misspelt_axis_value_is_suspect_under_any_key(tmp_path, key):
    Project(tmp_path).op(f"template: t\naxes: {{dtype: [f32, f16]}}\n{key}")
    (found,) = suspect_values(load(tmp_path / "specs/op.yaml"), {})
    assert (found.where.line, found.message) == (4, "`dtype` is never `half` (suspect-value)")


def test_a_licence_that_links_to_nothing_is_a_warning(tmp_path):
    project = Project(tmp_path).op("template: t")
    (tmp_path / "LICENSE").symlink_to("gone")
    assert "LICENSE: warning: this link leads nowhere" in project.run("build").stderr


def test_a_macro_that_needs_the_context(tmp_path):
    project = Project(tmp_path, only("glsl", SCALE))
    project.edit("templates/parts/inner.jinja", "params.factor", "{{ dtype }}")
    says(
        project,
        """
        templates/parts/inner.jinja:1: error: unknown name `dtype`; import this file \
`with context` for it to see that
            1 | {% macro factor() %}{{ dtype }}{% endmacro %}
          called from templates/scale.glsl.jinja:8
          in 4 variants of scale
        """,
    )


def test_a_syntax_error_in_a_file_that_both_languages_import(project):
    project.edit("templates/parts/inner.jinja", "endmacro", "endif")
    printed = project.error("build")
    assert printed.startswith(
        "templates/parts/inner.jinja:1: error: Encountered unknown tag 'endif'"
    )
    assert printed.count("error:") == 1


def test_a_missing_import(project):
    project.edit("templates/parts/outer.jinja", "inner.jinja", "iner.jinja")
    says(
        project,
        """
        templates/parts/outer.jinja:1: error: cannot find `parts/iner.jinja`; \
did you mean `parts/inner.jinja`?
            1 | {% from "parts/iner.jinja" import factor %}
          in 4 variants of scale
        """,
    )


def test_each_compiler_points_at_its_template(project):
    for language in ("wgsl", "glsl"):
        project.edit(f"templates/scale.{language}.jinja", '"bias[i]"', '"bais[i]"')
    says(
        project,
        """
        templates/scale.wgsl.jinja:10: error: no definition in scope for `bais` (naga)
           10 |         value += {{ "bais[i]" | cast(dtype, "f32") }};
          in 2 variants of scale, all with hasBias=true
          see one: shadergen render specs/scale.yaml --lang wgsl --set dtype=f32 \
--set hasBias=true --set workgroupSize=64
        templates/scale.glsl.jinja:10: error: undeclared identifier: `bais` (glslang)
           10 |         value += {{ "bais[i]" | cast(dtype, "f32") }};
          in 2 variants of scale, all with hasBias=true
          see one: shadergen render specs/scale.yaml --lang glsl --set dtype=f32 \
--set hasBias=true --set workgroupSize=64
        """,
    )
    command = project.build(status=1)["diagnostics"][0]["notes"][-1].removeprefix("see one: ")
    assert "value += bais[i];" in project.run(*shlex.split(command)[1:]).stdout


def test_a_nested_macro_that_breaks_both_languages_and_two_ops_is_one_mistake(project):
    project.write({"specs/twin.yaml": "name: twin\ninclude: scale.yaml\naxes: {dtype: [f32]}"})
    project.edit("templates/parts/inner.jinja", "params.factor", "gain")
    says(
        project,
        """
        templates/parts/inner.jinja:1: error: no definition in scope for `gain` (naga)
            1 | {% macro factor() %}gain{% endmacro %}
          in 4 variants of scale, 2 of twin
          see one: shadergen render specs/scale.yaml --lang wgsl --set dtype=f32 \
--set hasBias=false --set workgroupSize=64
        """,
    )


STRUCTURES = {
    "specs/base.jinja": """
        {% block head %}{% endblock %}
        {# A comment
           of two lines. #}
        {% block body %}
            {{ 'oops' if place == 'parent' else 'work' }}();
        {% endblock %}
        }
        """,
    "specs/part.jinja": """
        work();


        {{ 'oops' if place == 'include' else 'work' }}();
        """,
    "specs/lib.jinja": """
        {% macro repeat(place) -%}
            work();
            {{ caller() }}
            {{ 'oops' if place == 'macro' else 'work' }}();
        {%- endmacro %}
        """,
}
CHILD = """
    {% extends "base.jinja" %}
    {% from "lib.jinja" import repeat %}
    {% block head %}HEAD {% endblock %}
    {% block body %}
    {% for i in range(5) %}
        work();
        {% if i == 3 and place == "loop" %}
        oops();
        {% endif %}
    {% endfor %}
    {% include "part.jinja" %}
    {% call repeat(place) %}
        {{ 'oops' if place == 'caller' else 'work' }}();
    {% endcall %}
    {{ super() }}
    {% set held %}
        {{ 'oops' if place == 'set' else 'work' }}();
    {% endset %}
    {{ held | trim | indent }}
    {% if place == "last" %}oops();{% endif %}
    {% endblock %}
    """
HEADS = {
    "wgsl": "fn work() {}\n    @compute @workgroup_size(1) fn main() {",
    "glsl": "void work() {}\n    void main() {",
}


@pytest.mark.parametrize("language", ["wgsl", "glsl"])
def test_errors_are_traced_through_every_structure(tmp_path, language):
    child = f"specs/t.{language}.jinja"
    expected = {
        "loop": (child, 9),
        "include": ("specs/part.jinja", 4),
        "caller": (child, 14),
        "macro": ("specs/lib.jinja", 4),
        "parent": ("specs/base.jinja", 5),
        "set": (child, 18),
        "last": (child, 21),
    }
    spec = f"template: t\nfeatures: [f16]\naxes: {{place: [nowhere, {', '.join(expected)}]}}"
    project = Project(tmp_path, STRUCTURES)
    project.op(spec, **{language: CHILD.replace("HEAD", HEADS[language])})
    found = project.build(status=1)["diagnostics"]
    assert {each["notes"][0]: (each["file"], each["line"]) for each in found} == {
        f"in 1 variant of op, with place={place}": where for place, where in expected.items()
    }


def test_what_only_tint_refuses(tmp_path):
    template = """
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) lane: u32) {
            if (lane > 3u) { return; }
            workgroupBarrier();
        }
        """
    says(
        Project(tmp_path).op("template: t", wgsl=template),
        """
        specs/t.wgsl.jinja:4: error: 'workgroupBarrier' must only be called from uniform \
control flow (tint)
            4 |     workgroupBarrier();
          specs/t.wgsl.jinja:3: control flow depends on possibly non-uniform value
          specs/t.wgsl.jinja:3: builtin 'lane' of 'main' may be non-uniform
          in 1 variant of op
          see one: shadergen render specs/op.yaml --lang wgsl
        """,
    )


def test_a_workgroup_size_that_the_shader_does_not_have(tmp_path):
    project = Project(tmp_path, only("glsl", SCALE))
    project.edit("templates/scale.glsl.jinja", "{{ workgroupSize }}", "32")
    printed = project.error("build")
    assert "the workgroup size is 64 x 1 x 1 here, and 32 x 1 x 1 in the shader" in printed
    assert printed.count("error:") == 1


def test_500_broken_variants_are_one_message_and_one_more_render_each(tmp_path, monkeypatch):
    renders = []
    expand = Templates._expand
    monkeypatch.setattr(Templates, "_expand", lambda *given: renders.append(1) or expand(*given))
    spec = f"template: t\naxes: {{a: {list(range(250))}, unread: [p, q]}}"
    project = Project(tmp_path).op(spec, glsl="void main() {\n  int a = {{ a }} + oops;\n}")
    (found,) = project.build(status=1)["diagnostics"]
    assert (found["line"], found["notes"][0]) == (2, "in 500 variants of op")
    assert len(renders) == 2 * 250


def test_mistakes_in_several_specs_are_reported_together(project):
    project.write({"specs/a.yaml": "name: a\nkernel: []", "specs/b.yaml": "name: [b]"})
    found = project.build(status=1)
    assert found["ok"] is False
    assert [(d["file"], d["line"]) for d in found["diagnostics"]] == [
        ("specs/a.yaml", 2),
        ("specs/b.yaml", 1),
    ]


def test_two_specs_cannot_name_one_op(project):
    project.write({"specs/twin.yaml": "include: scale.yaml\nname: Scale"})
    assert "twin.yaml:2: error: specs/scale.yaml also has an op named `Scale`" in project.error(
        "build"
    )


def test_an_axis_that_changes_nothing_is_a_warning(tmp_path):
    project = Project(tmp_path).op("template: t\naxes: {unused: [1, 2]}")
    warning = "specs/op.yaml:3: warning: the axis `unused` changes no shader (idle-axis)"
    for _ in ("built", "from the cache"):
        assert project.run("build").stderr.startswith(warning)
    assert project.run("build", "--allow", "idle-axis").stderr == ""
    assert "error: the axis" in project.error("build", "--deny", "idle-axis")


def test_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    where = Location(tmp_path / "::stop-commands::a,b.yaml", 3)
    diagnostic = Diagnostic("50%\x1b[2J\n::error::forged", where, ("##[group]",))
    assert diagnostic.as_text() == (
        "  | ::stop-commands::a,b.yaml:3: error: 50%\\x1b[2J\n  | ::error::forged\n  ## [group]"
    )
    assert diagnostic.as_github() == (
        "::error file=%3A%3Astop-commands%3A%3Aa%2Cb.yaml,line=3::"
        "50%25\\x1b[2J%0A::error::forged%0A## [group]"
    )
    assert json.loads(json.dumps(diagnostic.as_json()))["message"] == diagnostic.message
