"""`shadergen test` skips what has passed, but only while nothing that it depends on has changed."""

import json
import shutil

import pytest

from support import write
from support.inprocess import invoke, report
from support.row_totals import edited, project

REFERENCE = """\
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE))
import helper

def reference(x):
    return x.sum(axis=1) * helper.GAIN + float((HERE / "offset.txt").read_text())
"""
BESIDE = {"helper.py": "GAIN = 1\n", "offset.txt": "0"}


def run(folder, *options, **more):
    return report("test", ".", "-j", 1, "--backend", "vulkan", *options, cwd=folder, **more)


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """A project of two variants that has just passed."""
    folder = write(tmp_path_factory.mktemp("passed"), BESIDE)
    project(folder, ("[plain]", "[plain, odd]"), reference=REFERENCE)
    first = run(folder)
    assert first["cached"] == []
    return folder, first


def test_an_unchanged_variant_is_not_run_and_the_report_says_so(passed):
    folder, first = passed
    again = run(folder)
    assert again["results"] == first["results"]
    assert [each["variant"] for each in again["cached"]] == [
        row["variant"] for row in first["results"]
    ]
    printed = invoke("test", ".", "-j", 1, "--backend", "vulkan", cwd=folder).stdout
    assert "cached: 2 passed before and are unchanged" in printed


@pytest.mark.parametrize(
    ("options", "env"),
    [(["--no-cache"], {}), (["--seed", 1], {}), ([], {"LP_NATIVE_VECTOR_WIDTH": "128"})],
    ids=["asked to", "another seed", "another driver"],
)
def test_it_runs_again(passed, options, env):
    assert run(passed[0], "--no-sanitize", *options, env=env)["cached"] == []


@pytest.mark.parametrize(
    ("file", "old", "new", "failed"),
    [
        ("total.glsl.jinja", "= total;", '= total{{ " + 1.0" if flavour == "odd" }};', 1),
        ("total.yaml", "absolute: 1e-5", "absolute: 0, relative: 0", 2),
        ("total.py", "axis=1)", "axis=1) + 1", 2),
        ("helper.py", "1", "2.0", 2),
        ("offset.txt", "0", "1", 2),
    ],
)
def test_a_change_is_noticed_and_a_failure_is_never_kept(tmp_path, file, old, new, failed):
    write(project(tmp_path, ("[plain]", "[plain, odd]"), reference=REFERENCE), BESIDE)
    # With bytecode, Python does not open an imported module's source.
    options = {"env": {"PYTHONDONTWRITEBYTECODE": None}}
    run(tmp_path, "--no-sanitize", **options)
    (tmp_path / file).write_text(edited((tmp_path / file).read_text(), (old, new)))
    for _ in range(2 if failed == 1 else 1):
        answer = run(tmp_path, "--no-sanitize", status=1, **options)
        assert [row["status"] for row in answer["results"]].count("failed") == failed
        assert len(answer["cached"]) == 2 - failed


def test_a_damaged_pack_fails_though_its_manifest_has_passed(passed, tmp_path):
    folder, _ = passed
    invoke("build", ".", "-o", tmp_path, cwd=folder)
    assert run(folder, "--pack", tmp_path)["cached"]
    shutil.rmtree(tmp_path / "spirv")
    assert "missing" in json.dumps(run(folder, "--pack", tmp_path, status=1)["diagnostics"])
