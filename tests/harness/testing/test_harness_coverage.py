"""Which variants and calls `shadergen test` runs, and that it names those that it does not."""

import itertools
import json
import os
import re

import pytest

from shadergen.build.options import BuildOptions
from shadergen.cache import Cache
from shadergen.diagnostics import ShadergenError
from shadergen.harness.op_under_test import load_ops
from shadergen.harness.packs import ops_under_test
from shadergen.harness.testing.runner import plan_tasks
from shadergen.pack.reader import Pack
from shadergen.spec.request import VariantRequest
from support import write
from support.inprocess import invoke, report
from support.row_totals import REFERENCE, SPEC, edited, examined, project


def tasks(answer):
    return [(row["variant"], row["backend"]) for row in answer["results"]]


def test_a_variant_that_no_case_reaches_fails(tmp_path):
    rule = "rows <= 40 and width <= 40"
    impossible = f'{rule}\n  - {{test: rows * rows == 2, if: flavour == "odd"}}'
    project(tmp_path, ("[plain]", "[plain, odd]"), (rule, impossible))
    plain, odd = examined(tmp_path, "--backend", "vulkan", status=1)["results"]
    assert (plain["status"], odd["status"]) == ("passed", "failed")
    assert "no case reached this variant" in odd["message"]


def test_filters_narrow_the_run(tmp_path):
    project(tmp_path, ("[plain]", "[plain, odd]"), ("[1]", "[1, 2]"))
    write(tmp_path, {"other.yaml": edited(SPEC, ("name: total", "name: other"))})
    options = ["--op", "total", "--backend", "vulkan", "--set", "flavour=odd"]
    answer = examined(tmp_path, *options, "--where", "workgroupSize == 2")
    listed = invoke("list", "total.yaml", cwd=tmp_path).stdout
    ((variant, backend),) = tasks(answer)
    assert backend == "vulkan"
    assert re.findall(r"total-\S+", listed)[-1] == variant
    for words, status, phrase in [
        ("--op totl", 1, "did you mean `total`"),
        ("--variant total-none", 1, "no variant"),
        ("--where workgroupSize>2", 1, "variant"),
        ("--shard 3/2", 2, "K from 1 to N"),
    ]:
        assert phrase in invoke("test", ".", *words.split(), cwd=tmp_path, status=status).stderr


def test_shards_are_disjoint_and_complete(tmp_path):
    project(tmp_path, ("[1]", "[1, 2, 3, 4, 5]"))
    whole = examined(tmp_path, "--backend", "vulkan")["results"]
    shards = [examined(tmp_path, "--backend", "vulkan", "--shard", f"{k}/2") for k in (1, 2)]
    assert [len(shard["results"]) for shard in shards] == [3, 2]
    rows = [row for shard in shards for row in shard["results"]]
    assert sorted(map(json.dumps, rows)) == sorted(map(json.dumps, whole))


def test_values_built_on_request_are_covered_in_pairs(tmp_path):
    names = ["a", "b", "c", "d"]
    axes = "".join(f"  {name}: [false, true]\n" for name in names)
    project(tmp_path, ("inputs:", f"{axes}onRequest: [a, b, c, d]\ninputs:"))
    invoke("build", ".", "--all", "-o", tmp_path / "out", cwd=tmp_path)
    axes_of = {each.id: each.axes for each in Pack(tmp_path / "out").op("total").variants}
    answer = report("test", "total.yaml", "--backend", "vulkan", "-j", "1", cwd=tmp_path)
    tested = [axes_of[variant] for variant, _ in tasks(answer)]
    assert len(tested) < len(axes_of) == 16
    for first, second in itertools.combinations(names, 2):
        assert len({(each[first], each[second]) for each in tested}) == 4


def planned(folder, pack=None, backends=("vulkan",)):
    """The warnings from planning a folder's tests, by file and line."""
    ops, found = load_ops([folder], [], [], VariantRequest()), {}
    for tested in ops_under_test(ops, pack, BuildOptions(), None, 1, lambda *_: None):
        plan_tasks(tested, tested.entry.variants, backends)
        found |= {f"{w.where.path.name}:{w.where.line}": w.message for w in tested.warnings}
    return found


def test_a_case_that_meets_every_precondition_and_cannot_be_planned_is_an_error(tmp_path):
    case = "tests:\n  cases: [{name: tall, call: {rows: 70000, width: 1}}]\n"
    grid = ("ceilDiv(rows, workgroupSize)", "[rows, 1, 1]")
    project(tmp_path, ("rows <= 40 and ", ""), grid, ("tests:\n", case))
    with pytest.raises(ShadergenError, match="no variant takes the case `tall`: the grid 70000"):
        planned(tmp_path)


def test_calls_and_variants_that_are_left_out_are_named(tmp_path):
    calls = "    - {rows: 3, width: 8}\n"
    project(tmp_path, ("[1]", "[1, 512]"), (calls, f"{calls}    - {{rows: 41, width: 1}}\n"))
    assert planned(tmp_path) == {
        "total.yaml:1": "the profile `webgpu` leaves out 1 variant of total (left-out)",
        "total.yaml:21": "no variant takes this call, so it is not tested: "
        "it requires rows <= 40 and width <= 40",
    }


def test_an_op_that_the_pack_or_the_back_end_cannot_run_is_named(tmp_path):
    project(tmp_path)
    (tmp_path / "total.wgsl.jinja").unlink()
    invoke("build", "total.yaml", cwd=tmp_path)
    write(tmp_path, {"other.yaml": edited(SPEC, ("name: total", "name: other"))})
    assert planned(tmp_path, tmp_path / "out", ["webgpu"]) == {
        "other.yaml:1": "other is passed over, since the pack does not have it",
        "total.yaml:1": "1 variant of total went untested, for lack of shaders for webgpu",
    }


def test_each_command_prints_what_it_leaves_out(tmp_path):
    project(tmp_path, ("[1]", "[1, 512]"))
    timed = ["--quick", "--call", "rows=2,width=2"]
    for words in (["test", "-j", "1", "--no-sanitize"], ["bench", *timed], ["tune", *timed]):
        printed = invoke(*words, "total.yaml", "--backend", "vulkan", cwd=tmp_path).stderr
        assert "warning: the profile `webgpu` leaves out 1 variant of total" in printed


# The worker loads the reference, here before it opens the device, which so can be made smaller.
SMALL_DEVICE = """\
from dataclasses import replace
from shadergen.toolchain.driver import expose
expose()
from shadergen.runtime.vulkan.context import Context
Context.target = lambda self, real=Context.target: replace(real(self), binding_bytes=256)
"""


def test_a_call_that_is_past_the_devices_limits_is_named(tmp_path):
    project(tmp_path, reference=SMALL_DEVICE + REFERENCE)
    (warning,) = examined(tmp_path, "--backend", "sanitizer", "--backend", "vulkan")["diagnostics"]
    assert re.fullmatch(r"\d+ calls of total could not run on vulkan", warning["message"])
    assert "past the binding limit of 256" in warning["notes"][0]


def test_the_cache_keeps_only_the_packs_that_were_used_last(tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(tmp_path / "cache"))
    packs = Cache().folder / "packs"
    for age in range(10):
        os.utime(write(packs / f"old{age}", {"manifest.json": ""}), (0, 1000 - age))
    planned(project(tmp_path / "specs"))
    assert sorted(each.name for each in packs.glob("old*")) == [f"old{age}" for age in range(7)]
