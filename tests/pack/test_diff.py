"""`shadergen diff`"""

import pytest

from export.project import built
from support.inprocess import invoke, report

ALL = 4
TEMPLATE = "    template: scale\n"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return built(tmp_path_factory.mktemp("old"))


def before_template(text):
    return {TEMPLATE: f"    {text}\n{TEMPLATE}"}


def changes(first, second):
    answer = report("diff", first, second, cwd=first, status=None)
    found = {(each["kind"], each["what"]): len(each["variants"]) for each in answer["changes"]}
    assert answer["ok"] == all(kind != "contract" for kind, _ in found)
    return found


@pytest.mark.parametrize(
    ("replace", "wanted"),
    [
        ({"Multiply": "Scale"}, {}),
        (
            {"ceilDiv(n, workgroupSize)": "b\n    let: {a: (n), b: 'ceilDiv(a, 64)'}"},
            {},
        ),
        (
            {"1.0 if": "1.5 if"},
            {("body", f"{form} changed"): 2 for form in ("WGSL", "GLSL", "SPIR-V")},
        ),
        ({"Use it": "Keep it"}, {("body", "the licence changed"): 0}),
        (before_template("when: [n > 4]"), {("body", "`when` changed"): ALL}),
        ({"[plain, add_one]": "[plain, same, add_one]"}, {("addition", "variant added"): 2}),
        ({"[plain, add_one]": "[plain]"}, {("contract", "variant removed"): 2}),
        (
            {"[plain, add_one]": "[add_one, plain]"},
            {("contract", "axis `mode` now defaults to add_one"): 0},
        ),
        (
            {"default: 2.0": "default: 3.0"},
            {("contract", "attribute `factor` has another type or default"): 0},
        ),
        (
            {"2.0}\n": "2.0}\n      a: {type: u32}\n      b: {type: u32, default: 0}\n"},
            {("contract", "attribute `a` added"): 0, ("addition", "attribute `b` added"): 0},
        ),
        (
            {"y: {dtype: f32, shape: [n]}": "y: {dtype: f32, shape: [n + 1]}"},
            {("contract", "output `y` has another type, size or alias"): ALL},
        ),
        ({"{n: n,": "{n: n // 2,"}, {("contract", "params changed"): ALL}),
        ({"ceilDiv(n, workgroupSize)": "n"}, {("contract", "grid changed"): ALL}),
        (
            before_template("requires: [n < 9]"),
            {("contract", "`requires` has a new condition"): ALL},
        ),
    ],
)
def test_each_change_has_its_kind(old, tmp_path, replace, wanted):
    assert changes(old, built(tmp_path, replace=replace)) == wanted


def test_another_layout_is_a_contract_change(old, tmp_path):
    found = changes(old, built(tmp_path, "--group", "1"))
    assert {what for kind, what in found if kind == "contract"} == {
        "bindings changed",
        "params changed",
    }


def test_needing_more_is_a_contract_change_and_needing_less_is_not(old, tmp_path):
    new = built(tmp_path, replace=before_template("requires: [n < 9]\n    features: [f16]"))
    assert changes(old, new)["contract", "needs the feature `f16`"] == ALL
    back = changes(new, old)
    assert {kind for kind, _ in back} == {"body"}
    assert {("body", "no longer needs `f16`"), ("body", "`requires` is looser or reworded")} <= {
        *back
    }


def test_report_and_exit_status(old, tmp_path):
    new = built(tmp_path, replace={"name: scale": "name: resize"})
    done = invoke("diff", old, new, cwd=tmp_path, status=1)
    assert done.stdout == "contract changes:\n  scale: op removed\nadditions:\n  resize: op added\n"
    assert done.stderr == "error: the packs differ by 1 contract change (--fail-on contract)\n"
    invoke("diff", old, new, "--fail-on", "never", cwd=tmp_path)
    assert invoke("diff", old, old, "--fail-on", "any", cwd=tmp_path).stdout == "no changes\n"

    new = built(tmp_path, replace=before_template("when: [n > 4]"))
    assert invoke("diff", old, new, cwd=tmp_path).stdout == (
        "body changes:\n  scale: `when` changed (scale-plain-workgroupSize64 and 3 more)\n"
    )
    invoke("diff", old, new, "--fail-on", "any", cwd=tmp_path, status=1)


def test_a_folder_that_is_no_pack(old, tmp_path):
    assert "no pack here" in invoke("diff", old, tmp_path, cwd=tmp_path, status=1).stderr
