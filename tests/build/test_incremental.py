"""An incremental build equals a clean one, and touches no more than it must."""

import os
import random
import shutil
import subprocess
import time

import pytest

from shadergen.build import pack_hashes
from shadergen.cache import Cache
from shadergen.files import sha256
from shadergen.toolchain.locate import program
from support import contents
from support.projects import SCALE, Project, only

OTHER = {
    "specs/other.yaml": "name: other\naxes: {size: [1, 2]}\ntemplate: other",
    "specs/other.glsl.jinja": "layout(local_size_x = {{ size }}) in;\nvoid main() {}",
}
INNER = "templates/parts/inner.jinja"
SPEC = "specs/scale.yaml"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", only("glsl", SCALE) | OTHER)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def touched(project, *arguments):
    """The files that a build writes, and its report."""
    for path in stamps(project.out):
        os.utime(path, ns=(1, 1))
    report = project.build(*arguments)
    after = stamps(project.out)
    return {path.relative_to(project.out).as_posix() for path in after if after[path] != 1}, report


def clean(project, *arguments):
    """What the same inputs give in an empty folder, with an empty cache."""
    folder = project.folder.parent / "clean"
    shutil.rmtree(folder, ignore_errors=True)
    project.build("-o", folder / "out", *arguments, env={"SHADERGEN_CACHE_DIR": folder / "cache"})
    return contents(folder / "out")


def test_a_build_with_nothing_to_do_starts_no_process(tmp_path, monkeypatch):
    project = Project(tmp_path, SCALE)
    project.build()
    for path in [tmp_path / name for name in SCALE]:
        path.touch()
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **_: pytest.fail(f"started {a}"))
    files, report = touched(project)
    assert (files, report["rebuilt"], report["validated"]) == (set(), [], 0)
    assert project.run("build").stdout.endswith("up to date\n")


def test_editing_one_op_rebuilds_that_op_and_writes_what_changed(project):
    project.build()
    project.edit("templates/scale.glsl.jinja", "value += ", "value -= ")
    files, report = touched(project)
    assert report["rebuilt"] == ["scale"]
    assert files == {
        "manifest.json",
        *(f"glsl/scale/scale-{dtype}-hasBias-workgroupSize64.comp" for dtype in ("f32", "f16")),
        *(f"spirv/scale/scale-{dtype}-hasBias-workgroupSize64.spv" for dtype in ("f32", "f16")),
    }


def test_an_edit_that_changes_no_shader_validates_none(project):
    project.build()
    project.edit(INNER, "{% macro", "{# a comment #}\n{% macro")
    files, report = touched(project)
    assert (files, report["rebuilt"], report["validated"]) == (set(), ["scale"], 0)


