"""`--sample pairwise`, and what a shard plans."""

import itertools
from xml.etree import ElementTree

import pytest

from shadergen.harness.calls.boundaries import BoundarySearch
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.runner import plan_tasks
from shadergen.harness.testing.sampling import pairwise, shard_of
from shadergen.spec.load import load
from support import SPECS
from support.inprocess import invoke
from support.row_totals import examined, project


def under_test(library, op):
    return OpUnderTest(load(SPECS / f"{op}.yaml"), library)


def pairs(variants):
    return {
        (variant.kernel, pair)
        for variant in variants
        for pair in itertools.combinations((variant.axes | variant.tunables).items(), 2)
    }


def test_a_sample_has_every_pair_of_each_kernel_and_follows_its_seed(library):
    tested = under_test(library, "matmul")
    variants = tested.entry.variants
    first, again, other = (pairwise(tested, variants, seed) for seed in (0, 0, 1))
    assert first == again != other
    for sample in (first, other):
        assert pairs(sample) == pairs(variants)
        assert len(sample) < len(variants) / 2


def test_a_case_for_one_variant_in_many_is_in_every_sample(tmp_path):
    axes = "".join(f"  {name}: [false, true]\n" for name in "abcde")
    case = "{name: rare, where: a and b and c and not d and not e, call: {rows: 2, width: 2}}"
    project(tmp_path, ("inputs:", f"{axes}inputs:"), ("tests:\n", f"tests:\n  cases: [{case}]\n"))
    options = ["--sample", "pairwise", "--seed", 3, "--backend", "vulkan", "--no-sanitize"]
    answer = examined(tmp_path, *options)
    ran = [row["variant"] for row in answer["results"]]
    assert "total-plain-a-b-c-workgroupSize1" in ran and len(ran) <= 10
    assert answer["sample"] == {"method": "pairwise", "variants": len(ran), "of": 32, "seed": 3}
    said = f"sampled {len(ran)} of 32 variants, pairwise, with seed 3"
    assert said in invoke("test", ".", "-j", 1, *options, "--junit", "r.xml", cwd=tmp_path).stdout
    assert ElementTree.parse(tmp_path / "r.xml").findtext("testsuite/system-out") == said


@pytest.mark.parametrize("op", ["softmax", "top_k"])
def test_shards_plan_the_same_calls_as_a_whole_run_and_search_only_their_own(
    library, monkeypatch, op
):
    tested, searches = under_test(library, op), []
    variants = [each for each in tested.entry.variants if each.axes["dtype"] == "f32"][:30]
    around = BoundarySearch.around
    monkeypatch.setattr(
        BoundarySearch, "around", lambda *given: searches.append(1) or around(*given)
    )
    whole, alone = plan_tasks(tested, variants, ["vulkan"]), len(searches)
    shards = [
        plan_tasks(tested, variants, ["vulkan"], shard_of([variants], k, 3)) for k in (1, 2, 3)
    ]
    assert sorted(map(repr, itertools.chain(*shards))) == sorted(map(repr, whole))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    assert len(searches) - alone < 2 * alone
