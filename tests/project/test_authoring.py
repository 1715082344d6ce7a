"""From an empty folder to a tested op: `init`, `--watch`, suggestions and help."""

import functools
import json
import re
import shlex

import click
import jsonschema
import pytest
import yaml

from shadergen.cli.main import cli
from shadergen.project.scaffold import project_files
from shadergen.render.renderer import Renderer
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.load import load
from shadergen.spec.matrix import expand
from shadergen.spec.request import VariantRequest
from shadergen.spec.resolve import resolve
from support import SPECS, TEMPLATES, contents, shadergen, write
from support.inprocess import invoke, places, report
from support.projects import SCALE_ADD_GLSL
from support.watch_mode import watching

SPEC = "specs/scale_add.yaml"


@pytest.fixture
def project(tmp_path):
    invoke("init", "mon été", cwd=tmp_path)
    return tmp_path / "mon été"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    # As editors save: whole, by a rename.
    scratch = path.with_name(".saving")
    scratch.write_text(text.replace(old, new))
    scratch.replace(path)


def test_a_new_project_builds_and_tests_green(project):
    answer = report("build", "--deny", "all", cwd=project)
    assert answer["shaders"] == {"wgsl": 4, "glsl": 4}
    shadergen("test", cwd=project)
    edit(project / "templates/scale_add.wgsl.jinja", "value +=", "value -=")
    one = ("--set", "dtype=f32", "--set", "hasBias=true", "--backend", "vulkan")
    assert "1 failed" in shadergen("test", *one, cwd=project, status=1).stdout


def test_editors_are_pointed_at_a_schema_that_knows_the_spec(project):
    text = (project / SPEC).read_text()
    link = re.match(r"# yaml-language-server: \$schema=(\S+)\n", text)[1]
    schema = json.loads((project / "specs" / link).read_text())
    jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError, match="wrokgroups"):
        jsonschema.validate(yaml.safe_load(text.replace("workgroups:", "wrokgroups:")), schema)


def test_init_overwrites_nothing(project):
    write(project, {SPEC: "mine", ".gitignore": "mine"})
    (project / "specs/scale_add.py").unlink()
    (project / "specs/scale_add.py").symlink_to(project / "nowhere")
    before = contents(project)
    lines = invoke("init", ".", cwd=project).stdout.splitlines()
    assert contents(project) == before
    assert lines[:-1] == [
        f"kept your own {name}" for name in ("specs/scale_add.py", SPEC, ".gitignore")
    ]
    assert "this is a file" in invoke("init", SPEC, cwd=project, status=1).stderr


def test_an_unknown_op_gets_a_suggestion_and_nothing_is_written(tmp_path):
    refusal = invoke("init", "new", "--op", "glu", "--op", "rmsnorm", cwd=tmp_path, status=1)
    assert "no op `rmsnorm`; did you mean `rms_norm`?" in refusal.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", sorted(path.stem for path in SPECS.glob("*.yaml")))
def test_a_copied_op_needs_nothing_more_of_the_library(tmp_path, name):
    op = load(write(tmp_path, project_files([name], "")) / f"specs/{name}.yaml")
    renderer = Renderer(op)
    for config in {config.kernel.name: config for config in expand(op, VariantRequest())}.values():
        resolved = resolve(config, BindingLayout())
        for step in resolved.passes if resolved else ():
            for language in renderer.languages(step):
                renderer.render(step, language, config.tunables)
    read = [path for path, digest in op.inputs.seen.items() if digest]
    assert any(path.endswith(".jinja") for path in read)
    assert not [path for path in read if path.startswith(str(TEMPLATES))]
    assert (tmp_path / "specs" / op.spec.reference.partition(":")[0]).is_file()


def test_a_copied_op_renders_as_the_librarys_until_it_is_edited(tmp_path):
    invoke("init", ".", "--op", "rms_norm", cwd=tmp_path)
    assert [path.name for path in tmp_path.glob("specs/*.yaml")] == ["rms_norm.yaml"]

    def rendered(specs):
        return invoke("render", specs / "rms_norm.yaml", "--lang", "wgsl", cwd=tmp_path).stdout

    assert rendered(tmp_path / "specs") == rendered(SPECS)
    edit(tmp_path / "templates/lib/grid.wgsl.jinja", ".x + ", ".x /* mine */ + ")
    assert "/* mine */" in rendered(tmp_path / "specs")


