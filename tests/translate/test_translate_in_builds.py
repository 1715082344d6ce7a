"""The translator inside a build: whose line an error gets, and which shaders are translated."""

import pytest

from support import SPECS, TEMPLATES, write
from support.inprocess import places, report

SPEC = """
    name: op
    outputs: {y: {dtype: u32, shape: [1]}}
    template: op
    translate: true
    writes: [y]
    workgroups: 1
"""
TEMPLATE = """
    {% from "part.jinja" import part %}
    {{ env.wgsl.resourceDeclarations }}

    @compute @workgroup_size(1)
    fn main() {
        y[0] = 1;
        {{ part() }}
    }
"""


def project(folder, statement):
    part = f"{{% macro part() %}}\nlet one = 1;\n{statement}\n{{% endmacro %}}"
    files = {"specs/op.yaml": SPEC, "specs/op.wgsl.jinja": TEMPLATE, "specs/part.jinja": part}
    return write(folder, files)


@pytest.mark.parametrize(
    ("statement", "tool"), [("y[0] = textureLoad(one);", "translator"), ("break;", "glslang")]
)
def test_an_error_lands_on_the_wgsl_templates_line(tmp_path, statement, tool):
    skipped = ("--skip", "naga", "--skip", "tint")
    found = places(report("build", *skipped, cwd=project(tmp_path, statement), status=1))
    assert list(found) == ["specs/part.jinja:3"]
    assert found["specs/part.jinja:3"].endswith(f"({tool})")


@pytest.mark.parametrize("own_template", [False, True])
def test_nothing_is_translated_unasked(tmp_path, own_template):
    spec = (SPECS / "glu.yaml").read_text()
    assert "translate: true\n" in spec
    write(tmp_path, {"specs/glu.yaml": spec.replace("translate: true\n", "")})
    if own_template:
        write(tmp_path, {"specs/glu.wgsl.jinja": (TEMPLATES / "glu.wgsl.jinja").read_text()})
    built = report("build", "--set", "dtype=f32", "--set", "activation=silu", cwd=tmp_path)
    assert built["shaders"]["wgsl"] > built["shaders"].get("glsl", 0) == 0
    advice = ["`translate: true`" in each["message"] for each in built["diagnostics"]]
    assert advice == ([] if own_template else [True])


def test_no_shipped_kernel_is_written_in_glsl():
    by_hand = {path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.glsl.jinja")}
    documented = "lib/activation lib/float lib/fold lib/fold_once lib/grid"
    assert by_hand == {f"{name}.glsl.jinja" for name in documented.split()}
