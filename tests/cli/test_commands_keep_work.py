"""A command that is stopped, or cannot write a file, loses nothing and names the file."""

import errno
from pathlib import Path

import pytest
import yaml

from shadergen.harness.timing import tune
from support import contents
from support.projects import Project

ONE = ["--set", "dtype=f32", "--set", "hasBias=false"]


@pytest.fixture
def project(tmp_path):
    started = Project(tmp_path)
    started.run("init", ".")
    return started


@pytest.fixture
def full_disk(monkeypatch):
    """Gives a function after which a file whose name holds some word gets one byte and no more."""
    write = Path.write_bytes

    def fill(word):
        def failing(path, data):
            if word not in path.name:
                return write(path, data)
            write(path, data[:1])
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(Path, "write_bytes", failing)

    return fill


def test_init_leaves_no_part_of_a_file_for_the_next_run_to_keep(tmp_path, full_disk, monkeypatch):
    project = Project(tmp_path)
    full_disk("scale_add.yaml")
    assert project.error("init", ".").startswith("specs/scale_add.yaml: error: No space")
    monkeypatch.undo()
    assert "kept" not in project.run("init", ".").stdout


def test_a_baseline_outlives_a_full_disk(tmp_path, full_disk):
    project = Project(tmp_path, {"a.comp": "void main() { no; }"})
    project.run("check", ".", "--write-baseline", "known.json")
    before = contents(tmp_path)
    full_disk("known.json")
    refusal = project.error("check", ".", "--write-baseline", "known.json")
    assert refusal.startswith("known.json: error: No space")
    assert contents(tmp_path) == before


def test_tune_keeps_the_winners_from_before_an_interruption(project, monkeypatch):
    attempts = tune.attempts

    def interrupted(tested, workload, *rest):
        if workload.call["n"] == 16:
            raise KeyboardInterrupt
        return attempts(tested, workload, *rest)

    monkeypatch.setattr(tune, "attempts", interrupted)
    calls = ["--call", "n=8", "--call", "n=16"]
    project.run("tune", "--quick", "--backend", "vulkan", *ONE, *calls, status=1)
    winners = yaml.safe_load((project.folder / "tuning.yaml").read_text())["winners"]
    assert [winner["when"] for winner in winners] == ["n == 8"]


def test_test_takes_the_project_s_profile_and_reports_though_its_junit_file_fails(
    project, full_disk
):
    project.edit("specs/scale_add.yaml", "workgroupSize: [128]", "workgroupSize: [512]")
    project.write({".shadergen.yaml": "profile: desktop"})
    full_disk("junit.xml")
    flags = ["--backend", "vulkan", "--no-sanitize", "-j", 1, "--junit", "junit.xml"]
    done = project.run("test", *ONE, *flags, status=1)
    assert "1 passed, 0 failed" in done.stdout
    assert done.stderr == "junit.xml: error: No space left on device\n"