def test_an_edit_is_seen_though_size_and_time_are_the_same(project):
    project.build()
    before = (project.folder / SPEC).stat()
    project.edit(SPEC, "1e-5", "2e-5")
    os.utime(project.folder / SPEC, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert touched(project)[0] == {"manifest.json"}


def test_a_remembered_hash_does_not_hide_an_edit_to_the_pack(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(tmp_path / "cache"))
    shader = tmp_path / "a.wgsl"
    shader.write_text("old")
    time.sleep(0.05)
    monkeypatch.setattr(pack_hashes, "_SETTLED_NS", 0)
    first = pack_hashes.PackHashes(tmp_path, Cache())
    assert first.of("a.wgsl") == sha256("old")
    first.save()
    before = shader.stat()
    shader.write_text("new")
    os.utime(shader, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pack_hashes.PackHashes(tmp_path, Cache()).of("a.wgsl") == sha256("new")


def test_another_tool_validates_again(project, tmp_path):
    project.build()
    wrapper = tmp_path / "glslc"
    for version in ("one", "two"):
        wrapper.write_text(f'#!/bin/sh\n# {version} {tmp_path}\nexec "{program("glslc")}" "$@"\n')
        wrapper.chmod(0o755)
        assert project.build(env={"SHADERGEN_GLSLC": wrapper})["validated"] == 6


def test_a_failed_build_fails_again_and_leaves_the_pack(project):
    project.build()
    before = contents(project.out)
    project.edit("specs/other.yaml", "[1, 2]", "[4]")
    project.edit(INNER, "params.factor", "oops")
    assert project.error("build") == project.error("build")
    assert contents(project.out) == before
    project.edit(INNER, "oops", "params.factor")
    project.build()
    assert contents(project.out) == clean(project) != before


def test_ops_that_are_not_given_are_removed(project):
    project.build()
    project.build(SPEC)
    assert list(project.manifest()["ops"]) == ["scale"]
    assert not list(project.out.glob("*/other"))


def swap(name, first, second):
    def edit(project, flags):
        now = (project.folder / name).read_text()
        project.edit(name, *((first, second) if first in now else (second, first)))

    return edit


def toggle_file(name, text):
    def edit(project, flags):
        path = project.folder / name
        path.unlink() if path.exists() else project.write({name: text})

    return edit


def toggle_flag(*words):
    return lambda project, flags: flags.symmetric_difference_update({words})


def harm(action):
    return lambda project, flags: action(min(project.out.glob("spirv/*/*")))


EDITS = [
    swap(INNER, "params.factor", "2.0"),
    swap(SPEC, "[f32, f16]", "[f16]"),
    swap(SPEC, "[64]", "[256, 32]"),
    swap(SPEC, "1e-5", "0.5"),
    swap("specs/other.yaml", "name: other", "name: renamed"),
    toggle_file("specs/parts/inner.jinja", "{% macro factor() %}3.0{% endmacro %}"),
    toggle_file("specs/third.yml", "name: third\ninclude: other.yaml"),
    toggle_file("specs/other.wgsl.jinja", "@compute @workgroup_size({{ size }}) fn main() {}"),
    toggle_file("LICENSE", "Do as you like."),
    toggle_flag("--set", "hasBias=true"),
    toggle_flag("--profile", "mobile"),
    toggle_flag("--glsl-params", "uniform"),
    toggle_flag("--optimize"),
    harm(lambda path: path.unlink()),
    harm(lambda path: path.write_bytes(b"junk")),
]


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.heavy)])
def test_any_sequence_of_edits_equals_a_clean_build(project, tmp_path, seed):
    rng, flags = random.Random(seed), set()
    project.build()
    for step, edit in enumerate(rng.sample(EDITS, len(EDITS)) + rng.sample(EDITS, 5)):
        edit(project, flags)
        arguments = [word for words in sorted(flags) for word in words]
        project.build(*arguments)
        # An empty folder has every op rendered again. Only the last step also validates again.
        project.build("-o", tmp_path / str(step), *arguments)
        assert contents(project.out) == contents(tmp_path / str(step)), step
    assert contents(project.out) == clean(project, *arguments)


def test_check_names_what_differs_and_writes_nothing(project, tmp_path):
    cache = {"SHADERGEN_CACHE_DIR": tmp_path / "cache"}
    assert "manifest.json" in project.build("--check", env=cache, status=1)["missing"]
    assert not project.out.exists()
    assert not (tmp_path / "cache").exists()
    project.build()
    assert project.build("--check", env=cache)["ok"]

    project.edit("specs/other.yaml", "[1, 2]", "[1, 3]")
    (project.out / "glsl/other/other-size1.comp").write_text("edited by hand")
    (project.out / "glsl/other/stray.comp").touch()
    before = stamps(tmp_path)
    report = project.build("--check", status=1)
    assert report["missing"] == ["glsl/other/other-size3.comp", "spirv/other/other-size3.spv"]
    assert report["stale"] == ["glsl/other/other-size1.comp", "manifest.json"]
    assert report["orphaned"] == [
        "glsl/other/other-size2.comp",
        "glsl/other/stray.comp",
        "spirv/other/other-size2.spv",
    ]
    printed = project.error("build", "--check")
    assert "out/manifest.json: error: stale: a build would change this file" in printed
    assert stamps(tmp_path) == before


def test_check_sees_a_stray_file_in_a_pack_that_is_otherwise_current(project):
    project.build()
    (project.out / "glsl/other/stray.comp").touch()
    assert project.build("--check", status=1)["orphaned"] == ["glsl/other/stray.comp"]
