"""A build notices every input, and says what it leaves out."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from export.tools import environment
from shadergen.cache import Cache, key_of
from shadergen.expressions.expression import Expression
from shadergen.expressions.lowering import lower
from shadergen.expressions.tree import evaluate
from support.inprocess import places
from support.projects import BARE, Project

GLSL = BARE["glsl"]
FILES = {"specs/op.yaml": "name: op\ntemplate: t\n", "templates/t.glsl.jinja": GLSL}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", FILES)


def test_a_linked_folder_of_specs_is_followed_only_inside_the_project(project):
    project.write({"shared/b.yaml": "name: b\nsource: b.comp\n", "shared/b.comp": GLSL})
    for name, target in [("more", "../shared"), ("again", "../shared"), ("loop", ".")]:
        (project.folder / "specs" / name).symlink_to(target)
    assert project.build()["ops"] == {"b": 1, "op": 1}
    (project.folder / "shared").rename(project.folder.parent / "far")
    assert "this link leads nowhere" in project.error("build")
    (project.folder / "shared").symlink_to("../far")
    assert "specs/again: error: this link leads out of the project" in project.error("build")
    assert "b" in project.manifest()["ops"]


def test_an_unreadable_folder_of_specs_is_an_error(project, monkeypatch):
    project.write({"specs/more/b.yaml": "name: b"})
    scan = os.scandir

    def refusing(path):
        # The tests may run as root, whom no permission stops.
        if str(path).endswith("more"):
            raise PermissionError(13, "Permission denied", str(path))
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert "specs/more: error: cannot read this folder" in project.error("build")


def test_the_cache_agrees_with_a_clean_build_about_links(project):
    outside = Project(project.folder.parent, {"LICENSE.far": "terms"}).folder
    licence = project.folder / "LICENSE"
    licence.symlink_to(outside / "LICENSE.far")
    assert "leads out of the project" in places(project.build())["LICENSE:0"]
    licence.unlink()
    licence.write_text("terms")
    assert project.build("--check", status=1)["missing"] == ["licenses/op/LICENSE"]
    assert project.build()["diagnostics"] == []
    shutil.move(project.folder / "templates", outside / "templates")
    (project.folder / "templates").symlink_to(outside / "templates")
    assert "leads out of the project" in project.error("build", "--check")


def make_is_stale(project):
    status = subprocess.run(["make", "-q"], cwd=project.folder, env={"PATH": os.environ["PATH"]})
    assert status.returncode in (0, 1)
    return bool(status.returncode)


@pytest.mark.parametrize("new", ["specs/empty/b.yaml", "LICENSE", "specs/t.glsl.jinja", "app.o"])
def test_make_sees_a_file_that_would_change_the_pack(project, new):
    target = project.out / "manifest.json"
    project.write({"Makefile": f"{target}:\n\ttrue\n-include pack.d\n", "specs/empty/.keep": ""})
    project.build("-o", project.out, "--depfile", "pack.d")
    for path in project.folder.rglob("*"):
        os.utime(path, (1, 1))
    target.touch()
    assert not make_is_stale(project)
    project.write({new: ""})
    for path in (project.folder / new, (project.folder / new).parent):
        os.utime(path, (target.stat().st_mtime + 9,) * 2)
    assert make_is_stale(project) == (new != "app.o")


@pytest.mark.parametrize("name", ["copy (1)", "it's", "a&b"])
def test_an_odd_path_in_a_depfile_settles_or_is_refused(tmp_path, name):
    rules = {
        "Makefile": "out/manifest.json:\n\ttrue\n-include pack.d\n",
        "build.ninja": "rule r\n  command = touch $out\n  depfile = pack.d\n"
        "build out/manifest.json: r\n",
    }
    spec = {f"specs/{name}/op.yaml": "name: op\nsource: a.comp\n", f"specs/{name}/a.comp": GLSL}
    project = Project(tmp_path, rules | spec)
    if name != "copy (1)":
        assert "a depfile cannot name a path" in project.error("build", "--depfile", "pack.d")
        return
    project.build("--depfile", "pack.d")
    subprocess.run(["ninja"], cwd=tmp_path, env=environment(), check=True, capture_output=True)
    plan = subprocess.check_output(["ninja", "-n"], cwd=tmp_path, env=environment())
    assert b"no work to do" in plan
    assert not make_is_stale(project)


def test_a_full_disk_names_the_path(project, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    project.build()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_text", full)
        assert project.error("build", "--depfile", "pack.d").startswith("pack.d: error: No space")
    monkeypatch.setattr("shadergen.validate.shader.Batch.write", full)
    project.write({"templates/t.glsl.jinja": f"{GLSL}// {project.folder}\n"})
    assert re.match(r"/\S*shadergen-\w+: error: No space", project.error("build"))


def test_values_that_cannot_be_what_was_meant_are_warned_of(project):
    spec = """
        axes:
          dtype: [f32, f16]
          hasBias: [no, yes]
        exclude: [dtype == "F16", 'dtype not in ["f32", "f16"]']
        template: t
    """
    project.op(spec, glsl="// {{ dtype }} {{ hasBias }}\n" + GLSL)
    assert places(project.build()) == {
        "specs/op.yaml:4": "`no` is a string, which `if hasBias` takes as true; "
        "write false and true, with no quotes (suspect-value)",
        "specs/op.yaml:5": "`dtype` is never `F16`; did you mean `f16`? (suspect-value)",
    }


def test_a_fraction_does_not_fit_an_integer_override(project):
    overrides = "override a: i32; override b = 4u; @id(7) override c = true; override d = 1.0;\n"
    project.write({"specs/a.wgsl": overrides + BARE["wgsl"]})
    spec = "name: op\naxes: {n: [1, 2, 3, 4]}\nsource: a.wgsl\nconstants:\n"
    keys = ("a", "b", "7", "d")
    lines = "".join(f"  {key}: 0.5 if n == {n} else 1\n" for n, key in enumerate(keys, 1))
    project.write({"specs/op.yaml": spec + lines})
    found = places(project.build("--skip", "tint", status=1))
    assert list(found) == [f"specs/op.yaml:{line}" for line in (5, 6, 7)]
    assert found["specs/op.yaml:5"].endswith("`a` is i32, which cannot hold 0.5")


def test_a_variant_that_the_profile_leaves_out_is_a_warning(project):
    shader = "shared float s[{{ n }}];\nvoid main() { s[0] = 1.0; }\n"
    project.op("axes: {n: [1, 12288]}\ntemplate: t", glsl=shader)
    (warning,) = project.build("--profile", "desktop")["diagnostics"]
    assert warning["message"] == "the profile `desktop` leaves out 1 variant of op (left-out)"
    assert "49,152 bytes" in project.error("build", "--profile", "desktop", "--deny", "all")


def test_a_merge_conflict_in_the_pack_is_named(project):
    project.build()
    for path in (project.out / "manifest.json", project.out / "build.json"):
        text = path.read_text()
        path.write_text(f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> theirs\n")
    for command in (["build"], ["build", "--check"], ["check", "out"]):
        printed = project.error(*command)
        assert printed.startswith("out/manifest.json:1: error: this file has an unresolved merge")
        assert "take either side" in printed


def test_a_tuning_file_may_say_true_in_capitals_and_list_many_sizes(project):
    project.write({"tuned.yaml": "winners: [{op: op, kernel: main, when: TRUE}]"})
    project.build("--tuning", "tuned.yaml")
    assert project.manifest()["ops"]["op"]["prefer"] == [{"when": True, "variant": "op"}]
    sizes = list(range(0, 210, 3))
    tree = lower(Expression(f"n in {sizes}"), {}, {"n": "n"}, "bool")
    assert [n for n in range(300) if evaluate(tree, {"n": n})] == sizes


def test_the_command_in_an_error_shows_the_shader_that_failed(project):
    spec = """
        axes: {size: ["1, 1", "1, oops"]}
        inputs: {x: {dtype: f32, shape: [n]}}
        outputs: {y: {dtype: f32, shape: [n]}}
        template: t
        reads: [x]
        writes: [y]
    """
    shader = "{{ env.glsl.resourceDeclarations }}\nvoid main() { ivec2({{ size }}); }\n"
    project.op(spec, glsl=shader)
    printed = project.error("build", "--read-write", "--group", "2")
    shown = project.run(*shlex.split(printed.partition("see one: shadergen ")[2])).stdout
    assert "ivec2(1, oops)" in shown
    assert "set = 2" in shown
    assert "readonly" not in shown


def test_annotations_start_from_the_workspace_and_keep_their_place_past_ten(tmp_path):
    files = {f"sub/{n:02}.comp": "void main() { no; }" for n in range(12)}
    project = Project(tmp_path / "repo", files)
    project.folder /= "sub"
    env = {"GITHUB_WORKSPACE": tmp_path / "repo"}
    lines = project.run("check", ".", "--format", "github", env=env, status=1).stdout.splitlines()
    assert lines[9].startswith("::error file=sub/09.comp,line=1::undeclared")
    assert lines[10].startswith("::error file=sub/10.comp,line=1::10.comp:1: undeclared")


def test_the_cache_drops_its_oldest_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("shadergen.limits.CACHE_BYTES", 16 * 8 * 4096)
    keys = ["a" + key_of(n)[1:] for n in range(30)]
    for age, key in enumerate(keys):
        Cache().put(key, age)
        os.utime(tmp_path / "a" / key, (age, age))
    kept = [age for key in keys if (age := Cache().get(key, int)) is not None]
    assert 6 <= len(kept) <= 9
    assert kept == list(range(30 - len(kept), 30))
