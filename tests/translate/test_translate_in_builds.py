"""The translator inside a build: whose line an error gets, and which shaders are translated."""

import pytest

from inprocess import invoke, places, report
from support import SPECS, TEMPLATES, write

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


def test_a_copy_of_a_spec_without_the_key_still_gets_glsl(tmp_path):
    spec = (SPECS / "glu.yaml").read_text()
    assert "translate: true\n" in spec
    write(tmp_path, {"specs/glu.yaml": spec.replace("translate: true\n", "")})
    assert (
        "void main()" in invoke("render", "specs/glu.yaml", "--lang", "glsl", cwd=tmp_path).stdout
    )


def test_no_shipped_kernel_has_a_twin():
    by_hand = {path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.glsl.jinja")}
    twins = {name for name in by_hand if (TEMPLATES / name.replace("glsl", "wgsl")).exists()}
    documented = "lib/activation lib/float lib/fold lib/fold_once lib/grid"
    documented += " row/skeleton row/sweep"
    # Each language spells matrices its own way. These two hold that, and share the kernel itself.
    twins.remove("matmul/matrices.glsl.jinja")
    assert twins == {f"{name}.glsl.jinja" for name in documented.split()}
