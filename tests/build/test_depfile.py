"""`--depfile`, as real Make and Ninja read it."""

import os
import shlex
import subprocess
import time

import pytest

from export.tools import environment
from support import COMMAND
from support.projects import SCALE, Project, only

BUILD = f"{shlex.join(COMMAND)} build specs --depfile pack.d && touch out/manifest.json"
RULES = {
    "Makefile": f"out/manifest.json:\n\t{BUILD}\n-include pack.d\n",
    "build.ninja": (
        f"rule pack\n  command = {BUILD}\n  depfile = pack.d\nbuild out/manifest.json: pack\n"
    ),
}
ODD = "templates/parts/a b#c$d:é.jinja"


def is_stale(project, tool):
    if tool == "make":
        done = subprocess.run(["make", "-q"], cwd=project.folder, env={"PATH": os.environ["PATH"]})
        assert done.returncode in (0, 1)
        return bool(done.returncode)
    return b"no work to do" not in subprocess.check_output(["ninja", "-n"], cwd=project.folder)


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_the_tool_rebuilds_exactly_when_an_input_changes(tmp_path, tool, monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    files = only("glsl", SCALE) | RULES | {"templates/unused.jinja": ""}
    files[ODD] = files.pop("templates/parts/inner.jinja")
    files["specs/more/scale.yaml"] = files.pop("specs/scale.yaml")
    files = {name.replace("templates/", "specs/more/"): text for name, text in files.items()}
    odd = ODD.replace("templates/", "specs/more/")
    project = Project(tmp_path, files)
    project.edit("specs/more/parts/outer.jinja", "parts/inner.jinja", odd[len("specs/more/") :])
    subprocess.run([tool], cwd=tmp_path, check=True, capture_output=True)
    assert not is_stale(project, tool)

    def stale_after_saving(name):
        path = tmp_path / name
        before = path.stat().st_mtime_ns
        os.utime(path, (time.time() + 100,) * 2)
        stale = is_stale(project, tool)
        os.utime(path, ns=(before, before))
        return stale

    for name in (odd, "specs/more/scale.yaml", "specs/more", "specs"):
        assert stale_after_saving(name), name
    assert not stale_after_saving("specs/more/unused.jinja")
    (tmp_path / odd).unlink()
    assert is_stale(project, tool)


def test_make_takes_a_percent_sign_literally(tmp_path):
    project = Project(tmp_path, {"Makefile": RULES["Makefile"], "specs/a%b.comp": "void main() {}"})
    project.write({"specs/op.yaml": "name: op\nsource: a%b.comp"})
    project.build("--depfile", "pack.d")
    assert not is_stale(project, "make")
    (tmp_path / "specs/a%b.comp").unlink()
    assert is_stale(project, "make")


def test_a_name_cannot_become_a_command(tmp_path):
    name = "a;touch b"
    project = Project(tmp_path).op(f"template: {name}")
    project.write({f"specs/{name}.glsl.jinja": "void main() {}"})
    assert "a depfile cannot name a path that holds ';'" in project.error("build", "--depfile", "d")
    assert not (tmp_path / "d").exists()


def test_another_file_is_not_overwritten(tmp_path):
    project = Project(tmp_path, RULES).op("template: t", glsl="void main() {}")
    assert "not a depfile of shadergen's" in project.error(
        "build", "--depfile", "notes/../build.ninja"
    )
    assert (tmp_path / "build.ninja").read_text() == RULES["build.ninja"]
