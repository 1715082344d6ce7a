"""Input past a limit is refused, by name, and no input reaches outside its folders."""

import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shadergen import limits
from shadergen.diagnostics import Location, Text
from shadergen.expressions.sandbox import Sandbox
from support import ROOT, shadergen
from support.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def lines(pattern, count):
    return "".join(pattern.format(i=i, before=i - 1) + "\n" for i in range(1, count + 1))


def doubling(first, pattern, count):
    return f"  v0: {first}\n" + lines("  v{i}: " + pattern, count)


RUN_TIME = "inputs: {x: {dtype: f32, shape: [n]}}\n"
SPECS = {
    "size": ("#" * limits.SPEC_BYTES, "size limit of 1,048,576 bytes"),
    "nesting": ("axes: " + "[" * 100_000, "limit of 32 levels"),
    "nesting by alias": ("axes:\n" + doubling("&a0 1", "&a{i} [*a{before}]", 99), "of 32 levels"),
    "aliases": (
        "axes:\n" + doubling("&a0 1", "&a{i} [*a{before}, *a{before}, *a{before}]", 30),
        "limit of 200,000 values",
    ),
    "name": (f"axes: {{{'a' * 65}: [1]}}", "limit of 64"),
    "names": ("derive:\n" + lines("  v{i}: 1", 1001), "limit of 1,000 names"),
    "matrix": (
        "axes:\n" + lines("  a{i}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", 12),
        "1,000,000,000,000 combinations are past the limit of 100,000 variants",
    ),
    "expression length": ("derive: {a: " + "1 + " * 2500 + "1}", "limit of 10,000 characters"),
    "brackets": ("derive: {a: " + "(" * 2000 + "1" + ")" * 2000 + "}", "depth limit"),
    "expression depth": (RUN_TIME + "workgroups: n" + " + n" * 70, "limit of 64"),
    "expression terms": (
        RUN_TIME + "let:\n" + doubling("n", "v{before} + v{before}", 60),
        "limit of 2,000 terms",
    ),
    "power": ("derive: {a: 9 ** (9 ** 9)}", "limit of 4,096 bits"),
    "squaring": ("derive:\n" + doubling("9", "v{before} * v{before}", 60), "limit of 4,096 bits"),
    "growing value": (
        "derive:\n" + doubling("'[1]'", "'[v{before}, v{before}]'", 60),
        "limit of 65,536 characters",
    ),
    "expression memory": ("derive: {a: 1 | center(10 ** 10)}", "memory limit of 512 MiB"),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_past_a_limit(project, name):
    keys, message = SPECS[name]
    printed = project.op(f"template: t\n{keys}").error("build")
    assert printed.startswith("specs/op.yaml")
    assert message in printed
    assert len(printed) < 1000


@pytest.mark.parametrize("key", ["kernels", "passes"])
def test_too_many_kernels_or_passes(project, key):
    project.op(f"{key}:\n" + lines("  - {{name: k{i}, template: t}}", 257))
    assert f"limit of 256 {key}" in project.error("list")


def test_set_brings_a_large_matrix_within_the_limit(project):
    project.op("template: t\naxes:\n" + lines("  a{i}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]", 6))
    settings = [word for i in range(1, 6) for word in ("--set", f"a{i}=0")]
    assert len(project.ids(*settings)) == 10


def test_spec_includes_past_a_limit(project):
    project.write({f"specs/_{i}.yaml": f"include: _{i + 1}.yaml" for i in range(40)})
    assert "depth limit of 32" in project.op("include: _0.yaml").error("list")

    project.write({f"specs/_{i}.yaml": f"- include: _{i + 1}.yaml\n" * 9 for i in range(20)})
    project.write({"specs/_20.yaml": "template: t"}).op("kernels: [{include: _0.yaml}]")
    assert "limit of 1,000 included mappings" in project.error("list")

    project.write({"specs/_0.yaml": lines("- name: k{i}", 200)})
    project.op(f"kernels: [{{include: _0.yaml, when: {[1] * 2000}}}]")
    assert "limit of 200,000 values" in project.error("list")


LOOPS = "{% for i in range(99999) %}{% for j in range(99999) %}BODY{% endfor %}{% endfor %}"
TEMPLATES = {
    "size": ("/" * limits.TEMPLATE_BYTES, "size limit of 1,048,576 bytes"),
    "output": (LOOPS.replace("BODY", "x" * 99), "limit of 4,194,304 bytes"),
    "repetition": ("{{ 'x' * 10 ** 10 }}", "limit of 4,194,304 bytes"),
    "time": (LOOPS.replace("BODY", ""), "time limit of 1 seconds"),
    "memory": (
        "{% set n = namespace(s='x') %}"
        "{% for i in range(99) %}{% set n.s = n.s + n.s %}{% endfor %}",
        "memory limit of 512 MiB",
    ),
    "range": ("{{ range(10 ** 9) | length }}", "limit of 100,000 items"),
    "include": ('{% include "t.wgsl.jinja" %}', "depth limit"),
    "import": ('{% import "t.wgsl.jinja" as t %}', "depth limit"),
    "extends": ('{% extends "t.wgsl.jinja" %}', "depth limit"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "depth limit"),
    "blocks": ("{% for i in [1] %}" * 30 + "{% endfor %}" * 30, "depth limit"),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_past_a_limit_stops_the_build_at_once(project, monkeypatch, name):
    template, message = TEMPLATES[name]
    if name == "time":
        monkeypatch.setattr(limits, "TEMPLATE_SECONDS", 1)
    spec = f"template: t\naxes: {{a: {list(range(200))}}}"
    printed = project.op(spec, wgsl=f"{{{{ a | default(0) }}}}\n{template}").error("build")
    assert printed.startswith("specs/t.wgsl.jinja")
    assert message in printed
    assert "variants" not in printed


def test_the_caps_are_lifted_afterwards(project):
    before = resource.getrlimit(resource.RLIMIT_AS), signal.getsignal(signal.SIGPROF)
    project.op("template: t", wgsl="{{ 1 | center(10 ** 10) }}").error("build")
    assert (resource.getrlimit(resource.RLIMIT_AS), signal.getsignal(signal.SIGPROF)) == before
    assert signal.getitimer(signal.ITIMER_PROF) == signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


def test_an_operation_that_cannot_be_interrupted_is_named_and_ends_the_process(project):
    template = """
        {% set n = namespace(a=[1], b=[1]) %}
        {% for i in range(99) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}
        {{ n.a == n.b }}
        """
    project.op("template: t", wgsl=template)
    script = "import shadergen.limits as l, shadergen.cli.main as m; l.STUCK_SECONDS = 1; m.main()"
    command = [sys.executable, "-c", script, "build"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == -signal.SIGVTALRM
    assert "the template 't.wgsl.jinja' ran past the time limit of 1 seconds" in done.stderr


def test_the_text_of_a_whole_build_is_limited(project, monkeypatch):
    monkeypatch.setattr(limits, "RENDERED_BYTES", 2 << 20)
    project.op(f"template: t\naxes: {{a: {list(range(99))}}}", wgsl="{{ a }}{{ 'x' * 10 ** 6 }}")
    assert "past the limit of 2 MiB of text" in project.error("build")


def test_every_limit_is_documented():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            figure = f"{value >> 20} MiB" if name.endswith("BYTES") else f"{value:,}"
            assert re.search(rf"\| {figure}\b.*`{name}`", page), name


SECRET = "the secret"


@pytest.mark.parametrize(
    ("keys", "template"),
    [
        ("template: t", '{% include "../../outside/secret.wgsl.jinja" %}'),
        ("template: t", '{% include "OUTSIDE/secret.wgsl.jinja" %}'),
        ("template: t", '{% import "link/secret.wgsl.jinja" as s %}'),
        ("template: t", '{% extends "linked.jinja" %}'),
        ("template: t", '{% include "linked.jinja" ignore missing %}'),
        ("template: ../../outside/secret", ""),
        ("source: link/secret.wgsl.jinja", ""),
        ("include: OUTSIDE/secret.wgsl.jinja", ""),
    ],
)
def test_a_name_cannot_leave_the_search_folders(project, tmp_path, keys, template):
    outside = Project(tmp_path / "outside", {"secret.wgsl.jinja": SECRET}).folder
    keys, template = (text.replace("OUTSIDE", str(outside)) for text in (keys, template))
    project.op(keys, wgsl=template)
    (project.folder / "specs/link").symlink_to(outside)
    (project.folder / "specs/linked.jinja").symlink_to(outside / "secret.wgsl.jinja")
    printed = project.error("build")
    assert re.match(r"specs/\S+:\d+: error: .* lies outside the search folders", printed)
    assert SECRET not in printed


def test_a_link_does_not_widen_the_search_unless_it_is_named(project, tmp_path):
    outside = Project(tmp_path / "outside", {"s.wgsl.jinja": SECRET, "s.yaml": SECRET}).folder
    project.op("template: s")
    (project.folder / "templates").symlink_to(outside)
    assert "templates: error: this link leads out of the project" in project.error("build")
    assert SECRET in project.render("wgsl", "-I", "templates")
    (project.folder / "specs/s.yaml").symlink_to(outside / "s.yaml")
    assert "s.yaml: error: this link leads out of the folder" in project.error("list")


@pytest.mark.parametrize(
    "keys",
    ["name: ../up", "name: a/b", "name: op\nkernels: [{name: ../up, template: t}]"],
)
def test_a_name_that_makes_a_path_must_be_plain(project, keys):
    template = "" if "kernels" in keys else "\ntemplate: t"
    project.op().write({"specs/op.yaml": keys + template})
    assert "is not a name" in project.error("build")


def test_a_spec_must_be_a_regular_file(project):
    project.op("template: t")
    os.mkfifo(project.folder / "specs/pipe.yaml")
    assert "pipe.yaml: error: this is not a regular file" in project.error("build")


@pytest.mark.parametrize(
    "expression",
    [
        "word.__class__",
        "word['__class__']",
        "word | attr('__class__')",
        "[word] | map(attribute='__class__') | first",
        "[word] | join(attribute='__class__')",
        "'{0.__class__}'.format(word)",
        "ceilDiv.__globals__",
        "min.__self__",
        "([1] | map('abs')).gi_frame",
        "word.where",
        "[1].append(2)",
    ],
)
def test_python_is_out_of_reach(project, expression):
    refusal = "is unsafe|has no attribute"
    spec = "template: t\naxes: {word: [a]}"
    project.op(spec, wgsl=f"{{{{ {expression} }}}}")
    assert re.match(rf"specs/t.wgsl.jinja:1: error: .*({refusal})", project.error("build"))
    project.op(f"{spec}\nderive:\n  d: >\n    {expression}")
    assert re.match(rf"specs/op.yaml:5: error: .*({refusal})", project.error("list"))


def test_a_string_from_a_spec_does_not_give_away_its_file():
    text = Text("a", Location(Path("op.yaml")))
    assert (
        Sandbox().from_string("{{ t.upper() }} {{ t.where is defined }}").render(t=text)
        == "A False"
    )


def test_a_build_does_not_import_the_reference(project):
    project.op("template: t\nreference: op.py:reference", glsl="void main() {}")
    project.write({"specs/op.py": "open('imported', 'w')"})
    shadergen("build", cwd=project.folder)
    assert not (project.folder / "imported").exists()
