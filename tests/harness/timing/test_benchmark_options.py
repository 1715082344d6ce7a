"""What a spec's `benchmarks` can ask of `bench` and `tune`: FLOP/s, data, and uncached inputs."""

import shutil

import numpy as np
import pytest

from shadergen.harness.timing import measure
from shadergen.harness.timing.workloads import Workload
from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.toolchain.driver import expose
from support.inprocess import invoke, report


@pytest.fixture
def given(small_specs, small_pack, monkeypatch):
    # The copy that rates are held against is tested elsewhere, and takes long to compile.
    monkeypatch.setattr(measure, "measure_baseline", lambda *_: measure.DeviceBaseline(1e9, 1e-6))
    return [small_specs / "project.yaml", "--pack", small_pack, "--backend", "vulkan", "--quick"]


def test_bench_reports_flops_and_an_encoded_tensors_own_bytes(given, tmp_path):
    first, second = report("bench", *given, cwd=tmp_path)["results"]
    assert (first["flops"], second["flops"]) == (2 * 8 * 16, 64_000_000_000)
    assert first["bytes"] == 16 * 4 + 8 * 24 + 8 * 4
    rate = second["flops"] / second["microseconds"] / 1e6
    assert second["TFLOPps"] == pytest.approx(rate, rel=0.01)
    assert "TFLOP/s" in invoke("bench", *given, cwd=tmp_path).stdout
    (winner,) = report("tune", *given, "--call", "M=1,N=8,K=16", cwd=tmp_path)["winners"]
    assert winner["TFLOPps"] == pytest.approx(256 / winner["microseconds"] / 1e6, rel=0.01)


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_an_input_takes_the_cases_data_or_the_users(given, tmp_path, monkeypatch, command):
    seen = []

    def reference_data(*arguments, real=Workload.reference_data):
        made = real(*arguments)
        seen.append(np.unique(made.inputs["x"]).tolist())
        return made

    monkeypatch.setattr(Workload, "reference_data", reference_data)
    invoke(command, *given, cwd=tmp_path)
    invoke(command, *given, "--data", "x=2,3", cwd=tmp_path)
    assert seen[0] == [7] and len(seen[1]) > 9 and seen[2:] == [[2, 3], [2, 3]]


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_rounds_take_copies_of_an_uncached_input_in_turn(given, tmp_path, monkeypatch, command):
    expose()
    from shadergen.runtime.vulkan.device import VulkanDevice

    laps = []

    def record(device, pack, sections, real=VulkanDevice.record, **options):
        laps.append([each.regions for each in sections[0]])
        return real(device, pack, sections, **options)

    monkeypatch.setattr(VulkanDevice, "record", record)
    monkeypatch.setattr(measure, "QUICK", measure.Sampling(0, 0, 3, 0, uncached_bytes=1000))
    # The result that is checked comes from the last copy, so that copy must be whole.
    call = ["--call", "M=1,N=8,K=16", "--set", "weights=padded"]
    assert report(command, *given, *call, cwd=tmp_path)["diagnostics"] == []
    counts = {name: len({regions[name] for regions in laps[-1]}) for name in "xwy"}
    assert counts == {"x": 1, "w": 6, "y": 1}


def test_a_walk_passes_any_cache_or_says_that_it_cannot(small_pack):
    target = Target(Language.SPIRV, frozenset(), Limits(256, 16384, 8, 128), 1 << 30)

    def walk(n, k, traffic=1e12):
        sizes = {"M": 1, "N": n, "K": k}
        plan = select(Pack(small_pack).op("project"), {"weights": "f16"}, sizes, target).plan
        return measure.plan_walk(plan, ["w"], traffic, measure.THOROUGH)

    assert walk(4096, 4096) == measure.Walk(["w"], 13)
    assert walk(32768, 8192) == measure.Walk(["w"], 1)
    assert "4,096 copies of `w` give only 0.5 MB" in walk(8, 8).shortfall
    assert "64 copies of `w` give only 64.0 MB" in walk(4096, 4096, traffic=1e6).shortfall


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--data z=1", 1, "--data: error: no input `z`"),
        ("--data x=one", 2, "each value must be a number"),
        ("--data w=0.5", 1, "a value is not an integer"),
    ],
)
def test_bad_data(given, tmp_path, words, status, message):
    assert message in invoke("bench", *given, *words.split(), cwd=tmp_path, status=status).stderr


def test_an_unknown_uncached_input_is_located(given, small_specs, tmp_path):
    spec = shutil.copytree(small_specs, tmp_path / "specs") / "project.yaml"
    lines = spec.read_text().splitlines()
    spec.write_text("\n".join(lines).replace("uncached: [w]", "uncached: [v]"))
    message = invoke("bench", spec, *given[1:], cwd=tmp_path, status=1).stderr
    assert f"project.yaml:{lines.index('  uncached: [w]') + 1}: error: no input `v`" in message