def test_watch_rebuilds_on_save_and_survives_errors(tmp_path):
    body = "@compute @workgroup_size({{ size }}) fn main() {}\n"
    spec = "name: a\naxes: {size: [1]}\ntemplate: a\n"
    write(tmp_path, {"specs/a.yaml": spec})
    with watching(tmp_path, "build", "--skip", "tint") as after:
        expect = functools.partial(after, {})
        expect("no template `a`")
        template = write(tmp_path, {"templates/a.wgsl.jinja": body}) / "templates/a.wgsl.jinja"
        expect("1 op, 1 variant")
        good = contents(tmp_path / "out")
        edit(template, "{}", "{ gama(); }")
        expect("templates/a.wgsl.jinja:1: error")
        edit(tmp_path / "specs/a.yaml", "[1]", "[1, 2")
        expect("specs/a.yaml:")
        assert contents(tmp_path / "out") == good
        edit(template, "{ gama(); }", "{}")
        edit(tmp_path / "specs/a.yaml", "[1, 2", "[1, 2]")
        expect("1 op, 2 variants")
        write(tmp_path, {"specs/more/b.yml": "name: b\nsource: b.wgsl\n"})
        write(tmp_path, {"specs/more/b.wgsl": body.replace("{{ size }}", "3")})
        expect("2 ops, 3 variants")
        (tmp_path / "specs/more").rename(tmp_path / "elsewhere")
        expect("1 op, 2 variants")


@pytest.mark.parametrize(
    ("file", "old", "new", "meant"),
    [
        (SPEC, "tunables:", "tunabels:", "tunables"),
        (SPEC, "if: hasBias", "if: hasBais", "hasBias"),
        (SPEC, "template: scale_add", "template: scale_ad", "scale_add"),
        (SPEC, "reads: [x, bias]", "reads: [x, bais]", "bias"),
        ("templates/scale_add.wgsl.jinja", "if hasBias", "if has_bias", "hasBias"),
    ],
)
def test_a_misspelling_gets_a_suggestion_at_its_line(project, file, old, new, meant):
    edit(project / file, old, new)
    text = (project / file).read_text()
    line = text.count("\n", 0, text.index(new)) + 1
    found = places(report("build", cwd=project, status=1))
    assert f"did you mean `{meant}`?" in found[f"{file}:{line}"]


@pytest.mark.parametrize(("given", "meant"), [("dtpye=f16", "dtype"), ("hasBias=ture", "true")])
def test_a_misspelt_setting_gets_a_suggestion(project, given, meant):
    refusal = invoke("build", "--set", given, cwd=project, status=1)
    assert f"did you mean `{meant}`?" in refusal.stderr


def test_an_empty_list_points_to_the_variants_on_request(project):
    edit(project / SPEC, "axes:\n", "onRequest: [hasBias]\naxes:\n")
    assert "--all" in invoke("list", "--where", "hasBias", cwd=project).stdout


def test_an_axis_that_changes_no_shader_gets_a_warning_on_every_build(project):
    edit(project / SPEC, "axes:\n", "axes:\n  fast: [false, true]\n")
    line = (project / SPEC).read_text().split("\n").index("axes:") + 2
    message = "the axis `fast` changes no shader (idle-axis)"
    invoke("build", "--deny", "idle-axis", cwd=project, status=1)
    assert not (project / "out").exists()
    for _ in range(2):
        assert places(report("build", cwd=project)) == {f"{SPEC}:{line}": message}
    assert not invoke("build", "--allow", "idle-axis", cwd=project).stderr
    annotation = invoke("build", "--format", "github", "--deny", "all", cwd=project, status=1)
    assert annotation.stdout == f"::error file={SPEC},line={line}::{message}\n"


def test_a_builds_annotations_land_on_the_template_line(project):
    write(project, {"templates/scale_add.glsl.jinja": SCALE_ADD_GLSL})
    template = project / "templates/scale_add.glsl.jinja"
    edit(template, "value += ", "value += float(-int(i) % 3) + ")
    lines = invoke("build", "--format", "github", cwd=project).stdout.splitlines()
    assert lines[0].startswith("::warning file=templates/scale_add.glsl.jinja,line=14::`%25` on")
    assert "in 2 variants of scale_add, all with hasBias=true" in lines[0]
    assert not lines[1].startswith("::")


def commands(group, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


def test_every_command_shows_an_example_with_its_own_options(tmp_path):
    for words, command in [((), cli), *commands(cli)]:
        text = invoke(*words, "--help", cwd=tmp_path).stdout
        example = re.search(rf"Examples?:\n(?:.*\n)*? +(shadergen {' '.join(words)}.*)", text)
        assert example, words
        if not isinstance(command, click.Group):
            known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
            assert {word for word in shlex.split(example[1]) if word[0] == "-"} <= known, words
