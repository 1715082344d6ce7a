"""The examples on the reference pages do what those pages say."""

import re
import shlex

import numpy as np
import pytest

from shadergen.runtime import Runtime
from support import ROOT, write
from support.inprocess import invoke

VECTORS = """
inputs: {x: {dtype: f32, shape: [n]}}
outputs: {y: {dtype: f32, shape: [n]}}
reads: [x]
writes: [y]
workgroups: 1
translate: true
"""


def section(page, heading):
    """The text under a heading of a page in docs/, up to the next heading."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.search(rf"^#+ {heading}\n(.*?)(?=^##+ |\Z)", text, re.DOTALL | re.MULTILINE)[1]


def code(text, language):
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_readmes_three_uses_run_in_order(tmp_path, library_pack):
    commands = re.findall(r"\| `(shadergen .*?)` \|", (ROOT / "README.md").read_text("utf-8"))
    assert len(commands) == 3
    write(tmp_path, {"path/to/shaders/a.wgsl": "@compute @workgroup_size(1) fn main() {}"})
    (tmp_path / "out").symlink_to(library_pack)
    for command in " && ".join(commands).split(" && "):
        invoke(*shlex.split(command)[1:], cwd=tmp_path)
    assert (tmp_path / "my-ops/out/manifest.json").exists()
    assert (tmp_path / "third_party/ops/shadergen_rms_norm.h").exists()


def test_each_option_builds_the_documented_number_of_variants_on_request(tmp_path):
    text = section("spec.md", "Variants on request")
    write(tmp_path, {"specs/a.yaml": "name: a\ntemplate: a\n" + code(text, "yaml")})
    rows = re.findall(r"^\| (?:no option|`(.*?)`) \|.*\| (\d+) \|$", text, re.MULTILINE)
    assert len(rows) == 5
    for options, count in rows:
        listed = invoke("list", *options.split(), cwd=tmp_path)
        assert f"{count} variants" in listed.output.splitlines(), options


def test_variants_that_differ_in_constants_share_a_shader(tmp_path):
    text = section("templates.md", "Specialization constants")
    spec = "name: a\ntemplate: a\ntranslate: true\n" + code(text, "yaml")
    template = code(text, "wgsl") + "fn main() {\ntile[0] = f32(NEGATE);\n}"
    write(tmp_path, {"specs/a.yaml": spec, "specs/a.wgsl.jinja": template})
    assert "4 variants, 1 WGSL and 1 GLSL" in invoke("build", cwd=tmp_path).output


def test_the_macro_calls_give_the_documented_text(tmp_path):
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", section("macros.md", "combine and view"), re.M)
    assert len(rows) == 3
    template = '{% from "lib/combine.jinja" import combine, gather %}\n'
    template += '{% from "lib/view.jinja" import row_start %}\n'
    template += "".join(f"{{{{ {call} }}}}\n" for call, _ in rows)
    write(tmp_path, {"a.yaml": "name: a\ntemplate: a", "a.wgsl.jinja": template})
    rendered = invoke("render", "a.yaml", "--lang", "wgsl", cwd=tmp_path).stdout
    assert {text for _, text in rows} <= {line.strip() for line in rendered.splitlines()}


def test_the_fold_and_the_row_skeleton_compute_what_the_page_says(tmp_path):
    skeleton = section("macros.md", "The row skeleton")
    files = {
        "specs/center.yaml": code(skeleton, "yaml"),
        "specs/center.wgsl.jinja": code(skeleton, "jinja"),
        "specs/share.yaml": "name: share\ntemplate: share" + VECTORS,
        "specs/share.wgsl.jinja": code(section("macros.md", "fold"), "jinja"),
    }
    write(tmp_path, files)
    invoke("build", "--where", 'kernel in ["main", "streamed"]', cwd=tmp_path)
    x = np.arange(64, dtype=np.float32)
    with Runtime(tmp_path / "out", "vulkan") as gpu:
        np.testing.assert_allclose(gpu.run("share", x=x)["y"], x / x.sum(), rtol=1e-6)
        for rows in (x.reshape(8, 8), x[:63].reshape(9, 7)):
            centered = rows - rows.mean(axis=1, keepdims=True)
            np.testing.assert_allclose(gpu.run("center", x=rows)["y"], centered, atol=1e-5)


def test_an_adopted_shader_runs_with_the_documented_keys(tmp_path):
    shader = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform P { uint n; } p;
void main() { uint i = gl_GlobalInvocationID.x; if (i < p.n) y[i] = -x[i]; }
"""
    spec = "name: a\nsource: a.comp\n" + code(section("adopting.md", "Running it"), "yaml")
    write(tmp_path, {"specs/a.yaml": spec, "specs/a.comp": shader})
    invoke("build", cwd=tmp_path)
    with Runtime(tmp_path / "out", "vulkan") as gpu:
        assert gpu.run("a", x=np.float32([1, 2]))["y"].tolist() == [-1, -2]


def test_the_runtime_pages_python_runs(tmp_path, library_pack, monkeypatch, capsys):
    (tmp_path / "out").symlink_to(library_pack)
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "runtime.md").read_text("utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = list(map(float, capsys.readouterr().out.split()))
    assert printed == pytest.approx([576, -576], rel=1e-4)
