"""A baseline hides the findings that a project knows of, and no others."""

import pytest

from support import write
from support.inprocess import invoke, places, report
from support.sample_shaders import COMPUTE, RISKY, WIDE

BROKEN = "#version 450\nvoid main() {\n    float a = vec2(1);\n}\n"


def test_a_baseline_hides_known_findings_though_their_lines_move(tmp_path):
    write(tmp_path, {"s/broken.comp": BROKEN, "s/risky.comp": RISKY, "t/wide.comp": WIDE})
    written = invoke("check", ".", "--write-baseline", "known.json", cwd=tmp_path)
    assert "recorded 3 findings in known.json" in written.stdout
    check = ("check", ".", "--baseline", "known.json", "--deny", "all")
    write(tmp_path, {"s/broken.comp": BROKEN.replace("\n    ", "\n\n\n\t")})
    assert report(*check, cwd=tmp_path)["baseline"] == {"file": "known.json", "known": 3, "gone": 0}
    invoke("check", ".", "--baseline", "../known.json", cwd=tmp_path / "s")

    # The same mistake again is new, whether it is in the same file or another.
    again = BROKEN + BROKEN.replace("#version 450\n", "").replace("main", "other")
    write(tmp_path, {"s/broken.comp": again, "s/copy.comp": BROKEN, "s/risky.comp": COMPUTE})
    answer = report(*check, cwd=tmp_path, status=1)
    assert list(places(answer)) == ["s/broken.comp:6", "s/copy.comp:3"]
    assert answer["baseline"]["gone"] == 1

    # Recording one folder keeps what is known of the others, and the settings can name the file.
    invoke("check", "s", "--write-baseline", "known.json", cwd=tmp_path)
    write(tmp_path, {".shadergen.yaml": "check: {baseline: known.json}"})
    assert invoke("check", ".", cwd=tmp_path).stdout.endswith("4 shaders: no new problems\n")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (None, None, "there is no such baseline"),
        ('{"name": "a web app"}', None, "not a baseline"),
        ('{"baseline": 1,\n"findings": [}', 2, "not a baseline"),
        ("{\n<<<<<<< HEAD\n", 2, "merge conflict"),
    ],
)
def test_a_bad_baseline_is_an_error_and_is_not_overwritten(tmp_path, text, line, message):
    write(tmp_path, {"a.comp": COMPUTE} | ({"b.json": text} if text else {}))
    for flag in ("--baseline", "--write-baseline")[: 2 if text else 1]:
        (error,) = report("check", ".", flag, "b.json", cwd=tmp_path, status=1)["diagnostics"]
        assert (error["file"], error["line"]) == ("b.json", line)
        assert message in error["message"]
    assert not text or (tmp_path / "b.json").read_text() == text


def test_a_baseline_holds_from_a_subfolder_and_through_a_link(tmp_path):
    files = {"s/wide.comp": WIDE, "s/e\u0301.comp": BROKEN, "limits.yaml": "extends: mobile"}
    files[".shadergen.yaml"] = "profile: limits.yaml\ncheck: {baseline: b.json}"
    project = write(tmp_path / "p", files)
    invoke("check", ".", "--write-baseline", "b.json", cwd=project)
    (tmp_path / "link").symlink_to(project)
    for path, folder in [(".", project / "s"), (tmp_path / "link", project)]:
        assert report("check", path, cwd=folder)["baseline"]["known"] == 2
    # The name that macOS spells with a combining accent is still in the scope.
    write(project, {"s/e\u0301.comp": COMPUTE})
    assert report("check", "s/e\u0301.comp", cwd=project)["baseline"]["gone"] == 1


def test_a_baseline_past_its_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("shadergen.limits.BASELINE_BYTES", 20)
    write(tmp_path, {"a.comp": COMPUTE, "b.json": '{"baseline": 1, "findings": []}'})
    refusal = invoke("check", ".", "--baseline", "b.json", cwd=tmp_path, status=1).stderr
    assert refusal == "b.json: error: this file is over the size limit of 20 bytes\n"
